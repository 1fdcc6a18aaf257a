package catalog

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/internal/expr"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/internal/util/each"
)

// hiveNull is the value that Hive, Spark and pyarrow write for null.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// A key is one key=value folder. The empty value is null.
type key struct{ name, value string }

// keysIn returns the keys in the path of a file, or of a prefix with its final slash. If a
// key repeats, the outermost is used, so that a prefix can be pruned without listing it.
func keysIn(name string) (keys []key) {
	if !storage.IsRemote(name) {
		name = filepath.ToSlash(name)
	}
	folders, _ := path.Split(name)
	if !storage.IsRemote(name) {
		folders = path.Clean(folders)
	} else if isWeb(name) {
		folders = unescape(folders)
	}
	for folder := range strings.SplitSeq(folders, "/") {
		name, value, found := strings.Cut(folder, "=")
		if !found || name == "" {
			continue
		}
		k := key{unescape(name), unescape(value)}
		if k.value == hiveNull {
			k.value = ""
		}
		if !slices.ContainsFunc(keys, func(outer key) bool { return strings.EqualFold(outer.name, k.name) }) {
			keys = append(keys, k)
		}
	}
	return keys
}

// unescape leaves alone what was not escaped, such as "50%".
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil && utf8.ValidString(plain) {
		return plain
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// isInteger accepts only what reads back as it was written, so 007 stays text.
func isInteger(text string) bool {
	n, err := strconv.ParseInt(text, 10, 64)
	return err == nil && strconv.FormatInt(n, 10) == text
}

// A folderFilter is a query's condition, as far as key=value folders can decide it.
type folderFilter struct {
	*expr.Expr
	screen expr.Screen
	// hidden has the keys whose names are those of other columns.
	hidden map[string]bool
}

// folderFilter returns nil if there is no condition, or planning says what is wrong with the query.
func (q Query) folderFilter() *folderFilter {
	condition, err := expr.ParseCondition(q.Where)
	if err != nil {
		return nil
	}
	f := &folderFilter{condition, condition.Screen(), map[string]bool{}}
	operators, _ := q.operators()
	for _, t := range needsOf(operators).Topics {
		f.hidden[t.Column] = true
	}
	return f
}

// mayHold takes the values of some keys, and removes the hidden ones.
func (f *folderFilter) mayHold(values map[string]string) bool {
	maps.DeleteFunc(values, func(name, _ string) bool { return f.hidden[name] })
	return len(values) == 0 || f.screen(values)
}

// keyFields returns the keys of the files that no stored field hides. where may be nil.
func (c *Catalog) keyFields(topicFiles []*topicFile, where *folderFilter) (fields []arrow.Field) {
	isText := map[string]bool{}
	note := func(k key) { isText[k.name] = isText[k.name] || k.value != "" && !isInteger(k.value) }
	// Every value that was seen counts, so that topic and window do not change a type.
	for _, k := range c.skipped.keys {
		note(k)
	}
	for _, f := range withoutGuests(c.files, topicFiles) {
		for _, k := range f.keys {
			note(k)
		}
	}
	seen := map[string]bool{}
	for _, keys := range append(each.Map(topicFiles, func(p *topicFile) []key { return p.keys }), c.skipped.keys) {
		for _, k := range keys {
			if seen[k.name] {
				continue
			}
			if seen[k.name] = true; stores(topicFiles, k.name) {
				continue
			}
			f := arrow.Field{Name: k.name, Type: arrow.PrimitiveTypes.Int64, Nullable: true}
			if isText[k.name] || where != nil && where.ComparesWithText(k.name) {
				f.Type = arrow.BinaryTypes.String
			}
			fields = append(fields, f)
		}
	}
	slices.SortFunc(fields, func(a, b arrow.Field) int { return cmp.Compare(a.Name, b.Name) })
	return fields
}

// stores reports whether any of the files has a top-level field of that name.
func stores(topicFiles []*topicFile, name string) bool {
	return slices.ContainsFunc(topicFiles, func(p *topicFile) bool { return p.topic.Schema.HasField(name) })
}

// keyValues returns the file's value of each of the keys, null included.
func (f *file) keyValues(keys []arrow.Field) map[string]string {
	values := make(map[string]string, len(keys))
	for _, field := range keys {
		values[field.Name] = ""
	}
	for _, k := range f.keys {
		if _, wanted := values[k.name]; wanted {
			values[k.name] = k.value
		}
	}
	return values
}

// planKeys returns the file's values that are not null, or nil.
func (f *file) planKeys(keys []core.Field) (values map[string]string) {
	for _, k := range f.keys {
		if k.value != "" && slices.ContainsFunc(keys, func(field core.Field) bool { return field.Name == k.name }) {
			if values == nil {
				values = map[string]string{}
			}
			values[k.name] = k.value
		}
	}
	return values
}
