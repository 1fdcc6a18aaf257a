package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
)

// A converter writes the Arrow form of each stored value in src to dst. It returns
// the places of those that are valid but have no such form.
type converter func(dst, src []byte) (unfit []int, err error)

var errDecimalTooWide = errors.New("a decimal has more digits than its type")

func narrowInts(width int, unsigned bool) converter {
	// Some writers extend the sign of an unsigned value, so that range has both.
	lowest, highest := -int32(1)<<(8*width-1), int32(1)<<(8*width-1)-1
	if unsigned {
		highest = 1<<(8*width) - 1
	}
	return func(dst, src []byte) ([]int, error) {
		for i, v := range arrow.GetData[int32](src) {
			if v < lowest || v > highest {
				return nil, fmt.Errorf("%d does not fit the column's %d bits", v, 8*width)
			}
			if width == 1 {
				dst[i] = byte(v)
			} else {
				binary.LittleEndian.PutUint16(dst[2*i:], uint16(v))
			}
		}
		return nil, nil
	}
}

func resizeDecimals(from, to int, resize func(dst, src []byte) error) converter {
	return func(dst, src []byte) ([]int, error) {
		for ; len(src) > 0; dst, src = dst[to:], src[from:] {
			if err := resize(dst[:to], src[:from]); err != nil {
				return nil, err
			}
		}
		return nil, nil
	}
}

// fromBigEndian makes a two's complement number little-endian and as wide as dst.
func fromBigEndian(dst, src []byte) error {
	if len(src) == 0 {
		return errors.New("a decimal has no bytes")
	}
	kept := min(len(src), len(dst))
	for i := range kept {
		dst[i] = src[len(src)-1-i]
	}
	return extendSign(dst, kept, src[:len(src)-kept])
}

func fromLittleEndian(dst, src []byte) error {
	kept := copy(dst, src)
	return extendSign(dst, kept, src[kept:])
}

// extendSign fills dst from its first bytes, and checks that the high bytes which
// were dropped held nothing but the sign.
func extendSign(dst []byte, kept int, dropped []byte) error {
	sign := byte(int8(dst[kept-1]) >> 7)
	for i := kept; i < len(dst); i++ {
		dst[i] = sign
	}
	for _, b := range dropped {
		if b != sign {
			return errDecimalTooWide
		}
	}
	return nil
}

// An int96 is the nanoseconds into a day, and then that day's Julian number.
const (
	epochJulianDay = 2_440_588
	nanosPerDay    = 86_400_000_000_000
	microsPerDay   = nanosPerDay / 1000
)

func int96Converter(unit arrow.TimeUnit) converter {
	return func(dst, src []byte) (unfit []int, _ error) {
		for i := range len(src) / 12 {
			nanos := int64(binary.LittleEndian.Uint64(src[12*i:]))
			day := int64(int32(binary.LittleEndian.Uint32(src[12*i+8:])))
			t, fits := multiplyAdd(day-epochJulianDay, nanosPerDay, nanos)
			if unit == arrow.Microsecond {
				// Spark moves the epoch in 64-bit microseconds, which wrap around for its
				// latest times. Moving it back in the same way undoes that.
				t, fits = multiplyAdd(day, microsPerDay, nanos/1000)
				t -= epochJulianDay * microsPerDay
			}
			if !fits {
				unfit = append(unfit, i)
			}
			binary.LittleEndian.PutUint64(dst[8*i:], uint64(t))
		}
		return unfit, nil
	}
}

// multiplyAdd returns a*b + c, for a positive b, and whether that fits 64 bits.
func multiplyAdd(a, b, c int64) (_ int64, fits bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	low, carry := bits.Add64(low, uint64(c), 0)
	signedHigh := int64(high) - a>>63&b + c>>63 + int64(carry)
	return int64(low), signedHigh == int64(low)>>63
}
