package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// maxBoundBytes is the longest value that statistics hold.
const maxBoundBytes = 4 << 10

// bounds are the least and greatest of some values, as statistics store them.
// Both are nil if no value has an order.
type bounds struct {
	min, max []byte
	tooLong  bool // the values have bounds, which are left out
}

// An order finds and compares the bounds of one type. Blobs have the zero order.
type order struct {
	bounds  func(plain []byte) bounds
	compare func(a, b []byte) int
}

func (o order) union(a, b bounds) bounds {
	switch {
	case a.tooLong || b.tooLong:
		return bounds{tooLong: true}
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

// numberBounds leaves out NaN, and lets a bound of zero cover both of its signs.
func numberBounds[T number](plain []byte) bounds {
	values := arrow.GetData[T](plain)
	first := slices.IndexFunc(values, func(v T) bool { return v <= 0 || v > 0 })
	if first < 0 {
		return bounds{}
	}
	low, high := values[first], values[first]
	for _, v := range values[first:] {
		if v < low {
			low = v
		} else if v > high {
			high = v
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

func boundsOf(values iter.Seq[[]byte], compare func(a, b []byte) int) bounds {
	var low, high []byte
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
	if max(len(low), len(high)) > maxBoundBytes {
		return bounds{tooLong: true}
	}
	return bounds{min: bytes.Clone(low), max: bytes.Clone(high)}
}

func stringBounds(plain []byte) bounds { return boundsOf(byteArrays(plain), bytes.Compare) }

func fixedOrder(width int, compare func(a, b []byte) int) order {
	return order{func(plain []byte) bounds { return boundsOf(slices.Chunk(plain, width), compare) }, compare}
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
	b := boundsOf(func(yield func([]byte) bool) {
		for v := range slices.Chunk(plain, 2) {
			if magnitude(v) <= infinity && !yield(v) {
				return
			}
		}
	}, compareHalves)
	if b.min != nil && magnitude(b.min) == 0 {
		b.min[1] = 0x80
	}
	if b.max != nil && magnitude(b.max) == 0 {
		b.max[1] = 0
	}
	return b
}
