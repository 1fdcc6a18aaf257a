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

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/query"
	"github.com/unspool/unspool/internal/util/flagvalue"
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
	r := &Request{given: given, Catalog: catalog.Config{OnDamage: s.config.Options.OnDamage}}
	values := r.valuesByKey()
	for _, key := range slices.Sorted(maps.Keys(given)) {
		value, known := values[key]
		if !known {
			return nil, fault.New(fault.InvalidRequest, "the request has the unknown key %.80q; the keys are %s", key, strings.Join(slices.Sorted(maps.Keys(values)), ", "))
		}
		if key == "plan" {
			continue
		}
		if err := set(value, given[key]); err != nil {
			return nil, fault.New(fault.InvalidRequest, "the request's %s is wrong: %w", key, err)
		}
	}
	if r.sources == nil {
		r.sources = []string{"."}
	}
	if given["plan"] == nil {
		return r, r.Query.Validate()
	}
	if err := r.allowOnly("a request with a plan", "plan", "on_damage"); err != nil {
		return nil, err
	}
	r.plan, err = core.ParsePlan(given["plan"])
	return r, err
}

// valuesByKey has every key that a request may have. The plan is parsed apart.
func (r *Request) valuesByKey() map[string]flagvalue.Value {
	values := map[string]flagvalue.Value{"plan": {}, "sources": flagvalue.Texts("", &r.sources)}
	for _, s := range append(slices.Concat(query.Settings(&r.Query), query.DecoderSettings(&r.Catalog)), query.DamageSetting(&r.Catalog.OnDamage)) {
		values[s.Key()] = s.Value
	}
	return values
}

func (r *Request) allowOnly(what string, keys ...string) error {
	for _, key := range slices.Sorted(maps.Keys(r.given)) {
		if !slices.Contains(keys, key) {
			return fault.New(fault.InvalidRequest, "%s cannot have %s, only %s", what, key, strings.Join(keys, ", "))
		}
	}
	return nil
}

// members returns the members of a JSON object that are not null. It refuses a repeated key.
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
func set(flag flagvalue.Value, value json.RawMessage) error {
	texts, err := textsOf(value)
	switch {
	case err != nil:
		return err
	case (value[0] == '[' || value[0] == '{') && !flag.Repeatable:
		return errors.New("it must be a string or a number")
	case value[0] == '[' && flag.ParseList != nil:
		return flag.ParseList(texts) // Each is one element, whatever commas it has.
	}
	for _, text := range texts {
		if err := flag.Set(text); err != nil {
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
