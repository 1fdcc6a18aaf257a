// Package msgpack decodes MessagePack payloads, whose type comes from a JSON Schema or is
// inferred from a sample of them. docs/json.md has the type mapping.
package msgpack

import (
	"fmt"
	"io"
	"iter"

	"github.com/tinylib/msgp/msgp"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/json"
)

// Parse returns the type that a JSON Schema describes, as [json.Parse] does.
func Parse(jsonSchema []byte, limits scan.Limits) (codec.Type, error) {
	return encoding().Parse(jsonSchema, limits)
}

// InferSeq returns a type that every well-formed sample fits, as [json.InferSeq] does.
func InferSeq(samples iter.Seq[[]byte], limits scan.Limits) (codec.Type, error) {
	return encoding().InferSeq(samples, limits)
}

func encoding() json.Encoding { return json.Encoding{Name: "MessagePack", Transcode: transcode} }

func transcode(w *json.Writer, data []byte) ([]byte, error) {
	if len(data) == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	if size := extensionHeaderSize(data[0]); size > 0 {
		return extension(w, data, size)
	}
	switch msgp.NextType(data) {
	case msgp.NilType:
		w.Null()
		return msgp.ReadNilBytes(data)
	case msgp.BoolType:
		return scalar(data, msgp.ReadBoolBytes, w.Bool)
	case msgp.IntType:
		return scalar(data, msgp.ReadInt64Bytes, w.Int)
	case msgp.UintType:
		return scalar(data, msgp.ReadUint64Bytes, w.Uint)
	case msgp.Float32Type, msgp.Float64Type:
		return scalar(data, msgp.ReadFloat64Bytes, w.Float)
	case msgp.StrType:
		return scalar(data, msgp.ReadStringZC, w.Text)
	case msgp.BinType:
		return scalar(data, msgp.ReadBytesZC, w.Bytes)
	case msgp.ArrayType:
		return array(w, data)
	case msgp.MapType:
		return object(w, data)
	default:
		return nil, fmt.Errorf("no whole value starts at a byte %#x", data[0])
	}
}

func scalar[T any](data []byte, read func([]byte) (T, []byte, error), write func(T)) ([]byte, error) {
	value, rest, err := read(data)
	write(value)
	return rest, err
}

func array(w *json.Writer, data []byte) ([]byte, error) {
	n, data, err := msgp.ReadArrayHeaderBytes(data)
	if err != nil {
		return nil, err
	}
	err = w.Array(func() (err error) {
		for ; n > 0 && err == nil; n-- {
			data, err = transcode(w, data)
		}
		return err
	})
	return data, err
}

func object(w *json.Writer, data []byte) ([]byte, error) {
	n, data, err := msgp.ReadMapHeaderBytes(data)
	if err != nil {
		return nil, err
	}
	next := func() (err error) {
		data, err = transcode(w, data)
		return err
	}
	err = w.Object(func() (err error) {
		for ; n > 0 && err == nil; n-- {
			if err = w.Key(next); err == nil {
				err = next()
			}
		}
		return err
	})
	return data, err
}

// extensionHeaderSize counts the bytes up to and including an extension's type. It is zero for
// any other value. The library gives some of the applications' types meanings of its own.
func extensionHeaderSize(first byte) int {
	const ext8, ext32, fixext1, fixext16 = 0xc7, 0xc9, 0xd4, 0xd8
	switch {
	case ext8 <= first && first <= ext32:
		return 2 + 1<<(first-ext8)
	case fixext1 <= first && first <= fixext16:
		return 2
	}
	return 0
}

func extension(w *json.Writer, data []byte, headerSize int) ([]byte, error) {
	const timestamp = -1
	rest, err := msgp.Skip(data)
	if err != nil {
		return nil, err
	}
	kind := int8(data[headerSize-1])
	if kind == timestamp {
		if t, _, err := msgp.ReadTimeBytes(data); err == nil && w.Time(t) {
			return rest, nil
		}
	}
	return rest, w.Object(func() error {
		w.Name("type")
		w.Int(int64(kind))
		w.Name("data")
		w.Bytes(data[headerSize : len(data)-len(rest)])
		return nil
	})
}
