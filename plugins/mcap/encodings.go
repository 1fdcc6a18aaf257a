package mcap

import (
	"errors"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/chunked"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/cdr"
	"github.com/unspool/unspool/sdk/codec/flatbuffer"
	"github.com/unspool/unspool/sdk/codec/json"
	"github.com/unspool/unspool/sdk/codec/protobuf"
	"github.com/unspool/unspool/sdk/codec/ros1"
)

// An encoding is a pair of names from the MCAP registry. The schema's is empty for
// a channel without a schema.
type encoding struct{ schema, message string }

// A parser returns the type of a channel's messages. One that must infer the type
// draws on sample for the first payloads.
type parser func(schema container.Schema, limits scan.Limits, sample chunked.Sample) (codec.Type, error)

// parserFor is the table of encodings. It returns nil for any other.
func parserFor(e encoding) parser {
	switch e {
	case encoding{"ros2msg", "cdr"}:
		return fromDefinition(cdr.ParseMsg)
	case encoding{"ros2idl", "cdr"}, encoding{"omgidl", "cdr"}:
		return fromDefinition(cdr.ParseIDL)
	case encoding{"ros1msg", "ros1"}:
		return fromDefinition(ros1.Parse)
	case encoding{"protobuf", "protobuf"}:
		return fromDefinition(protobuf.Parse)
	case encoding{"flatbuffer", "flatbuffer"}:
		return fromDefinition(flatbuffer.Parse)
	case encoding{"jsonschema", "json"}:
		return parseJSON
	case encoding{"", "json"}:
		return inferJSON
	}
	return nil
}

func parseJSON(schema container.Schema, limits scan.Limits, sample chunked.Sample) (codec.Type, error) {
	parsed, err := json.Parse([]byte(schema.Definition), limits)
	if errors.Is(err, json.ErrNoFields) {
		return inferJSON(schema, limits, sample)
	}
	return parsed, err
}

func inferJSON(_ container.Schema, limits scan.Limits, sample chunked.Sample) (codec.Type, error) {
	return json.InferSeq(sample, limits)
}

// fromDefinition adapts a codec that needs no sample.
func fromDefinition(parse func(typeName string, definition []byte, limits scan.Limits) (codec.Type, error)) parser {
	return func(schema container.Schema, limits scan.Limits, _ chunked.Sample) (codec.Type, error) {
		return parse(schema.TypeName, []byte(schema.Definition), limits)
	}
}

func parse(schema container.Schema, limits scan.Limits, sample chunked.Sample) (codec.Type, error) {
	if schema.MessageEncoding == "json" && schema.Definition == "" {
		schema.Encoding = "" // An empty schema says nothing, whatever encoding it claims.
	}
	if parse := parserFor(encoding{schema.Encoding, schema.MessageEncoding}); parse != nil {
		return parse(schema, limits, sample)
	}
	return nil, chunked.UnknownEncoding(schema)
}
