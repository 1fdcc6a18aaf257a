// Package json decodes JSON payloads, whose type comes from a JSON Schema or is
// inferred from a sample of them.
//
// A payload is scanned once, straight into the columns. Fields that are not
// selected are checked and never copied. docs/json.md has the type mapping.
package json

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
)

// ErrNoFields is the error of [Parse] for a schema that gives messages no fixed
// shape, such as {} or {"type": "object"}. [Infer] can find one.
var ErrNoFields = errors.New("the JSON Schema names no properties")

const (
	rawRemedy   = "--option raw=true gives the payloads"
	inferRemedy = "--option infer=true takes the columns from the messages"
)

// Parse returns the type that a JSON Schema describes. Its fields are in the
// schema's order; a message that is not an object has one field, value.
//
// A schema that is not JSON is unsupported-encoding, and one beyond the limits is
// limit-exceeded. An empty one is [ErrNoFields].
//
// Decoding passes over keys that the schema lacks, and leaves an unread-fields warning
// in the table, or an assumed-types one if a field of the type number rounds an integer.
// An integer beyond int64 is invalid-request: the payload is not damaged.
func Parse(jsonSchema []byte, limits scan.Limits) (codec.Type, error) {
	limits = limits.OrDefault()
	if int64(len(jsonSchema)) > limits.RecordBytes {
		return nil, fault.New(fault.LimitExceeded,
			"the JSON Schema is longer than %d bytes; raise --max-record-size", limits.RecordBytes)
	}
	doc, err := parseDocument(jsonSchema, limits)
	if err != nil {
		return nil, unusable("the JSON Schema", err)
	}
	root, err := resolve(doc, limits)
	if err != nil {
		return nil, err
	}
	if root.kind == textKind {
		return nil, ErrNoFields
	}
	return newType(root, limits, false)
}

// Infer returns a type that every well-formed sample fits. Its fields are in the
// order of their first appearance. Numbers are float64, unless some are integers
// too large for that to hold exactly.
//
// It is unsupported-encoding if there are samples and none is JSON. Decoding a later
// payload that the type cannot hold, such as one with a new key, is invalid-request:
// the sample was too small, and the payload is not damaged.
func Infer(samples [][]byte, limits scan.Limits) (codec.Type, error) {
	return InferSeq(slices.Values(samples), limits)
}

// InferSeq is [Infer] for more samples than memory holds. It keeps none of them.
func InferSeq(samples iter.Seq[[]byte], limits scan.Limits) (codec.Type, error) {
	return infer(nil, samples, limits)
}

func infer(e *Encoding, samples iter.Seq[[]byte], limits scan.Limits) (codec.Type, error) {
	limits = limits.OrDefault()
	in := inference{limits: limits}
	root := &in.root
	var malformed error
	for sample := range samples {
		text, err := in.transcoded.transcode(e, sample, limits)
		if err == nil {
			err = in.add(text)
		}
		if in.columns > limits.Columns {
			return nil, err
		}
		malformed = cmp.Or(malformed, err) // Reading this message reports it.
	}
	switch {
	case root.types == 0 && malformed != nil:
		return nil, unusable("the first message", malformed)
	case root.types&^nullType&^objectType == 0:
		return newType(root.object(), limits, true)
	}
	return newType(root.node(), limits, true)
}

// unusable gives a syntax error its kind.
func unusable(what string, err error) error {
	if errors.Is(err, fault.LimitExceeded) {
		return err
	}
	return fault.New(fault.UnsupportedEncoding, "%s is %v; %s", what, err, rawRemedy)
}

func tooDeep(limits scan.Limits) error {
	return fault.New(fault.LimitExceeded, "the JSON is nested more than %d levels deep; raise --max-nesting", limits.Nesting)
}

func tooWide(limits scan.Limits) error {
	return fault.New(fault.LimitExceeded, "the JSON has more than %d fields at all levels; raise --max-columns", limits.Columns)
}
