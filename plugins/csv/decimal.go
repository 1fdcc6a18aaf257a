package csv

import (
	"math"
	"math/big"
	"math/bits"
	"sync"
)

// The scanners here read the usual spellings of numbers in place, from text that
// has a newline and slack after them. What they decline goes to [spelling].

const (
	maxDigits   = 19 // any number of so many digits fits 64 bits
	maxExponent = 80
)

var smallPowers = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// digitsAt returns eight bytes with each digit as its value, and a high bit for each
// that is no digit. After the first of those, both are arbitrary.
func digitsAt(data []byte, at int) (digits, others uint64) {
	digits = word(data, at) ^ '0'*eachByte
	return digits, notDigits(digits)
}

func notDigits(digits uint64) uint64 { return (digits + 0x76*eachByte | digits) & highBits }

// joinDigits returns the number that eight digits spell.
func joinDigits(w uint64) uint64 {
	w = w * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	w = w * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return w * (10000<<32 + 1) >> 32
}

// scanDigits appends the digits at data[at] to m, which wraps beyond maxDigits. It
// stops after 24.
func scanDigits(data []byte, at int, m uint64) (uint64, int) {
	digits, others := digitsAt(data, at)
	if others != 0 {
		n := bits.TrailingZeros64(others) >> 3
		return m*smallPowers[n] + joinDigits(digits<<8<<((56-8*n)&63)), at + n
	}
	m, at = m*1e8+joinDigits(digits), at+8
	// Floats in full have about 16 digits, and a branch on which side would be a coin
	// toss. So the second and the third word are read together.
	second, others := digitsAt(data, at)
	third, more := digitsAt(data, at+8)
	n, k := bits.TrailingZeros64(others)>>3, bits.TrailingZeros64(more)>>3
	k &= -(n >> 3)
	m = m*smallPowers[n] + joinDigits(second<<uint(64-8*n))
	return m*smallPowers[k] + joinDigits(third<<uint(64-8*k)), at + n + k
}

// minus returns 1 for a minus sign. Signs are random, so a branch would be slow.
func minus(c byte) uint64 { return (uint64(c^'-') - 1) >> 63 }

func scanInt(data []byte, at int) (v int64, end int, ok bool) {
	negative := minus(data[at])
	at += int(negative)
	m, end := scanDigits(data, at, 0)
	return int64(m ^ -negative + negative), end, end > at && end-at <= maxDigits && m <= math.MaxInt64
}

// digitBytes returns a mask of the bytes before the first that is no digit.
func digitBytes(others uint64) uint64 { return (others&-others)>>7 - 1 }

// countBytes adds up bytes that are small enough not to carry.
func countBytes(ones uint64) int { return int(ones * eachByte >> 56) }

// scanFloat declines integers that a float64 may not hold.
//
// It reads the usual float, whose mark is among its first eight bytes, without a shift or a branch that
// depends on its length: the mark is dropped, and zeros fill the digits up to 8 or to maxDigits.
func (p *powers) scanFloat(data []byte, at int, mark byte) (v float64, end int, ok bool) {
	negative := minus(data[at])
	at += int(negative)
	text := data[at : at+slack]
	first, others := digitsAt(text, 0)
	whole := digitBytes(others)
	wholeDigits := countBytes(whole&eachByte) & 7
	if wholeDigits == 0 || text[wholeDigits] != mark {
		return p.scanAnyFloat(data, at, mark, negative)
	}
	shifted, _ := digitsAt(text, 1)
	first = first&whole | shifted&^whole
	others = notDigits(first)
	var m uint64
	var exponent int
	if others != 0 {
		keep := digitBytes(others)
		m, exponent, end = joinDigits(first&keep), wholeDigits-8, at+1+countBytes(keep&eachByte)
	} else {
		second, others := digitsAt(text, 9)
		third, more := digitsAt(text, 17)
		keep := digitBytes(others)
		keepMore := digitBytes(more) & uint64(int64(keep)>>63)
		if keepMore>>24 != 0 {
			return p.scanAnyFloat(data, at, mark, negative)
		}
		third &= keepMore
		m = joinDigits(first)*1e11 + joinDigits(second&keep)*1e3 + third*(10<<8+1)>>8&0xff*10 + third>>16
		exponent, end = wholeDigits-maxDigits, at+9+countBytes(keep&eachByte+keepMore&eachByte)
	}
	if data[end]|0x20 == 'e' {
		return p.scale(data, end, m, exponent, negative)
	}
	magnitude, ok := p[exponent+maxExponent].times(m)
	return math.Float64frombits(magnitude | negative<<63), end, ok
}

// scanAnyFloat starts after the sign.
func (p *powers) scanAnyFloat(data []byte, at int, mark byte, negative uint64) (v float64, end int, ok bool) {
	m, end := scanDigits(data, at, 0)
	digits, exponent := end-at, 0
	if digits == 0 || data[end] != mark && m > 1<<53 {
		return 0, end, false
	}
	if data[end] == mark {
		if m == 0 && digits == 1 {
			digits = 0
		}
		at = end + 1
		m, end = scanDigits(data, at, m)
		digits, exponent = digits+end-at, at-end
	}
	if digits > maxDigits {
		return 0, end, false
	}
	return p.scale(data, end, m, exponent, negative)
}

// scale returns m times ten to the exponent, and to the one at data[end] if there is one.
func (p *powers) scale(data []byte, end int, m uint64, exponent int, negative uint64) (float64, int, bool) {
	if data[end]|0x20 == 'e' {
		var power int
		power, end = scanExponent(data, end)
		exponent += power
	}
	if exponent < -maxExponent || exponent > maxExponent {
		return 0, end, false
	}
	magnitude, ok := p[exponent+maxExponent].times(m)
	return math.Float64frombits(magnitude | negative<<63), end, ok
}

// scanExponent stays at the letter if no short exponent follows.
func scanExponent(data []byte, letter int) (power, end int) {
	at := letter + 1
	if data[at] == '-' || data[at] == '+' {
		at++
	}
	value, end := scanDigits(data, at, 0)
	switch {
	case end == at || end > at+4:
		return 0, letter
	case data[letter+1] == '-':
		return -int(value), end
	}
	return int(value), end
}

// A power is a power of ten, as its first 64 bits times 2^exponent.
type power struct {
	mantissa uint64
	exponent int
}

type powers [2*maxExponent + 1]power

var (
	powersOnce  sync.Once
	powersTable powers
)

func powersOfTen() *powers {
	powersOnce.Do(func() {
		const scale = 384 // bits enough to leave 64 of the smallest power
		var first big.Int
		ten := big.NewInt(10)
		up, down := new(big.Int).Lsh(big.NewInt(1), scale), new(big.Int).Lsh(big.NewInt(1), scale)
		cut := func(v *big.Int) power {
			extra := v.BitLen() - 64
			return power{first.Rsh(v, uint(extra)).Uint64(), extra - scale}
		}
		for i := range maxExponent + 1 {
			powersTable[maxExponent+i], powersTable[maxExponent-i] = cut(up), cut(down)
			up.Mul(up, ten)
			down.Quo(down, ten)
		}
	})
	return &powersTable
}

// times returns the bits of the float64 nearest to m times p. The product's first
// 64 bits are too small by less than 4, so they decide the rounding unless the 11
// that are rounded off lie that close below a half. Then ok is false.
func (p power) times(m uint64) (float uint64, ok bool) {
	if m == 0 {
		return 0, true
	}
	zeros := bits.LeadingZeros64(m)
	product, _ := bits.Mul64(m<<(zeros&63), p.mantissa)
	short := ^product >> 63
	product <<= short
	// The leading bit, and a carry from rounding, add to the exponent.
	exponent := uint64(p.exponent-zeros+127+1022) - short
	return exponent<<52 + (product>>10+1)>>1, product&0x7ff-0x3fc > 4
}

func isDigit(c byte) bool { return c-'0' <= 9 }
