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
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/sdk"
)

// guessedTypeName returns the name of the nearest [sdk.GuessedType], or "".
func guessedTypeName(t arrow.DataType) string {
	switch {
	case arrow.IsInteger(t.ID()):
		return "int64"
	case arrow.IsFloating(t.ID()):
		return "float64"
	case sdk.GuessedType(t.Name()) != nil:
		return t.Name()
	}
	return ""
}

// topicFilesIn is [Catalog.topicFiles], with guessed types aligned if the schema mode allows that.
func (c *Catalog) topicFilesIn(mode SchemaMode, topic string) ([]*topicFile, error) {
	topicFiles, err := c.topicFilesBeforeGuests(topic)
	if mode == Union || c.config.Growing {
		alignGuesses(topicFiles, false)
	}
	return topicFiles, err
}

// alignGuesses gives each guessed column the type that it has in the other files, if its
// values fit that. With orText, any values fit text.
func alignGuesses(topicFiles []*topicFile, orText bool) {
	// shown has the types for which some file has evidence. assumed has the weaker guesses:
	// for empty columns, and for floats that are all whole.
	shown, assumed := map[string]string{}, map[string]string{}
	for _, p := range topicFiles {
		for _, f := range p.fields() {
			name := guessedTypeName(f.Type)
			if fits, _ := f.Metadata.GetValue(sdk.AlsoFitsKey); fits == sdk.FitsAny || fits == "int64" {
				assumed[f.Name] = min(cmp.Or(assumed[f.Name], name), name) // Numbers sort before utf8, and can be a clock.
			} else if shown[f.Name] == "" || shown[f.Name] == "int64" && name == "float64" {
				shown[f.Name] = name
			}
		}
	}
	for _, p := range topicFiles {
		fields := p.topic.Schema.Fields()
		var widened []string
		for i, f := range fields {
			fits, guessed := f.Metadata.GetValue(sdk.AlsoFitsKey)
			want := cmp.Or(shown[f.Name], assumed[f.Name])
			if want != "" && want != guessedTypeName(f.Type) && (fits == sdk.FitsAny || fits == want || orText && guessed && want == "utf8") {
				fields[i].Type, widened = sdk.GuessedType(want), append(widened, f.Name+":"+want)
			}
		}
		if widened == nil || !p.hasOption(sdk.WidenOption) {
			continue
		}
		if given := p.options[sdk.WidenOption]; given != "" {
			widened = slices.Insert(widened, 0, given)
		}
		own := *p.file // The catalog's stays as it is, for other queries.
		own.options = maps.Clone(own.options)
		own.options[sdk.WidenOption] = strings.Join(widened, ",")
		p.file, p.topic.Schema = &own, arrow.NewSchema(fields, new(p.topic.Schema.Metadata()))
	}
}

// hasOption reports whether the file's decoder declares the option.
func (f *file) hasOption(name string) bool {
	return f.decoder != nil && slices.ContainsFunc(f.decoder.Options, func(o sdk.Option) bool { return o.Name == name })
}

// suggestTypes adds the remedy for a mismatch between types that were guessed.
func suggestTypes(err error, topicFiles []*topicFile) error {
	canSetTypes := slices.ContainsFunc(topicFiles, func(p *topicFile) bool { return p.hasOption(sdk.TypesOption) })
	if !canSetTypes || !errors.Is(err, fault.PartitionSchemaMismatch) {
		return err
	}
	byName := map[string][]arrow.Field{}
	for _, p := range topicFiles {
		for _, f := range p.fields() {
			byName[f.Name] = append(byName[f.Name], f)
		}
	}
	var types []string
	for _, first := range topicFiles[0].fields() {
		// The option refuses a name that a file lacks.
		if fields := byName[first.Name]; len(fields) == len(topicFiles) &&
			slices.ContainsFunc(fields, func(f arrow.Field) bool { return f.Metadata.FindKey(sdk.AlsoFitsKey) >= 0 }) &&
			slices.ContainsFunc(fields, func(f arrow.Field) bool { return !arrow.TypeEqual(f.Type, first.Type) }) {
			types = append(types, first.Name+":"+commonTypeName(fields))
		}
	}
	if types == nil {
		return err
	}
	mismatch := fault.From(err, fault.PartitionSchemaMismatch)
	mismatch.Message += fmt.Sprintf(". Types are guessed from each file's text, and --option %q sets them for all", sdk.TypesOption+"="+strings.Join(types, ","))
	return mismatch
}

// commonTypeName returns the type that loses nothing of any of the fields.
func commonTypeName(fields []arrow.Field) string {
	names := each.Map(fields, func(f arrow.Field) string { return guessedTypeName(f.Type) })
	for _, want := range []string{"int64", "float64", "bool", "timestamp"} {
		if slices.Contains(names, want) && !slices.ContainsFunc(fields, func(f arrow.Field) bool {
			fits, _ := f.Metadata.GetValue(sdk.AlsoFitsKey)
			return guessedTypeName(f.Type) != want && fits != want && fits != sdk.FitsAny
		}) {
			return want
		}
	}
	return "utf8"
}
