package catalog_test

import (
	"context"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/decodertest"
)

// A guesser decodes a file that holds one JSON number or null, as the field x of /value.
type guesser struct {
	options      []sdk.Option
	ignoresWiden bool
}

var guessOptions = []sdk.Option{{Name: sdk.WidenOption}, {Name: sdk.TypesOption}}

func (g guesser) Descriptor() sdk.Descriptor {
	return sdk.Descriptor{Name: "value", Version: "1", Extensions: []string{".value"}, Options: g.options}
}

func (g guesser) Open(_ context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	data := make([]byte, src.Size())
	if err := sdk.ReadFull(src, data, 0); err != nil {
		return nil, err
	}
	text, guess, fits := string(data), "int64", "float64"
	if text == "null" {
		guess, fits = "utf8", sdk.FitsAny
	} else if strings.Contains(text, ".") {
		guess, fits = "float64", ""
	}
	field := arrow.Field{Name: "x", Type: sdk.GuessedType(guess), Nullable: true, Metadata: arrow.MetadataFrom(map[string]string{sdk.AlsoFitsKey: fits})}
	widen, err := config.Options.Types(sdk.WidenOption)
	if t := widen["x"]; t != nil && !g.ignoresWiden {
		field.Type = t
	}
	return guessedFile{arrow.NewSchema([]arrow.Field{field}, nil), text}, err
}

type guessedFile struct {
	schema *arrow.Schema
	text   string
}

func (f guessedFile) Topics(context.Context) ([]sdk.Topic, error) {
	return []sdk.Topic{{Name: "/value", Schema: f.schema}}, nil
}

func (f guessedFile) Read(_ context.Context, _ *sdk.Request, out sdk.Sink) error {
	b := array.NewRecordBuilder(memory.DefaultAllocator, f.schema)
	if f.text == "null" {
		b.Field(0).AppendNull()
	} else if err := b.Field(0).AppendValueFromString(f.text); err != nil {
		return err
	}
	return out.Write(scan.Batch{Values: b.NewRecordBatch()})
}

func (guessedFile) Close() error { return nil }

func guessedValues(t *testing.T, d guesser) *folder {
	t.Helper()
	f := newFolder(t)
	f.registry = must(registry.New(registry.Config{InProcess: []sdk.Decoder{d}}))
	f.write("set/a.value", "2")
	f.write("set/b.value", "2.5")
	f.write("set/c.value", "null")
	return f
}

func TestAnyDecoderCanHaveItsGuessesWidened(t *testing.T) {
	union := catalog.Query{SchemaMode: catalog.Union}
	f := guessedValues(t, guesser{options: guessOptions})
	f.expectRows("set", union, "x float64 | 2 | 2.5 | null")
	f.expectRows("set", catalog.Query{}, `partition-schema-mismatch: --option "types=x:float64"`)
}

func TestOptionsThatADecoderLacksAreNeitherSetNorSuggested(t *testing.T) {
	_, err := guessedValues(t, guesser{}).plan("set", catalog.Query{SchemaMode: catalog.Union})
	if err == nil || strings.Contains(err.Error(), "types=") {
		t.Errorf("got %v", err)
	}
}

func TestTheCheckerHoldsADecoderToItsMarks(t *testing.T) {
	guessedValues(t, guesser{})
	for want, d := range map[string]guesser{
		"holds":                  {options: guessOptions},
		"lacks the option widen": {},
		"x is not listed as":     {options: guessOptions, ignoresWiden: true},
	} {
		for _, sample := range []string{"set/a.value", "set/c.value"} {
			got := "no such rule"
			for _, result := range must(decodertest.Check(t.Context(), d, sample, decodertest.Config{})).Results {
				if result.Rule == "guessed-types" {
					got = result.String()
				}
			}
			if !strings.Contains(got, want) {
				t.Errorf("%s: got %s, want %s", sample, got, want)
			}
		}
	}
}
