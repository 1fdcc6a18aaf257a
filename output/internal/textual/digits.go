package textual

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// asciiZeros turns eight digits, one to a byte, into text.
const asciiZeros = 0x3030303030303030

// eightDigits returns the digits of n, which is under 1e8, with the first in the lowest
// byte. Each step divides all lanes of the word at once: by 1e4, by 100, and by 10.
func eightDigits(n uint64) uint64 {
	high := n / 1e4
	n = high | (n-high*1e4)<<32
	high = (n * 10486 >> 20) & 0x0000007f0000007f
	n = high | (n-high*100)<<16
	high = (n * 103 >> 10) & 0x000f000f000f000f
	return high | (n-high*10)<<8
}

// appendWord appends the n lowest bytes of a word.
func appendWord(dst []byte, word uint64, n int) []byte {
	return binary.LittleEndian.AppendUint64(dst, word)[:len(dst)+n]
}

func appendDigits(dst []byte, n uint64) []byte {
	switch {
	case n < 10:
		return append(dst, '0'+byte(n))
	case n < 1e8:
		digits := eightDigits(n)
		zeros := bits.TrailingZeros64(digits) / 8
		return appendWord(dst, (digits|asciiZeros)>>(8*zeros), 8-zeros)
	}
	return appendWord(appendDigits(dst, n/1e8), eightDigits(n%1e8)|asciiZeros, 8)
}

// powersOf5 and powersOf10 go as far as the floats from minPlain on need.
var powersOf5, powersOf10 = powers(5, 22), powers(10, 17)

func powers(base uint64, n int) []uint64 {
	p := slices.Repeat([]uint64{1}, n)
	for i := 1; i < n; i++ {
		p[i] = p[i-1] * base
	}
	return p
}

// shortest returns the decimal digits/10^places that has the fewest significant digits and
// reads back as the float mantissa/2^shift, which is not whole and not a power of two.
//
// With places chosen so that neighbouring floats are 1 to 10 units apart, the numbers that
// read back as this one include the nearest unit and at most one multiple of ten. From
// minPlain on, the product fits 128 bits, so all of this is exact.
func shortest(mantissa uint64, shift int) (digits uint64, places int) {
	places = shift*1233>>12 + 1 // 1233/4096 is the logarithm of 2.
	point := uint(shift-places) & 63
	// These three and rest are fixed-point numbers.
	spacing, one, ten := powersOf5[places], uint64(1)<<point, uint64(10)<<point
	high, low := bits.Mul64(mantissa, spacing)
	digits = high<<1<<(63-point) | low>>point
	rest := low & (one - 1)
	tens := digits / 10 * 10
	pastTens := (digits-tens)<<point + rest
	if 2*rest+digits&1 > one { // A tie goes to the even digit.
		digits++
	}
	if 2*pastTens < spacing {
		digits = tens
	}
	if 2*(ten-pastTens) < spacing {
		digits = tens + 10
	}
	return digits, places
}

// appendFraction appends the digits after the point of whole and a fraction, which
// together are digits/10^places. It leaves out the zeros at the end.
func appendFraction(dst []byte, whole, digits uint64, places int) []byte {
	if places <= 16 {
		digits = (digits - whole*powersOf10[places]) * powersOf10[16-places]
	} else { // Then whole is zero, and there are at most 17 digits.
		dst = append(appendWord(dst, asciiZeros, places-17), '0'+byte(digits/1e16))
		digits %= 1e16
	}
	first, second := eightDigits(digits/1e8), eightDigits(digits%1e8)
	if second == 0 {
		return appendWord(dst, first|asciiZeros, 8-bits.LeadingZeros64(first)/8)
	}
	return appendWord(appendWord(dst, first|asciiZeros, 8), second|asciiZeros, 8-bits.LeadingZeros64(second)/8)
}
