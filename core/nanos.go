package core

import (
	"math"
	"math/big"
	"math/bits"
)

// A nanos is a time on its way to int64. It is wider than that, because a stored
// time may be out of range until the partition's offset is added.
type nanos struct {
	negative bool
	hi, lo   uint64 // the magnitude; it sticks at outOfRange
	// inexact is set once a fraction of a nanosecond has been rounded off.
	inexact bool
}

const outOfRange = math.MaxUint64

func fromInt(v int64) nanos {
	if v < 0 {
		return nanos{negative: true, lo: -uint64(v)}
	}
	return nanos{lo: uint64(v)}
}

func fromDays(days int32) nanos { return fromInt(int64(days) * 86_400).shift(9) }

func fromInt128(hi int64, lo uint64) nanos {
	if hi >= 0 {
		return nanos{hi: uint64(hi), lo: lo}
	}
	lo, borrow := bits.Sub64(0, lo, 0)
	return nanos{negative: true, hi: -uint64(hi) - borrow, lo: lo}
}

// fromFloat converts a finite number of units of 10^exponent ns, to the nearest
// nanosecond. Whole units and fraction go apart, so that no digit is lost.
func fromFloat(v float64, exponent int) nanos {
	whole, fraction := math.Modf(math.Abs(v))
	if whole >= 1<<64 {
		return nanos{negative: v < 0, hi: outOfRange}
	}
	n := nanos{lo: uint64(whole)}.shift(exponent).add(int64(math.Round(fraction * math.Pow10(exponent))))
	n.negative = v < 0
	return n
}

// fromBig converts units of 10^exponent ns.
func fromBig(v *big.Int, exponent int) nanos {
	n := nanos{negative: v.Sign() < 0}
	v = new(big.Int).Abs(v)
	for remainder, ten := new(big.Int), big.NewInt(10); exponent < 0 && !v.IsUint64(); exponent++ {
		v.QuoRem(v, ten, remainder)
		n.inexact = n.inexact || remainder.Sign() != 0
	}
	if n.lo = v.Uint64(); !v.IsUint64() {
		n.hi = outOfRange
	}
	return n.shift(exponent)
}

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// shift multiplies by 10^exponent, rounding to the nearest.
func (n nanos) shift(exponent int) nanos {
	const step = len(powersOfTen) - 1
	for ; exponent > 0; exponent -= min(exponent, step) {
		if n.hi != 0 {
			n.hi = outOfRange
			break
		}
		n.hi, n.lo = bits.Mul64(n.lo, powersOfTen[min(exponent, step)])
	}
	for ; exponent < 0; exponent += min(-exponent, step) {
		divisor := powersOfTen[min(-exponent, step)]
		var remainder, carry uint64
		n.lo, remainder = bits.Div64(n.hi%divisor, n.lo, divisor)
		n.hi /= divisor
		n.inexact = n.inexact || remainder != 0
		if -exponent <= step && 2*remainder >= divisor {
			n.lo, carry = bits.Add64(n.lo, 1, 0)
			n.hi += carry
		}
	}
	return n
}

func (n nanos) add(v int64) nanos {
	other := fromInt(v)
	var carry uint64
	switch {
	case n.hi == outOfRange:
	case n.negative == other.negative:
		n.lo, carry = bits.Add64(n.lo, other.lo, 0)
		n.hi += carry
	case n.hi == 0 && n.lo < other.lo:
		n.negative, n.lo = other.negative, other.lo-n.lo
	default:
		n.lo, carry = bits.Sub64(n.lo, other.lo, 0)
		n.hi -= carry
	}
	return n
}

// int64 returns the nearest int64, and whether that is the value itself.
func (n nanos) int64() (v int64, fits bool) {
	switch {
	case n.negative && (n.hi != 0 || n.lo > 1<<63):
		return math.MinInt64, false
	case n.negative:
		return int64(-n.lo), true
	case n.hi != 0 || n.lo > math.MaxInt64:
		return math.MaxInt64, false
	}
	return int64(n.lo), true
}

// clamped returns the nearest int64.
func (n nanos) clamped() int64 {
	v, _ := n.int64()
	return v
}
