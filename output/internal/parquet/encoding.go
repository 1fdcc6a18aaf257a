package parquet

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
)

// The numbers of Parquet's encodings.
const (
	encodingPlain      = 0
	encodingRLE        = 3
	encodingDelta      = 5
	encodingDictionary = 8
)

// appendPacked appends a multiple of 8 values, each in width bits, which is at most 56.
func appendPacked[T uint8 | uint32 | uint64](dst []byte, values []T, width int) []byte {
	if width <= 8 {
		for w := uint(width) & 15; len(values) >= 8; values = values[8:] {
			v := (*[8]T)(values)
			low := uint64(v[0]) | uint64(v[1])<<w | (uint64(v[2])|uint64(v[3])<<w)<<(2*w)
			high := uint64(v[4]) | uint64(v[5])<<w | (uint64(v[6])|uint64(v[7])<<w)<<(2*w)
			dst = binary.LittleEndian.AppendUint64(dst, low|high<<(4*w))[:len(dst)+width]
		}
		return dst
	}
	var word uint64
	used := 0
	for _, v := range values {
		word |= uint64(v) << used
		used += width
		dst = binary.LittleEndian.AppendUint64(dst, word)[:len(dst)+used/8]
		word >>= used &^ 7
		used &= 7
	}
	return dst
}

// appendPadded is appendPacked for any number of values. Zeros fill the last group of 8.
func appendPadded[T uint8 | uint32](dst []byte, values []T, width int) []byte {
	whole := len(values) &^ 7
	dst = appendPacked(dst, values[:whole], width)
	if whole < len(values) {
		var last [8]T
		copy(last[:], values[whole:])
		dst = appendPacked(dst, last[:], width)
	}
	return dst
}

// appendHybrid appends levels or dictionary indexes as runs and bit-packed groups.
func appendHybrid[T uint8 | uint32](dst []byte, values []T, width int) []byte {
	const minRun = 16
	packed := 0 // where the values that are not yet written start
	pack := func(end int) {
		if end > packed {
			dst = binary.AppendUvarint(dst, uint64((end-packed+7)/8)<<1|1)
			dst = appendPadded(dst, values[packed:end], width)
		}
	}
	for i := 0; i+minRun <= len(values); {
		v, end := values[i], i
		group := [8]T{v, v, v, v, v, v, v, v}
		for end+8 <= len(values) && *(*[8]T)(values[end:]) == group {
			end += 8
		}
		if end-i < minRun {
			i = end + 8
			continue
		}
		for end < len(values) && values[end] == v {
			end++
		}
		pack(i)
		dst = binary.AppendUvarint(dst, uint64(end-i)<<1)
		dst = binary.LittleEndian.AppendUint32(dst, uint32(v))[:len(dst)+(width+7)/8]
		i, packed = end, end
	}
	pack(len(values))
	return dst
}

// appendLevels appends a page's repetition or definition levels, after their size.
func appendLevels(dst, levels []byte, maxLevel byte) []byte {
	if maxLevel == 0 {
		return dst
	}
	start := len(dst)
	dst = appendHybrid(append(dst, 0, 0, 0, 0), levels, bits.Len8(maxLevel))
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

// rising reports whether values suit appendDeltas. Readers disagree about
// differences that overflow, so the span is limited.
func rising[T int32 | int64](values []T) bool {
	const minValues, maxSpan = 32, 1 << 56
	if len(values) < minValues {
		return false
	}
	span := values[len(values)-1] - values[0]
	return span >= 0 && int64(span) < maxSpan && slices.IsSorted(values)
}

// appendDeltas appends rising values as DELTA_BINARY_PACKED.
func appendDeltas[T int32 | int64](dst []byte, values []T) []byte {
	const blockSize, miniblocks, miniSize = 128, 4, 32
	dst = append(binary.AppendUvarint(dst, blockSize), miniblocks)
	dst = binary.AppendVarint(binary.AppendUvarint(dst, uint64(len(values))), int64(values[0]))
	for ; len(values) > 1; values = values[min(blockSize, len(values)-1):] {
		var block [blockSize]uint64
		deltas := block[:min(blockSize, len(values)-1)]
		for i := range deltas {
			deltas[i] = uint64(values[i+1] - values[i])
		}
		least := slices.Min(deltas)
		var set [miniblocks]uint64
		for i := range deltas {
			deltas[i] -= least
			set[i/miniSize] |= deltas[i]
		}
		dst = binary.AppendVarint(dst, int64(least))
		for _, s := range set {
			dst = append(dst, byte(bits.Len64(s)))
		}
		for i, s := range set {
			dst = appendPacked(dst, block[i*miniSize:][:miniSize], bits.Len64(s))
		}
	}
	return dst
}

// byteArrays yields the values of a PLAIN page of strings.
func byteArrays(plain []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := plain; len(rest) > 0; {
			end := 4 + int(binary.LittleEndian.Uint32(rest))
			if !yield(rest[4:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}
