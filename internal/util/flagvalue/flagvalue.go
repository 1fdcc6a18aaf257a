// Package flagvalue parses the text of flags into variables.
package flagvalue

import (
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Value is a flag that hands its text to a function. It implements pflag.Value.
type Value struct {
	// Placeholder stands for the text in help.
	Placeholder string
	Parse       func(text string) error
	// Repeatable is set if each use adds to the earlier ones.
	Repeatable bool
	// ParseList, which may be nil, takes a whole list in place of a call of Parse for each element.
	ParseList func(elements []string) error
}

// New returns a value that is not repeatable.
func New(placeholder string, parse func(text string) error) Value {
	return Value{Placeholder: placeholder, Parse: parse}
}

// Set parses one use of the flag.
func (v Value) Set(text string) error { return v.Parse(text) }

// Type returns the placeholder.
func (v Value) Type() string { return v.Placeholder }

// String is empty, so that help shows no default.
func (Value) String() string { return "" }

// Text takes any text.
func Text(placeholder string, target *string) Value {
	return New(placeholder, func(text string) error {
		*target = text
		return nil
	})
}

// Choice takes one of the names of values, in any case.
func Choice[T any](target *T, values map[string]T) Value {
	names := slices.Sorted(maps.Keys(values))
	return New(strings.Join(names, "|"), func(text string) error {
		value, ok := values[strings.ToLower(text)]
		if !ok {
			return fmt.Errorf("it must be one of %s", strings.Join(names, ", "))
		}
		*target = value
		return nil
	})
}

// Texts collects one element from each use. An empty list leaves the target empty, not nil.
func Texts(placeholder string, target *[]string) Value {
	v := Value{Placeholder: placeholder, Repeatable: true}
	v.ParseList = func(elements []string) error {
		*target = append(append([]string{}, *target...), elements...)
		return nil
	}
	v.Parse = func(text string) error { return v.ParseList([]string{text}) }
	return v
}

// CommaList is like [Texts], but each use is a line of CSV.
func CommaList(placeholder string, target *[]string) Value {
	v := Texts(placeholder, target)
	v.Parse = func(text string) error {
		elements, err := csv.NewReader(strings.NewReader(text)).Read()
		if err != nil && text != "" {
			return err
		}
		return v.ParseList(elements)
	}
	return v
}

// Pairs collects KEY=VALUE under lower-case keys. A value may hold any character.
func Pairs(target *map[string]string) Value {
	return Value{Placeholder: "KEY=VALUE", Repeatable: true, Parse: func(text string) error {
		key, value, ok := strings.Cut(text, "=")
		if !ok || key == "" {
			return errors.New("it must have the form KEY=VALUE")
		}
		if *target == nil {
			*target = map[string]string{}
		}
		(*target)[strings.ToLower(key)] = value
		return nil
	}}
}
