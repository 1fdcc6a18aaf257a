package packed

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
)

// fill appends the n values of a block that the walk noted. If the block is one
// run, stride is the distance between those that share a span.
func (d *decoder) fill(b *block, n, stride int) {
	for _, c := range b.containers {
		d.builders[c.column].Advance(n * c.count)
	}
	d.fillSteps(b.steps, n, stride)
}

func (d *decoder) fillSteps(steps []step, n, stride int) {
	for i := range steps {
		s := &steps[i]
		if s.body != nil {
			d.fillSteps(s.body, n, 0)
		}
		if s.note == none {
			continue
		}
		switch found := &d.notes[s.note]; s.kind {
		case runStep:
			for _, l := range s.leaves {
				d.fillLeaf(l, found.spans, n, stride)
			}
		case binaryStep:
			for _, span := range found.spans {
				d.builders[s.column].AppendBytes(span)
			}
		case sequenceStep:
			d.fill(s.items, endLists(d.builders[s.column], found.counts), s.stride)
		case arrayStep:
			d.fill(s.items, n*s.size, s.stride)
		case memberStep:
			d.fillMember(s, found.counts)
		case wideTextStep:
			d.fillWideTexts(d.builders[s.column], found.spans)
		default:
			d.builders[s.column].AppendTexts(found.spans)
		}
	}
}

// endLists adds lists of the given lengths, and returns their sum.
func endLists(b *column.Builder, counts []uint32) int {
	start := b.Child(0).Len()
	end := start
	for _, count := range counts {
		end += int(count)
		b.EndListAt(end)
	}
	return end - start
}

// fillLeaf copies one column out of n runs.
func (d *decoder) fillLeaf(l leaf, spans [][]byte, n, stride int) {
	out := d.builders[l.column].Extend(n * l.count)
	switch size := l.width * l.count; {
	case len(spans) == n:
		column.Gather(out, spans, l.offset, size)
	case size == stride:
		concatenate(out, spans)
	default:
		gatherStrided(out, spans, l.offset, size, stride)
	}
	if d.bigEndian {
		swapBytes(out, l.width)
	}
	if l.unsigned != nil && slices.ContainsFunc(arrow.GetData[int32](out), func(sec int32) bool { return sec < 0 }) {
		d.negative = l.unsigned
	}
}

func swapBytes(values []byte, width int) {
	switch width {
	case 8:
		swapEach(arrow.GetData[uint64](values), bits.ReverseBytes64)
	case 4:
		swapEach(arrow.GetData[uint32](values), bits.ReverseBytes32)
	case 2:
		swapEach(arrow.GetData[uint16](values), bits.ReverseBytes16)
	}
}

func swapEach[T any](values []T, swap func(T) T) {
	for i, v := range values {
		values[i] = swap(v)
	}
}

func concatenate(out []byte, spans [][]byte) {
	for _, span := range spans {
		out = out[copy(out, span):]
	}
}

// gatherStrided is [column.Gather] for spans that each hold runs, stride bytes apart.
func gatherStrided(out []byte, spans [][]byte, offset, size, stride int) {
	switch size {
	case 8:
		gatherStridedAs[uint64](out, spans, offset, stride)
	case 4:
		gatherStridedAs[uint32](out, spans, offset, stride)
	case 2:
		gatherStridedAs[uint16](out, spans, offset, stride)
	case 1:
		gatherStridedAs[uint8](out, spans, offset, stride)
	default:
		for _, span := range spans {
			for at := offset; at < len(span); at += stride {
				out = out[copy(out, span[at:at+size]):]
			}
		}
	}
}

type word interface {
	uint8 | uint16 | uint32 | uint64
}

func gatherStridedAs[T word](out []byte, spans [][]byte, offset, stride int) {
	values, i := arrow.GetData[T](out), 0
	for _, span := range spans {
		for at := offset; at < len(span); at, i = at+stride, i+1 {
			values[i] = load[T](span, at)
		}
	}
}

// load reads a value in the machine's byte order. Indexing its last byte checks
// the bounds of all of it, since at is never negative.
func load[T word](span []byte, at int) (v T) {
	last := int(unsafe.Sizeof(v)) - 1
	return *(*T)(unsafe.Add(unsafe.Pointer(&span[at+last]), -last))
}
