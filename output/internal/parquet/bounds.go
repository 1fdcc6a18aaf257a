package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
)

// maxBoundBytes is where a string's bounds are cut, since those of all pages are held until the file ends.
const maxBoundBytes = 128

// bounds enclose some values, as statistics store them. Both are nil if there are no values.
type bounds struct {
	min, max []byte
	inexact  bool
	// unbounded is set in place of them for floats that include NaN. The format lets bounds
	// pass over it, but DuckDB and pyarrow then filter as if it were not there.
	unbounded bool
}

// An order finds and compares the bounds of one type. Blobs have the zero order.
type order struct {
	bounds  func(plain []byte) bounds
	compare func(a, b []byte) int
}

func (o order) union(a, b bounds) bounds {
	switch {
	case a.unbounded || b.unbounded:
		return bounds{unbounded: true}
	case a.min == nil:
		return b
	case b.min == nil:
		return a
	}
	if o.compare(b.min, a.min) < 0 {
		a.min = b.min
	}
	if o.compare(b.max, a.max) > 0 {
		a.max = b.max
	}
	a.inexact = a.inexact || b.inexact
	return a
}

type number interface {
	uint8 | int32 | uint32 | int64 | uint64 | float32 | float64
}

func numberOrder[T number]() order {
	return order{numberBounds[T], func(a, b []byte) int {
		return cmp.Compare(arrow.GetData[T](a)[0], arrow.GetData[T](b)[0])
	}}
}

// numberBounds lets a bound of zero cover both of its signs.
func numberBounds[T number](plain []byte) bounds {
	values := arrow.GetData[T](plain)
	low, high := values[0], values[0]
	for _, v := range values {
		switch {
		case v >= low && v <= high:
		case v < low:
			low = v
		case v > high:
			high = v
		default:
			return bounds{unbounded: true}
		}
	}
	var zero T
	if low == 0 {
		low = -zero
	}
	if high == 0 {
		high = zero
	}
	return bounds{min: arrow.GetBytes([]T{low}), max: arrow.GetBytes([]T{high})}
}

func extremes(values iter.Seq[[]byte], compare func(a, b []byte) int) (low, high []byte) {
	for v := range values {
		switch {
		case low == nil:
			low, high = v, v
		case compare(v, low) < 0:
			low = v
		case compare(v, high) > 0:
			high = v
		}
	}
	return low, high
}

func stringBounds(plain []byte) bounds {
	low, high := extremes(byteArrays(plain), bytes.Compare)
	b := bounds{min: cutText(low), max: cutText(high), inexact: max(len(low), len(high)) > maxBoundBytes}
	// A cut maximum has its last character raised, or an earlier one if that cannot be.
	for kept := b.max; bytes.Compare(b.max, high) < 0; {
		last, size := utf8.DecodeLastRune(kept)
		if size == 0 {
			return bounds{unbounded: true}
		}
		if kept = kept[:len(kept)-size]; utf8.ValidRune(last + 1) {
			b.max = utf8.AppendRune(kept, last+1)
		}
	}
	return b
}

// cutText copies the whole characters that fit a bound.
func cutText(text []byte) []byte {
	end := min(len(text), maxBoundBytes)
	for end > 0 && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return bytes.Clone(text[:end])
}

func fixedOrder(width int, compare func(a, b []byte) int) order {
	if width > maxBoundBytes {
		return order{}
	}
	return order{func(plain []byte) bounds {
		low, high := extremes(slices.Chunk(plain, width), compare)
		return bounds{min: bytes.Clone(low), max: bytes.Clone(high)}
	}, compare}
}

// compareDecimals compares big-endian signed integers of one width.
func compareDecimals(a, b []byte) int {
	return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a[1:], b[1:]))
}

// compareHalves orders half floats by sign and magnitude, with -0 before +0.
func compareHalves(a, b []byte) int {
	rank := func(half []byte) int16 {
		v := int16(binary.LittleEndian.Uint16(half))
		return v ^ v>>15&0x7fff
	}
	return cmp.Compare(rank(a), rank(b))
}

// halfBounds is numberBounds for half floats.
func halfBounds(plain []byte) bounds {
	const infinity = 0x7c00
	magnitude := func(half []byte) uint16 { return binary.LittleEndian.Uint16(half) & 0x7fff }
	b := fixedOrder(2, compareHalves).bounds(plain)
	if max(magnitude(b.min), magnitude(b.max)) > infinity {
		return bounds{unbounded: true}
	}
	if magnitude(b.min) == 0 {
		b.min[1] = 0x80
	}
	if magnitude(b.max) == 0 {
		b.max[1] = 0
	}
	return b
}
