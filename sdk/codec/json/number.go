package json

import (
	"math"
	"math/bits"
	"strconv"
	"unsafe"
)

const (
	// exactInFloat is the largest integer below which float64 holds every one.
	exactInFloat = 1 << 53
	// exactDigits is how many digits always fit in a uint64.
	exactDigits = 19
)

// A number is its digits, read as an integer, times ten to the exponent.
type number struct {
	text []byte
	// digits is 0 for NaN and Infinity. With more than exactDigits, the mantissa
	// means nothing.
	digits   int
	mantissa uint64
	exponent int
	negative bool
	plain    bool // written with no point and no exponent
}

// number reads a number, or NaN, Infinity or -Infinity. It stays in place if
// there is none.
func (s *scanner) number(n *number) bool {
	rest, first := s.data[s.at:], 0
	if len(rest) > 0 && rest[0] == '-' {
		first = 1
	}
	mantissa, end := readDigits(rest, first, 0)
	n.digits, n.exponent, n.negative = end-first, 0, first == 1
	if n.digits == 0 {
		start := s.at
		ok := s.take("NaN") || s.take("Infinity") || s.take("-Infinity")
		n.text, n.plain = s.data[start:s.at], false
		return ok
	}
	if n.digits > 1 && rest[first] == '0' {
		return false
	}
	point := end
	if end < len(rest) && rest[end] == '.' {
		if mantissa, end = readDigits(rest, point+1, mantissa); end == point+1 {
			return false
		}
		n.exponent = point + 1 - end
		n.digits -= n.exponent
	}
	if end < len(rest) && rest[end]|0x20 == 'e' {
		exponent, size := readExponent(rest[end+1:])
		if size == 0 {
			return false
		}
		n.exponent += exponent
		end += 1 + size
	}
	n.text, n.mantissa, n.plain = rest[:end], mantissa, end == point
	s.at += end
	return true
}

func readDigits(text []byte, at int, value uint64) (_ uint64, end int) {
	for ; at < len(text) && text[at]-'0' <= 9; at++ {
		value = value*10 + uint64(text[at]-'0')
	}
	return value, at
}

// readExponent reads what follows an e. The size is zero if there are no digits.
func readExponent(text []byte) (exponent, size int) {
	const beyondAnyDigits = math.MaxInt / 16
	sign, first := 1, 0
	if len(text) > 0 && (text[0] == '+' || text[0] == '-') {
		if first = 1; text[0] == '-' {
			sign = -1
		}
	}
	for at := first; at < len(text) && text[at]-'0' <= 9; at++ {
		exponent, size = min(exponent*10+int(text[at]-'0'), beyondAnyDigits), at+1
	}
	return sign * exponent, size
}

// magnitude returns the absolute value, if that is whole and fits.
func (n *number) magnitude() (uint64, bool) {
	if n.plain && n.digits <= exactDigits {
		return n.mantissa, true
	}
	// Zeros wait for the next digit, because the exponent may cancel the last ones.
	var value uint64
	zeros, left := 0, n.digits
	for at := 0; left > 0; at++ {
		digit := n.text[at] - '0'
		if digit > 9 {
			continue
		}
		left--
		if zeros++; digit == 0 {
			continue
		}
		scaled, ok := scale(value, zeros)
		if value, zeros = scaled+uint64(digit), 0; !ok || value < scaled {
			return 0, false
		}
	}
	value, ok := scale(value, zeros+n.exponent)
	return value, ok && n.digits > 0
}

// scale multiplies by a power of ten. A negative power fails for all but zero.
func scale(value uint64, power int) (uint64, bool) {
	for ; power > 0 && value != 0; power-- {
		var carry uint64
		if carry, value = bits.Mul64(value, 10); carry != 0 {
			return 0, false
		}
	}
	return value, power == 0 || value == 0
}

func (n *number) int64() (int64, bool) {
	value, ok := n.magnitude()
	if n.negative {
		return -int64(value), ok && value <= 1<<63
	}
	return int64(value), ok && value < 1<<63
}

func (n *number) uint64() (uint64, bool) {
	value, ok := n.magnitude()
	return value, ok && (!n.negative || value == 0)
}

// float64 returns the nearest float, unless the number is too large for one.
func (n *number) float64() (float64, bool) {
	// One operation on two exact floats rounds correctly.
	const exactPowers = 22
	if 0 < n.digits && n.digits <= exactDigits && n.mantissa <= exactInFloat && -exactPowers <= n.exponent && n.exponent <= 0 {
		value := float64(n.mantissa) / math.Pow10(-n.exponent)
		if n.negative {
			value = -value
		}
		return value, true
	}
	value, err := strconv.ParseFloat(unsafe.String(unsafe.SliceData(n.text), len(n.text)), 64)
	return value, err == nil
}

// fitsFloat is whether float64 succeeds, which seldom takes a conversion to tell.
func (n *number) fitsFloat() bool {
	if n.digits+n.exponent <= 308 {
		return true
	}
	_, ok := n.float64()
	return ok
}

// isWhole reports whether n is an integer of any size.
func (n *number) isWhole() bool {
	_, fits := n.magnitude()
	return fits || n.digits > 0 && n.exponent >= 0
}

// isLargeInteger reports whether n is written as an integer that a float may round.
func (n *number) isLargeInteger() bool {
	return n.plain && (n.digits > exactDigits || n.mantissa > exactInFloat)
}

// isSpellingOf reports whether an integer is a float's exact value, or its shortest digits
// padded with zeros, which is how JavaScript and Go write a large float.
func (n *number) isSpellingOf(float float64) bool {
	var digits [32]byte
	return string(strconv.AppendFloat(digits[:0], float, 'f', -1, 64)) == string(n.text) ||
		string(strconv.AppendFloat(digits[:0], float, 'f', 0, 64)) == string(n.text)
}

// estimate returns the value to within a few units in a float's last place, and whether it
// is sure to be exact.
func (n *number) estimate() (value float64, exact bool) {
	if n.digits == 0 || n.digits > exactDigits || n.exponent > 0 || n.exponent < -exactDigits {
		value, _ = n.float64()
		return value, false
	}
	if value = float64(n.mantissa); n.exponent == 0 {
		exact = uint64(value) == n.mantissa
	} else {
		value /= math.Pow10(-n.exponent)
		exact = n.mantissa < exactInFloat/2 && value == math.Trunc(value)
	}
	if n.negative {
		value = -value
	}
	return value, exact
}

// nonFinite reads the strings that strict writers put for the floats that JSON lacks.
func nonFinite(text []byte) (float64, bool) {
	switch string(text) {
	case "NaN":
		return math.NaN(), true
	case "Infinity":
		return math.Inf(1), true
	case "-Infinity":
		return math.Inf(-1), true
	}
	return 0, false
}
