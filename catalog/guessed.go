package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/stray"
	"github.com/unspool/unspool/internal/util/each"
)

// A decoder of text guesses each file's types apart, so one column may be integers in
// one file, fractions in the next and empty in a third. It marks each guessed field with
// the other types that the values would fit, and its widen option asks for one of them.
const (
	fitsKey, fitsAny = stray.FitsKey, stray.FitsAny
	widenOption      = "widen"
)

// textTypes are the types that the widen option can name.
var textTypes = map[string]arrow.DataType{
	"bool": arrow.FixedWidthTypes.Boolean, "int64": arrow.PrimitiveTypes.Int64, "float64": arrow.PrimitiveTypes.Float64,
	"timestamp": arrow.FixedWidthTypes.Timestamp_ns, "utf8": arrow.BinaryTypes.String,
}

// textType returns the name of the nearest of them, or "".
func textType(t arrow.DataType) string {
	switch {
	case arrow.IsInteger(t.ID()):
		return "int64"
	case arrow.IsFloating(t.ID()):
		return "float64"
	case textTypes[t.Name()] != nil:
		return t.Name()
	}
	return ""
}

// partsIn is parts for a schema mode.
func (c *Catalog) partsIn(mode SchemaMode, topic string) ([]*part, error) {
	parts, err := c.parts(topic)
	if mode == Union || c.config.Growing {
		alignGuesses(parts, false)
	}
	return parts, err
}

// alignGuesses gives each guessed column the type that it has in the other files, if its
// values fit that. With orText, any values fit text.
func alignGuesses(parts []*part, orText bool) {
	// shown has the types that some value shows, and assumed those of empty columns and
	// of identifiers such as 007, which may be numbers elsewhere.
	shown, assumed := map[string]string{}, map[string]string{}
	for _, p := range parts {
		for _, f := range p.fields() {
			name := textType(f.Type)
			if fits, _ := f.Metadata.GetValue(fitsKey); fits == fitsAny || fits == "int64" {
				assumed[f.Name] = min(cmp.Or(assumed[f.Name], name), name) // A number can be a clock.
			} else if shown[f.Name] == "" || shown[f.Name] == "int64" && name == "float64" {
				shown[f.Name] = name
			}
		}
	}
	for _, p := range parts {
		fields := p.topic.Schema.Fields()
		var widened []string
		for i, f := range fields {
			fits, guessed := f.Metadata.GetValue(fitsKey)
			want := cmp.Or(shown[f.Name], assumed[f.Name])
			if want != "" && want != textType(f.Type) && (fitsType(fits, want) || orText && guessed && want == "utf8") {
				fields[i].Type, widened = textTypes[want], append(widened, f.Name+":"+want)
			}
		}
		if widened == nil {
			continue
		}
		if given := p.options[widenOption]; given != "" {
			widened = slices.Insert(widened, 0, given)
		}
		own := *p.file // The catalog's stays as it is, for other queries.
		own.options = maps.Clone(own.options)
		own.options[widenOption] = strings.Join(widened, ",")
		p.file, p.topic.Schema = &own, arrow.NewSchema(fields, nil)
	}
}

// fitsType reports whether a field with that value of fitsKey can be widened to want.
func fitsType(fits, want string) bool {
	return fits == fitsAny || fits == want || fits == "int64" && want == "float64"
}

// suggestTypes adds the remedy for a mismatch between types that were guessed.
func suggestTypes(err error, parts []*part) error {
	if !errors.Is(err, fault.PartitionSchemaMismatch) {
		return err
	}
	byName := map[string][]arrow.Field{}
	for _, p := range parts {
		for _, f := range p.fields() {
			byName[f.Name] = append(byName[f.Name], f)
		}
	}
	var types []string
	for _, first := range parts[0].fields() {
		// The option refuses a name that a file lacks.
		if fields := byName[first.Name]; len(fields) == len(parts) &&
			slices.ContainsFunc(fields, func(f arrow.Field) bool { return f.Metadata.FindKey(fitsKey) >= 0 }) &&
			slices.ContainsFunc(fields, func(f arrow.Field) bool { return !arrow.TypeEqual(f.Type, first.Type) }) {
			types = append(types, first.Name+":"+commonTextType(fields))
		}
	}
	if types == nil {
		return err
	}
	mismatch := fault.From(err, fault.PartitionSchemaMismatch)
	mismatch.Message += fmt.Sprintf(". Types are guessed from each file's text, and --option %q sets them for all", "types="+strings.Join(types, ","))
	return mismatch
}

// commonTextType returns the type that loses nothing of any of the fields.
func commonTextType(fields []arrow.Field) string {
	names := each.Map(fields, func(f arrow.Field) string { return textType(f.Type) })
	for _, want := range []string{"int64", "float64", "bool", "timestamp"} {
		if slices.Contains(names, want) && !slices.ContainsFunc(fields, func(f arrow.Field) bool {
			fits, _ := f.Metadata.GetValue(fitsKey)
			return textType(f.Type) != want && fits != want && fits != fitsAny
		}) {
			return want
		}
	}
	return "utf8"
}
