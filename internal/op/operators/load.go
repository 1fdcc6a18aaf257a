package operators

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op"
)

// Has reports whether there is a kind of that name.
func Has(name string) bool { return index(name) >= 0 }

func index(name string) int {
	return slices.IndexFunc(All, func(k op.Kind) bool { return k.Name == name })
}

// Load returns the operator of a step. Its error starts with the key that is wrong.
func Load(name string, args json.RawMessage) (op.Operator, error) {
	i := index(name)
	if i < 0 {
		return nil, fmt.Errorf("op is %q, which this release does not know; upgrade unspool", name)
	}
	operator := All[i].New()
	if len(args) > 0 {
		// An argument that is passed over would change the rows in silence.
		decoder := json.NewDecoder(bytes.NewReader(args))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(operator); err != nil {
			return nil, fmt.Errorf("args do not suit %s in this release: %w", name, err)
		}
	}
	if err := operator.Check(); err != nil {
		return nil, fmt.Errorf("args.%w", err)
	}
	return operator, nil
}

// FromFlags returns a query's operators, in order. It adds the flags' texts to the values that
// have been parsed already.
func FromFlags(texts map[string][]string, values op.Values) (all []op.Operator, _ error) {
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		flag, known := findFlag(name)
		if !known {
			return nil, fault.New(fault.InvalidRequest, "no operator has the flag %q; `unspool read --help` lists them", name)
		}
		for _, text := range texts[name] {
			value, err := flag.Parse(text)
			if err != nil {
				return nil, fault.New(fault.InvalidRequest, "--%s %s: %w", name, text, err)
			}
			values[name] = append(values[name], value)
		}
	}
	for _, kind := range All {
		some, err := kind.FromFlags(values)
		if err != nil {
			return nil, fault.From(err, fault.InvalidRequest)
		}
		all = append(all, some...)
	}
	return all, nil
}

func findFlag(name string) (op.Flag, bool) {
	for _, kind := range All {
		if i := slices.IndexFunc(kind.Flags, func(f op.Flag) bool { return f.Name == name }); i >= 0 {
			return kind.Flags[i], true
		}
	}
	return op.Flag{}, false
}

// Flag returns the first flag of an operator's kind, by which messages name it.
func Flag(operator op.Operator) string { return "--" + All[index(operator.Name())].Flags[0].Name }

// GivenFlags adds to [Flag] the kind's other flags that a query has, as in "--points with --frame".
func GivenFlags(operator op.Operator, texts map[string][]string) string {
	names := []string{Flag(operator)}
	for _, f := range All[index(operator.Name())].Flags[1:] {
		if len(texts[f.Name]) > 0 {
			names = append(names, "--"+f.Name)
		}
	}
	return strings.Join(names, " with ")
}
