package textual

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
)

func appendInt[T int8 | int16 | int32 | int64](dst []byte, v T) []byte {
	if v < 0 {
		return appendDigits(append(dst, '-'), -uint64(v))
	}
	return appendDigits(dst, uint64(v))
}

func appendUint[T uint8 | uint16 | uint32 | uint64](dst []byte, v T) []byte {
	return appendDigits(dst, uint64(v))
}

// Floats of a size from minPlain up to maxPlain are written without an exponent.
const minPlain, maxPlain = 1e-5, 1e16

// appendFloat appends the fewest digits that read back as v. A whole number
// gains ".0", so that a reader which infers types still sees a float.
func appendFloat(dst []byte, v float64, bitSize int) []byte {
	const fractionBits, bias = 52, 1023
	raw, size, unused := math.Float64bits(v), math.Abs(v), 0
	if bitSize == 32 {
		unused = fractionBits - 23
	}
	fraction := raw & (1<<fractionBits - 1)
	shift := bias + fractionBits - unused - int(raw>>fractionBits&0x7ff)
	whole := int64(size)
	isWhole := float64(whole) == size
	// The float below a power of two is nearer than the one above, which shortest does not allow for.
	if shift <= 0 || !isWhole && (size < minPlain || fraction == 0) {
		return appendAnyFloat(dst, v, bitSize)
	}
	// A branch on the sign would be guessed wrong for half of all noise.
	dst = appendDigits(appendWord(dst, '-', int(raw>>63)), uint64(whole))
	if isWhole {
		return append(dst, ".0"...)
	}
	digits, places := shortest((1<<fractionBits|fraction)>>unused, shift)
	return appendFraction(append(dst, '.'), uint64(whole), digits, places)
}

// appendAnyFloat is appendFloat without its shortcuts.
func appendAnyFloat(dst []byte, v float64, bitSize int) []byte {
	switch size := math.Abs(v); {
	case size < maxPlain && (size >= minPlain || size == 0):
		dst = strconv.AppendFloat(dst, v, 'f', -1, bitSize)
		if v == math.Trunc(v) {
			dst = append(dst, ".0"...)
		}
		return dst
	case math.IsNaN(v):
		return append(dst, "NaN"...)
	case math.IsInf(v, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(v, -1):
		return append(dst, "-Infinity"...)
	}
	return strconv.AppendFloat(dst, v, 'e', -1, bitSize)
}

// halfToFloat widens an IEEE half float. Arrow's own conversion gets the
// subnormal ones wrong.
func halfToFloat(half uint16) float64 {
	exponent, fraction := int(half>>10&0x1f), float64(half&0x3ff)
	var v float64
	switch {
	case exponent == 0:
		v = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		v = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		v = math.Inf(1)
	default:
		return math.NaN()
	}
	if half>>15 == 1 {
		return -v
	}
	return v
}

// appendWideInt appends a little-endian two's complement integer of up to 32
// bytes, without the allocations of math/big.
func appendWideInt(dst, value []byte) []byte {
	var flip byte
	var carry uint64
	if value[len(value)-1] >= 0x80 {
		dst, flip, carry = append(dst, '-'), 0xff, 1
	}
	var storage [4]uint64
	words := storage[:(len(value)+7)/8]
	for i, b := range value {
		words[i/8] |= uint64(b^flip) << (i % 8 * 8)
	}
	for i := range words {
		words[i], carry = bits.Add64(words[i], 0, carry)
	}
	start := len(dst)
	for len(words) > 0 {
		var digit uint64
		for i, word := range slices.Backward(words) {
			words[i], digit = bits.Div64(digit, word, 10)
		}
		dst = append(dst, '0'+byte(digit))
		for len(words) > 0 && words[len(words)-1] == 0 {
			words = words[:len(words)-1]
		}
	}
	slices.Reverse(dst[start:])
	return dst
}

// placePoint divides the integer written in dst[start:] by ten to the scale.
func placePoint(dst []byte, start, scale int) []byte {
	if scale == 0 {
		return dst
	}
	if scale < 0 || scale > maxDecimalDigits {
		return strconv.AppendInt(append(dst, 'e'), int64(-scale), 10)
	}
	if dst[start] == '-' {
		start++
	}
	for len(dst)-start <= scale {
		dst = slices.Insert(dst, start, '0')
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

// maxDecimalDigits is the precision of the widest decimal.
const maxDecimalDigits = 76
