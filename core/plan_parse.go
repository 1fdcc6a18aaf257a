package core

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/unspool/unspool/core/fault"
)

// ParsePlan reads and validates a plan's JSON, in UTF-8 or, as Windows tools save
// it, UTF-16. Every failure is invalid-plan.
func ParsePlan(data []byte) (*Plan, error) {
	data = toUTF8(data)
	if !utf8.Valid(data) {
		return nil, fault.New(fault.InvalidPlan, "the plan is not UTF-8 text; save it as UTF-8")
	}
	// The version goes first: another version may give its keys other shapes.
	var versioned struct {
		Version *int `json:"plan_version"`
	}
	if err := json.Unmarshal(data, &versioned); err != nil {
		return nil, jsonFault(data, err)
	}
	if versioned.Version == nil {
		return nil, fault.New(fault.InvalidPlan, "plan_version is missing; it must be %d", PlanVersion)
	}
	if err := checkVersion(*versioned.Version); err != nil {
		return nil, err
	}
	plan, decoder := new(Plan), json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // An object's version may be an integer beyond a float's digits.
	if err := decoder.Decode(plan); err != nil {
		return nil, jsonFault(data, err)
	}
	if err := checkRepeatsAndNulls(data); err != nil {
		return nil, fault.From(err, fault.InvalidPlan)
	}
	if err := checkKeys(data); err != nil {
		return nil, err
	}
	if err := plan.validate(); err != nil {
		return nil, err
	}
	return plan, nil
}

// checkKeys finds what decoding into a Plan would pass over in silence.
func checkKeys(data []byte) error {
	type window struct{ Start, End *int64 }
	var plan struct {
		Window     *window
		Projection struct{ Fields []struct{ Elements any } }
		Partitions *[]struct{ Window *window }
	}
	if err := json.Unmarshal(data, &plan); err != nil {
		return jsonFault(data, err)
	}
	if plan.Partitions == nil {
		return fault.New(fault.InvalidPlan, "partitions is missing; a plan with nothing to read has an empty list")
	}
	for i, field := range plan.Projection.Fields {
		if field.Elements != nil {
			return fault.New(fault.InvalidPlan, "projection.fields[%d] has elements, but lists can only be read whole; remove the key", i)
		}
	}
	open := func(w *window) bool { return w != nil && (w.Start == nil || w.End == nil) }
	if open(plan.Window) {
		return fault.New(fault.InvalidPlan, "window needs both start and end")
	}
	for i, partition := range *plan.Partitions {
		if open(partition.Window) {
			return fault.New(fault.InvalidPlan, "partitions[%d].window needs both start and end", i)
		}
	}
	return nil
}

func toUTF8(data []byte) []byte {
	// JSON starts with an ASCII character, so a zero beside it gives UTF-16 away.
	// Decoding cannot fail: an unpaired surrogate becomes U+FFFD.
	switch {
	case len(data) < 2 || len(data)%2 != 0:
	case data[0] == 0xff && data[1] == 0xfe, data[1] == 0:
		data, _ = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().Bytes(data)
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0:
		data, _ = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder().Bytes(data)
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF"))
}

func jsonFault(data []byte, err error) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return fault.New(fault.InvalidPlan, "the plan is empty; `unspool plan` writes one")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fault.New(fault.InvalidPlan, "the plan is not valid JSON: %s: %v%s", position(data, syntax.Offset), err, syntaxRemedy(data[:syntax.Offset]))
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		key := mismatch.Field
		if key == "" {
			key = "the plan"
		}
		return fault.New(fault.InvalidPlan, "%s: %s must be %s, not this %s",
			position(data, mismatch.Offset), key, jsonName(mismatch.Type), mismatch.Value)
	}
	return fault.New(fault.InvalidPlan, "%w", err)
}

// syntaxRemedy knows the slips of a plan that was edited by hand, from the text up
// to and including the first wrong byte.
func syntaxRemedy(text []byte) string {
	before := bytes.TrimSpace(text[:max(len(text)-1, 0)])
	switch {
	case bytes.HasSuffix(text, []byte("/")), bytes.HasSuffix(text, []byte("#")):
		return "; JSON has no comments"
	case bytes.HasSuffix(before, []byte(",")) && bytes.ContainsAny(text[len(text)-1:], "]}"):
		return "; remove the comma before it"
	}
	return ""
}

func position(data []byte, offset int64) string {
	before := data[:min(offset, int64(len(data)))]
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	return fmt.Sprintf("line %d, column %d", bytes.Count(before, []byte("\n"))+1, utf8.RuneCount(line))
}

func jsonName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Int, reflect.Int64:
		return "a 64-bit integer in plain digits"
	case reflect.Uint64:
		return "an integer of 0 or more in plain digits"
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
}
