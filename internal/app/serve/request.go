package serve

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/url"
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

// parse sets values from the keys of a JSON object, and from those of a URL's query.
func (r *Request) parse(data []byte, params url.Values, values map[string]flagvalue.Value) (err error) {
	if r.given, err = members(data); err != nil {
		return fault.New(fault.InvalidRequest, `the request must be a JSON object such as {"sources": ["fleet"], "topic": "/imu"}: %w`, err)
	}
	if version, ok := r.given[versionKey]; ok && string(version) != ticketVersion {
		return fault.New(fault.InvalidRequest, "the ticket is of version %.20s, and this server reads %s; ask it for a new one", version, ticketVersion)
	}
	delete(r.given, versionKey)
	for key, texts := range params {
		if r.given[key] != nil || len(texts) > 1 && !values[key].Repeatable {
			return fault.New(fault.InvalidRequest, "the request has the key %.80q twice", key)
		}
		r.given[key] = json.RawMessage(texts[0]) // Only a plan is read from here.
	}
	if err := r.setAll(params, values); err != nil {
		return err
	}
	if r.sources == nil {
		r.sources = []string{"."}
	}
	plan, hasPlan := r.given["plan"]
	if !hasPlan {
		return r.Query.Validate()
	}
	if err := r.allowOnly("a request with a plan", "plan", "on_damage"); err != nil {
		return err
	}
	r.plan, err = core.ParsePlan(plan)
	return err
}

func (r *Request) setAll(params url.Values, values map[string]flagvalue.Value) (err error) {
	for _, key := range slices.Sorted(maps.Keys(r.given)) {
		value, known := values[key]
		switch {
		case !known:
			return fault.New(fault.InvalidRequest, "the request has the unknown key %.80q; the keys are %s", key, strings.Join(slices.Sorted(maps.Keys(values)), ", "))
		case key == "plan":
		case params.Has(key):
			err = setParam(value, params[key])
		default:
			err = set(value, r.given[key])
		}
		if err != nil {
			return fault.New(fault.InvalidRequest, "the request's %s is wrong: %w", key, err)
		}
		if slices.Contains(outputKeys, key) {
			delete(r.given, key) // They go with any request, a plan too.
		}
	}
	return nil
}

// setParam takes each use of a key in a URL as a use of the flag.
func setParam(flag flagvalue.Value, texts []string) error {
	for _, text := range texts {
		switch {
		case !utf8.ValidString(text):
			return errors.New("it is not UTF-8")
		case flag.Placeholder == "bool" && text == "":
			text = "true"
		case flag.Placeholder == "time" || flag.Placeholder == "offset":
			text = withPlus(text)
		}
		if err := flag.Set(text); err != nil {
			return err
		}
	}
	return nil
}

// withPlus restores the plus of +1s or of 12:00:00+02:00, which a URL reads as a space.
func withPlus(text string) string {
	if at := strings.LastIndex(text, " "); at == 0 || at > 0 && strings.Contains(text[:at], ":") {
		return text[:at] + "+" + text[at+1:]
	}
	return text
}

// valuesByKey has every key that a request may have. The plan is parsed apart.
func (r *Request) valuesByKey() map[string]flagvalue.Value {
	values := map[string]flagvalue.Value{"plan": {}}
	for _, s := range r.settings() {
		values[s.Key()] = s.Value
	}
	return values
}

// settings has every key but the plan.
func (r *Request) settings() []query.Setting {
	sources := query.Setting{Flag: "sources", Value: flagvalue.Texts("", &r.sources), Help: "files, folders and globs, relative to the root (default the whole root)"}
	return slices.Concat([]query.Setting{sources}, query.Settings(&r.Query), query.DecoderSettings(&r.Catalog), []query.Setting{query.DamageSetting(&r.Catalog.OnDamage)})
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
