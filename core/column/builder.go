// Package column builds Arrow arrays straight in pooled buffers.
//
// It differs from Arrow's own builders where a decoder needs it to: buffers are
// reused and not zeroed, a value that is not null costs no bitmap work, a run of
// values is filled in place, and a row that fails halfway can be taken back.
//
// Appending a value of the wrong type is a programming error that is not
// checked per value. Nothing here is safe for concurrent use but the pool.
package column

import (
	"fmt"
	"math"
	"runtime"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/internal/util/arena"
)

type layout uint8

const (
	fixedLayout layout = iota
	boolLayout         // a byte per value until Finish packs them
	bytesLayout
	listLayout
	fixedListLayout
	structLayout
	nullLayout
)

// A Builder collects the values of one array.
type Builder struct {
	dtype  arrow.DataType
	layout layout
	// width is the bytes of a fixed-width value, or the items of a fixed-size list.
	width  int
	length int

	data     []byte
	offsets  []byte // an int32 per value and a leading zero; empty before the first value
	nulls    []byte // a set bit per null; it ends at the last one
	children []*Builder
	repaired int

	// The sizes that the last array needed, so that the next one starts there.
	dataHint, offsetsHint int
	hasFinalizer          bool
}

// NewBuilder returns a builder for a type that [Plain] leaves in its layout. It
// panics on any other.
func NewBuilder(t arrow.DataType) *Builder {
	b := &Builder{dtype: t}
	switch t := t.(type) {
	case *arrow.NullType:
		b.layout = nullLayout
	case *arrow.BooleanType:
		b.layout, b.width = boolLayout, 1
	case *arrow.StringType, *arrow.BinaryType:
		b.layout = bytesLayout
	case *arrow.ListType, *arrow.MapType:
		b.layout = listLayout
	case *arrow.FixedSizeListType:
		b.layout, b.width = fixedListLayout, int(t.Len())
	case *arrow.StructType:
		b.layout = structLayout
	default:
		fixed, ok := t.(arrow.FixedWidthDataType)
		if !ok || t.ID() == arrow.DICTIONARY || t.ID() == arrow.EXTENSION {
			panic(fmt.Sprintf("column: no builder for type %s", t))
		}
		b.width = fixed.Bytes()
	}
	if nested, ok := t.(arrow.NestedType); ok {
		for _, f := range nested.Fields() {
			b.children = append(b.children, NewBuilder(f.Type))
		}
	}
	return b
}

// Type returns the type of the array being built.
func (b *Builder) Type() arrow.DataType { return b.dtype }

// Len returns the number of values so far.
func (b *Builder) Len() int { return b.length }

// Child returns the builder of a struct's i-th field. Child 0 of a list builds
// its items, and that of a map its entries, a struct of key and value.
func (b *Builder) Child(i int) *Builder { return b.children[i] }

// Size returns about how many bytes the values take, with their children.
func (b *Builder) Size() int {
	size := len(b.data) + len(b.offsets) + len(b.nulls)
	for _, child := range b.children {
		size += child.Size()
	}
	return size
}

// Grow makes room for n more values that are as large as those so far, on average.
func (b *Builder) Grow(n int) {
	if b.length > 0 {
		b.scale(float64(b.length+n) / float64(b.length))
	}
}

func (b *Builder) scale(factor float64) {
	if size := int(math.Ceil(factor * float64(len(b.data)))); size > cap(b.data) {
		b.data = b.regrow(b.data, size)
	}
	if size := int(math.Ceil(factor * float64(len(b.offsets)))); size > cap(b.offsets) {
		b.offsets = b.regrow(b.offsets, size)
	}
	for _, child := range b.children {
		child.scale(factor)
	}
}

// Value is a Go type with the memory layout of a fixed-width Arrow value.
type Value interface {
	~bool | ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Append adds one value to a builder whose values are as wide as T.
func Append[T Value](b *Builder, v T) {
	at := len(b.data)
	end := at + int(unsafe.Sizeof(v))
	if end > cap(b.data) {
		b.growData(end)
	}
	b.data = b.data[:end]
	*(*T)(unsafe.Pointer(&b.data[at])) = v
	b.length++
}

// Extend adds n values to a builder whose values are as wide as T, and returns
// them for the caller to fill before the builder's next use.
func Extend[T Value](b *Builder, n int) []T {
	raw := b.Extend(n)
	var v T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(raw))), len(raw)/int(unsafe.Sizeof(v)))
}

// Extend adds n fixed-width values and returns their little-endian bytes, for
// the caller to fill before the builder's next use. A boolean takes one byte,
// and is true unless that is zero.
func (b *Builder) Extend(n int) []byte {
	b.length += n
	return b.extendData(n * b.width)
}

// AppendBytes adds one binary value, or one string that is known to be UTF-8.
func (b *Builder) AppendBytes(v []byte) {
	copy(b.extendData(len(v)), v)
	b.appendOffset(len(b.data))
}

// AppendText adds one string. Each byte that is not part of valid UTF-8 becomes
// U+FFFD, and the value is counted by [Table.Repaired].
func (b *Builder) AppendText(v []byte) {
	if !utf8.Valid(v) {
		v = []byte(string([]rune(string(v))))
		b.repaired++
	}
	b.AppendBytes(v)
}

// EndList adds one list or map, which holds the items that Child(0) gained since
// the last one.
func (b *Builder) EndList() { b.appendOffset(b.children[0].length) }

// EndListAt adds one list or map that ends before item number end of Child(0).
// The child gets those items separately, before or after.
func (b *Builder) EndListAt(end int) { b.appendOffset(end) }

// Advance adds n structs or fixed-size lists. Their children get their values
// separately, before or after.
func (b *Builder) Advance(n int) { b.length += n }

// AppendNull adds a null, and the nulls that a struct's or fixed-size list's
// children need under it.
func (b *Builder) AppendNull() {
	switch b.layout {
	case fixedLayout, boolLayout:
		clear(b.Extend(1))
	case bytesLayout:
		b.AppendBytes(nil)
	case listLayout:
		b.EndList()
	case fixedListLayout:
		for range b.width {
			b.children[0].AppendNull()
		}
		b.length++
	case structLayout, nullLayout:
		for _, child := range b.children {
			child.AppendNull()
		}
		b.length++
	}
	b.SetNull(b.length - 1)
}

// SetNull makes the i-th value, which must exist, null. Children are untouched.
func (b *Builder) SetNull(i int) {
	if missing := i/8 + 1 - len(b.nulls); missing > 0 {
		b.nulls = append(b.nulls, make([]byte, missing)...)
	}
	b.nulls[i/8] |= 1 << (i % 8)
}

// Truncate keeps the first n values, and drops whatever the children hold beyond
// them. Truncating to Len therefore takes back a value that was left half built.
func (b *Builder) Truncate(n int) {
	b.length = n
	if n/8 < len(b.nulls) {
		b.nulls[n/8] &= 1<<(n%8) - 1
		b.nulls = b.nulls[:(n+7)/8]
	}
	end := 0
	if len(b.offsets) > 0 {
		b.offsets = b.offsets[:4*(n+1)]
		end = int(arrow.GetData[int32](b.offsets)[n])
	}
	switch b.layout {
	case fixedLayout, boolLayout:
		b.data = b.data[:n*b.width]
	case bytesLayout:
		b.data = b.data[:end]
	case listLayout:
		b.children[0].Truncate(end)
	case fixedListLayout:
		b.children[0].Truncate(n * b.width)
	case structLayout, nullLayout:
		for _, child := range b.children {
			child.Truncate(n)
		}
	}
}

// Release drops the values and returns their buffers to the pool. The builder
// can be used again.
func (b *Builder) Release() {
	b.freeBuffers()
	b.reset()
	for _, child := range b.children {
		child.Release()
	}
}

func (b *Builder) reset() {
	b.data, b.offsets, b.nulls = nil, nil, b.nulls[:0]
	b.length, b.repaired = 0, 0
}

func (b *Builder) extendData(n int) []byte {
	at := len(b.data)
	if at+n > cap(b.data) {
		b.growData(at + n)
	}
	b.data = b.data[:at+n]
	return b.data[at:]
}

func (b *Builder) growData(n int) { b.data = b.regrow(b.data, max(n, 2*cap(b.data), b.dataHint)) }

// regrow moves one of the builder's buffers to one with room for at least n bytes. In a plugin
// that is in the arena, where the host reads it without a copy. The collector does not free the
// arena's memory, so a finalizer does, for the builders that a canceled read leaves behind.
func (b *Builder) regrow(buffer []byte, n int) []byte {
	grown := arena.Columns.Load().Alloc(n)
	if grown == nil {
		grown = Alloc(n)
	} else if !b.hasFinalizer {
		b.hasFinalizer = true
		runtime.SetFinalizer(b, (*Builder).freeBuffers)
	}
	return move(grown, buffer)
}

func (b *Builder) freeBuffers() {
	Free(b.data)
	Free(b.offsets)
}

func (b *Builder) appendOffset(end int) {
	if len(b.offsets)+4 > cap(b.offsets) {
		b.growOffsets()
	}
	at := len(b.offsets)
	b.offsets = b.offsets[:at+4]
	*(*int32)(unsafe.Pointer(&b.offsets[at])) = int32(end)
	b.length++
}

func (b *Builder) growOffsets() {
	b.offsets = b.regrow(b.offsets, max(8, 2*cap(b.offsets), b.offsetsHint))
	if len(b.offsets) == 0 {
		b.offsets = append(b.offsets, 0, 0, 0, 0)
	}
}
