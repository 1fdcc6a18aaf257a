package mcap

import (
	"errors"
	"iter"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/chunked"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/cbor"
	"github.com/unspool/unspool/sdk/codec/cdr"
	"github.com/unspool/unspool/sdk/codec/flatbuffer"
	"github.com/unspool/unspool/sdk/codec/json"
	"github.com/unspool/unspool/sdk/codec/msgpack"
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
	case encoding{"jsonschema", "json"}, encoding{"", "json"}:
		return selfDescribing(json.Parse, json.InferSeq)
	case encoding{"jsonschema", "cbor"}, encoding{"", "cbor"}:
		return selfDescribing(cbor.Parse, cbor.InferSeq)
	case encoding{"jsonschema", "msgpack"}, encoding{"", "msgpack"}:
		return selfDescribing(msgpack.Parse, msgpack.InferSeq)
	}
	return nil
}

// selfDescribing adapts a codec that takes a JSON Schema, and infers the type without one.
func selfDescribing(
	parse func([]byte, scan.Limits) (codec.Type, error), infer func(iter.Seq[[]byte], scan.Limits) (codec.Type, error),
) parser {
	return func(schema container.Schema, limits scan.Limits, sample chunked.Sample) (codec.Type, error) {
		if schema.Encoding != "" {
			if parsed, err := parse([]byte(schema.Definition), limits); !errors.Is(err, json.ErrNoFields) {
				return parsed, err
			}
		}
		return infer(sample, limits)
	}
}

// fromDefinition adapts a codec that needs no sample.
func fromDefinition(parse func(typeName string, definition []byte, limits scan.Limits) (codec.Type, error)) parser {
	return func(schema container.Schema, limits scan.Limits, _ chunked.Sample) (codec.Type, error) {
		return parse(schema.TypeName, []byte(schema.Definition), limits)
	}
}

func parse(schema container.Schema, limits scan.Limits, sample chunked.Sample) (codec.Type, error) {
	if chunked.DescribesItself(schema.MessageEncoding) && schema.Definition == "" {
		schema.Encoding = "" // An empty schema says nothing, whatever encoding it claims.
	}
	if parse := parserFor(encoding{schema.Encoding, schema.MessageEncoding}); parse != nil {
		return parse(schema, limits, sample)
	}
	return nil, chunked.UnknownEncoding(schema)
}
