package serve

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
)

// A Request is what a client's JSON asks for: a plan, or a query of some sources.
type Request struct {
	Query catalog.Query
	// Catalog has the format, the decoders' options and the damage policy.
	Catalog catalog.Config

	sources []string
	plan    *core.Plan
	// given has the keys that are not null.
	given map[string]json.RawMessage
}

func (s *Server) parseRequest(data []byte) (*Request, error) {
	given, err := members(data)
	if err != nil {
		return nil, fault.New(fault.InvalidRequest, `the request must be a JSON object such as {"sources": ["fleet"], "topic": "/imu"}: %w`, err)
	}
	if version, ok := given[versionKey]; ok && string(version) != ticketVersion {
		return nil, fault.New(fault.InvalidRequest, "the ticket is of version %.20s, and this server reads %s; ask it for a new one", version, ticketVersion)
	}
	delete(given, versionKey)
	r := &Request{given: given, sources: []string{"."}, Catalog: catalog.Config{OnDamage: s.config.Options.OnDamage}}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringArrayVar(&r.sources, "sources", r.sources, "")
	s.config.Flags(flags, r)
	byKey := map[string]*pflag.Flag{"plan": nil}
	flags.VisitAll(func(f *pflag.Flag) { byKey[keyOf(f.Name)] = f })
	for _, key := range slices.Sorted(maps.Keys(given)) {
		flag, known := byKey[key]
		if !known {
			return nil, fault.New(fault.InvalidRequest, "the request has the unknown key %.80q; the keys are %s", key, strings.Join(slices.Sorted(maps.Keys(byKey)), ", "))
		}
		if flag == nil {
			continue
		}
		if err := set(flag, given[key]); err != nil {
			return nil, fault.New(fault.InvalidRequest, "the request's %s is wrong: %w", key, err)
		}
	}
	if given["plan"] == nil {
		return r, nil
	}
	if err := r.allowOnly("a request with a plan", "plan", "on_damage"); err != nil {
		return nil, err
	}
	r.plan, err = core.ParsePlan(given["plan"])
	return r, err
}

func keyOf(flag string) string {
	if flag == "option" {
		return "options"
	}
	return strings.ReplaceAll(flag, "-", "_")
}

func (r *Request) allowOnly(what string, keys ...string) error {
	for _, key := range slices.Sorted(maps.Keys(r.given)) {
		if !slices.Contains(keys, key) {
			return fault.New(fault.InvalidRequest, "%s cannot have %s, only %s", what, key, strings.Join(keys, ", "))
		}
	}
	return nil
}

// members returns those of an object that are not null. It refuses a key that is repeated.
func members(data []byte) (map[string]json.RawMessage, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("it is not UTF-8")
	}
	in := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF"))))
	if open, _ := in.Token(); open != json.Delim('{') {
		return nil, errors.New("it does not start with {")
	}
	all := map[string]json.RawMessage{}
	for in.More() {
		token, err := in.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string)
		if all[key] != nil {
			return nil, fault.New(fault.InvalidRequest, "it has the key %.80q twice", key)
		}
		var value json.RawMessage
		if err := in.Decode(&value); err != nil {
			return nil, err
		}
		all[key] = value
	}
	if _, err := in.Token(); err != nil {
		return nil, errors.New("it does not end with }")
	}
	if _, err := in.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more after its end")
	}
	maps.DeleteFunc(all, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	return all, nil
}

// set gives a flag the texts that a value stands for.
func set(flag *pflag.Flag, value json.RawMessage) error {
	list, isList := flag.Value.(pflag.SliceValue)
	repeatable := isList || flag.Value.Type() == "ranges" || strings.Contains(flag.Usage, "repeatable")
	texts, err := textsOf(value)
	switch {
	case err != nil:
		return err
	case (value[0] == '[' || value[0] == '{') && !repeatable:
		return errors.New("it must be a string or a number")
	case value[0] == '[' && isList:
		return list.Replace(texts) // Each is one element, whatever commas it has.
	case value[0] == '[' && len(texts) == 0 && flag.Value.Type() == "ranges":
		return errors.New("it is empty")
	}
	for _, text := range texts {
		if err := flag.Value.Set(text); err != nil {
			return err
		}
	}
	return nil
}

// textsOf returns a scalar, the elements of a list, or KEY=VALUE for an object's members.
func textsOf(value json.RawMessage) ([]string, error) {
	elements, prefixes := []json.RawMessage{value}, map[int]string{}
	switch value[0] {
	case '[':
		elements = nil
		_ = json.Unmarshal(value, &elements) // It has been parsed once.
	case '{':
		pairs, err := members(value)
		if err != nil {
			return nil, err
		}
		elements = nil
		for i, key := range slices.Sorted(maps.Keys(pairs)) {
			elements, prefixes[i] = append(elements, pairs[key]), key+"="
		}
	}
	texts := make([]string, len(elements))
	for i, element := range elements {
		// A number keeps its digits, and never passes through a float.
		text := string(element)
		switch element[0] {
		case '"':
			_ = json.Unmarshal(element, &text)
		case '[', '{', 'n':
			return nil, errors.New("each of its elements must be a string or a number")
		}
		texts[i] = prefixes[i] + text
	}
	return texts, nil
}
