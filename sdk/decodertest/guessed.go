package decodertest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

// checkGuessedTypes widens the marked fields to every type that a host may ask for.
func (c *checker) checkGuessedTypes(ctx context.Context) error {
	return c.eachChosen(func(t *topic) error {
		if err := c.checkMarks(t); err != nil {
			return err
		}
		for _, name := range []string{"bool", "int64", "float64", "timestamp", "utf8"} {
			if err := c.checkWidening(ctx, t, sdk.GuessedType(name)); err != nil {
				return fmt.Errorf("with fields of %s widened to %s: %w", t.Name, name, err)
			}
		}
		return nil
	})
}

func (c *checker) checkMarks(t *topic) error {
	var outcome error = skip("no field is marked as guessed")
	for _, f := range t.Schema.Fields() {
		fits, guessed := f.Metadata.GetValue(sdk.AlsoFitsKey)
		if !guessed {
			continue
		}
		if outcome = nil; fits != "" && fits != sdk.FitsAny && sdk.GuessedType(fits) == nil {
			return fmt.Errorf("the field %s is marked as fitting %q, which is no type that can be guessed", f.Name, fits)
		}
		for _, option := range []string{sdk.WidenOption, sdk.TypesOption} {
			if !slices.Contains(c.optionNames(), option) {
				return fmt.Errorf("the field %s is marked as guessed, and the descriptor lacks the option %s", f.Name, option)
			}
		}
	}
	return outcome
}

func (c *checker) checkWidening(ctx context.Context, t *topic, to arrow.DataType) (err error) {
	want, name := *t, to.Name()
	want.fields = slices.Clone(t.fields)
	var entries []string
	for i, f := range t.Schema.Fields() {
		fits, guessed := f.Metadata.GetValue(sdk.AlsoFitsKey)
		if guessed && (fits == sdk.FitsAny || fits == name || name == "utf8") {
			want.fields[i].Type, entries = to, append(entries, f.Name+":"+name)
		}
	}
	if entries == nil {
		return nil
	}
	if given := c.config.Options[sdk.WidenOption]; given != "" {
		entries = slices.Insert(entries, 0, given)
	}
	widened := *c
	widened.config.Options = sdk.Options{}
	maps.Copy(widened.config.Options, c.config.Options)
	widened.config.Options[sdk.WidenOption] = strings.Join(entries, ",")
	f, err := widened.openSample(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.close(ctx)) }()

	i := slices.IndexFunc(f.listed, func(other sdk.Topic) bool { return other.Name == t.Name && other.Schema != nil })
	if i < 0 {
		return errors.New("the topic is no longer listed with a schema")
	}
	listed, err := plainFields(f.listed[i].Schema)
	if err != nil {
		return err
	}
	for i, w := range want.fields {
		if i >= len(listed) || listed[i].Name != w.Name || !arrow.TypeEqual(listed[i].Type, w.Type) {
			return fmt.Errorf("the field %s is not listed as %s", w.Name, w.Type)
		}
	}
	switch err := want.survey(ctx, f); {
	case errors.Is(err, fault.InvalidRequest):
		return nil // A value that the guess did not see may not fit.
	case err != nil:
		return err
	case want.rows != t.rows:
		return fmt.Errorf("it has %d rows, where the plain read gave %d", want.rows, t.rows)
	}
	return nil
}
