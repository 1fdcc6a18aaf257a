// Package cbor decodes CBOR payloads (RFC 8949), whose type comes from a JSON Schema or is
// inferred from a sample of them. docs/json.md has the type mapping.
package cbor

import (
	"errors"
	"iter"
	"math"
	"math/big"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/unspool/unspool/core/fault"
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

func encoding() json.Encoding { return json.Encoding{Name: "CBOR", Transcode: transcode} }

// The major types.
const (
	unsigned = iota
	negative
	byteString
	textString
	array
	mapping
	tagged
)

const (
	indefinite = 31
	stop       = 0xff
	// maxNesting is the most that the library allows. The writer applies the user's limit.
	maxNesting = 65535
	// maxBignumBytes bounds the work of finding decimal digits, which is not linear.
	maxBignumBytes = 128
)

var decodeMode = sync.OnceValues(func() (cbor.DecMode, error) {
	return cbor.DecOptions{
		MaxNestedLevels: maxNesting, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid,
	}.DecMode()
})

// A walker passes over data that the library has found well formed. The library would
// decode a map without the order of its keys, which is that of the columns.
type walker struct {
	out  *json.Writer
	mode cbor.DecMode
	data []byte
	// float is here so that handing it to the library allocates nothing.
	float float64
}

var walkers = sync.Pool{New: func() any { return new(walker) }}

func transcode(out *json.Writer, data []byte) ([]byte, error) {
	mode, err := decodeMode()
	if err == nil {
		err = mode.Wellformed(data)
	}
	if _, ok := errors.AsType[*cbor.MaxNestedLevelError](err); ok {
		return nil, fault.New(fault.LimitExceeded, "the CBOR is nested more than %d levels deep; --option raw=true gives the payloads", maxNesting)
	} else if err != nil {
		return nil, err
	}
	w := walkers.Get().(*walker)
	defer walkers.Put(w)
	*w = walker{out: out, mode: mode, data: data}
	err = w.value()
	*w = walker{}
	return nil, err
}

// head passes an item's first byte and its argument.
func (w *walker) head() (major, info byte, argument uint64) {
	major, info, w.data = w.data[0]>>5, w.data[0]&31, w.data[1:]
	if info < 24 || info == indefinite {
		return major, info, uint64(info)
	}
	size := 1 << (info - 24)
	for _, b := range w.data[:size] {
		argument = argument<<8 | uint64(b)
	}
	w.data = w.data[size:]
	return major, info, argument
}

func (w *walker) value() error {
	item := w.data
	switch major, info, n := w.head(); major {
	case unsigned:
		w.out.Uint(n)
	case negative:
		if n <= math.MaxInt64 {
			w.out.Int(^int64(n))
		} else {
			w.out.BigInt(new(big.Int).Not(new(big.Int).SetUint64(n)))
		}
	case byteString:
		w.out.Bytes(w.contents(info, n))
	case textString:
		w.out.Text(w.contents(info, n))
	case array:
		return w.out.Array(func() error { return w.repeat(info, n, w.value) })
	case mapping:
		return w.out.Object(func() error { return w.repeat(info, n, w.member) })
	case tagged:
		return w.tag(item, n)
	default:
		return w.simple(item, info, n)
	}
	return nil
}

// contents returns the bytes of a string, which may come in chunks.
func (w *walker) contents(info byte, n uint64) (b []byte) {
	if info != indefinite {
		b, w.data = w.data[:n], w.data[n:]
		return b
	}
	for w.data[0] != stop {
		_, info, n := w.head()
		b = append(b, w.contents(info, n)...)
	}
	w.data = w.data[1:]
	return b
}

func (w *walker) repeat(info byte, n uint64, each func() error) (err error) {
	if info != indefinite {
		for ; n > 0 && err == nil; n-- {
			err = each()
		}
		return err
	}
	for w.data[0] != stop {
		if err := each(); err != nil {
			return err
		}
	}
	w.data = w.data[1:]
	return nil
}

func (w *walker) member() error {
	if err := w.out.Key(w.value); err != nil {
		return err
	}
	return w.value()
}

func (w *walker) tag(item []byte, number uint64) error {
	const textTime, epochTime, bignum, negativeBignum, selfDescribed = 0, 1, 2, 3, 55799
	switch inner := w.data[0] >> 5; {
	case number == selfDescribed:
		return w.value()
	case inner == array || inner == mapping || inner == tagged: // Neither a time nor a number.
	case number == textTime || number == epochTime:
		var t time.Time
		if rest, err := w.mode.UnmarshalFirst(item, &t); err == nil && w.out.Time(t) {
			w.data = rest
			return nil
		}
	case number == bignum || number == negativeBignum:
		var n big.Int
		if rest, err := w.mode.UnmarshalFirst(item, &n); err == nil && n.BitLen() <= 8*maxBignumBytes {
			w.out.BigInt(&n)
			w.data = rest
			return nil
		}
	}
	return w.out.Object(func() error {
		w.out.Name("tag")
		w.out.Uint(number)
		w.out.Name("value")
		return w.value()
	})
}

func (w *walker) simple(item []byte, info byte, n uint64) error {
	const no, yes, null, undefined, float16, float32, float64 = 20, 21, 22, 23, 25, 26, 27
	switch info {
	case no, yes:
		w.out.Bool(info == yes)
	case null, undefined:
		w.out.Null()
	case float16, float32, float64:
		_, err := w.mode.UnmarshalFirst(item, &w.float)
		w.out.Float(w.float)
		return err
	default:
		return w.out.Object(func() error {
			w.out.Name("simple")
			w.out.Uint(n)
			return nil
		})
	}
	return nil
}
