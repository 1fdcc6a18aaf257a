package core

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/union"
)

// The metadata columns, for [Plan.Meta].
const (
	// MetaFile is the ID of the first file that supplies the row, without a URL's secrets.
	MetaFile = "_file"
	// MetaPartition is the partition's ID, and so the same in any subset of a plan.
	MetaPartition = "_partition"
	// MetaLogTime and MetaPublishTime are in nanoseconds as stored, without the offset.
	MetaLogTime     = "_log_time"
	MetaPublishTime = "_publish_time"
)

// MetaFields returns all metadata columns.
func MetaFields() []arrow.Field {
	text, nanos := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64
	return []arrow.Field{
		{Name: MetaFile, Type: text, Nullable: true}, {Name: MetaPartition, Type: text, Nullable: true},
		{Name: MetaLogTime, Type: nanos, Nullable: true}, {Name: MetaPublishTime, Type: nanos, Nullable: true},
	}
}

var messageTimeOf = map[string]scan.ClockKind{MetaLogTime: scan.LogTime, MetaPublishTime: scan.PublishTime}

// declared holds the columns whose types the plan gives, whatever its files store.
type declared struct {
	// union is nil if the plan has none.
	union, keys, meta []arrow.Field
	annotations       []arrow.Field // nil if the plan has none
}

func (p *Plan) declared() (d declared, err error) {
	if p.Union != nil {
		if d.union, err = arrowFields(p.Union, 1); err != nil {
			return d, fmt.Errorf("union: %w", err)
		}
	}
	if p.Annotations != nil {
		d.annotations = annotatedFields(p.Annotations)
	}
	if d.keys, err = arrowFields(p.Keys, 1); err != nil {
		return d, fmt.Errorf("keys: %w", err)
	}
	for _, key := range d.keys {
		if id := key.Type.ID(); id != arrow.STRING && id != arrow.INT64 {
			return d, fmt.Errorf("keys: %s is %s; it must be utf8 or int64", key.Name, key.Type)
		}
	}
	all := MetaFields()
	for _, name := range p.Meta {
		i := indexOfField(all, name)
		if i < 0 || indexOfField(d.meta, name) >= 0 {
			return d, fmt.Errorf("meta has %q; it may have each of %s, %s, %s and %s once", name, MetaFile, MetaPartition, MetaLogTime, MetaPublishTime)
		}
		d.meta = append(d.meta, all[i])
	}
	return d, nil
}

func (d declared) checkKeys(values map[string]string) error {
	for name, text := range values {
		i := indexOfField(d.keys, name)
		if i < 0 {
			return fmt.Errorf("keys has %q, which the plan's keys do not list", name)
		}
		if _, err := strconv.ParseInt(text, 10, 64); err != nil && text != "" && d.keys[i].Type.ID() == arrow.INT64 {
			return fmt.Errorf("keys has %q for %s, which is int64", text, name)
		}
	}
	return nil
}

// hideMeta drops the metadata columns whose names are taken by projected fields or keys.
func (d *declared) hideMeta(projected []fieldpath.Path) {
	d.meta = slices.DeleteFunc(d.meta, func(f arrow.Field) bool {
		return indexOfField(d.keys, f.Name) >= 0 || slices.ContainsFunc(projected, fieldpath.Path{f.Name}.Contains)
	})
}

// isAdded reports whether a path is that of a key or a metadata column.
func (d declared) isAdded(path fieldpath.Path) bool {
	return len(path) == 1 && (indexOfField(d.keys, path[0]) >= 0 || indexOfField(d.meta, path[0]) >= 0)
}

func indexOfField(fields []arrow.Field, name string) int {
	return slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == name })
}

// addedColumn returns a key or a metadata column. first is the view's first file.
func (o *openPartition) addedColumn(name string, first *file) (shaped, error) {
	if i := indexOfField(o.keys, name); i >= 0 {
		c := shaped{field: o.keys[i], stored: -1}
		if text := o.Keys[name]; text != "" && c.field.Type.ID() == arrow.INT64 {
			c.constant, _ = strconv.ParseInt(text, 10, 64) // The plan has been validated.
		} else if text != "" {
			c.constant = text
		}
		return c, nil
	}
	c := shaped{field: o.meta[indexOfField(o.meta, name)], stored: -1, messageTime: messageTimeOf[name]}
	switch name {
	case MetaFile:
		c.constant = shown(o.output.files[0].name)
	case MetaPartition:
		c.constant = shown(o.ID)
	default:
		return c, first.carry(c.messageTime, name)
	}
	return c, nil
}

var webAddress = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?is)^(https?://)(?:[^/?#]*@)?([^?#]*).*`) })

// shown makes a column's value of an ID, which in a plan written by hand may be a signed URL.
func shown(id string) string {
	return strings.ToValidUTF8(webAddress().ReplaceAllString(id, "$1$2"), "\uFFFD")
}

// repeat returns n times a string, an int64, or null for nil.
func repeat(value any, t arrow.DataType, n int) arrow.Array {
	if value == nil {
		return union.Nulls(t, n)
	}
	b := column.NewBuilder(t)
	if text, isText := value.(string); isText {
		bytes := []byte(text)
		for range n {
			b.AppendBytes(bytes)
		}
	} else {
		number, values := value.(int64), column.Extend[int64](b, n)
		for i := range values {
			values[i] = number
		}
	}
	return b.Finish()
}
