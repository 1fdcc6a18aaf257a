package jsonl

import (
	"bytes"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/scan"
)

const exactScale = 9

var exactClockType = &arrow.Decimal128Type{Precision: 38, Scale: exactScale}

func hasFloatClock(schema *arrow.Schema, clock scan.Clock) bool {
	if clock.Kind != scan.FieldTime || len(clock.Field) != 1 {
		return false
	}
	fields, ok := schema.FieldsByName(clock.Field[0])
	return ok && fields[0].Type.ID() == arrow.FLOAT64
}

// appendExact adds a JSON number as it is written. One with an exponent or too many digits
// is null, so that its float counts.
func appendExact(b *column.Builder, number []byte) {
	unsigned, negative := bytes.CutPrefix(number, []byte("-"))
	whole, fraction, _ := bytes.Cut(unsigned, []byte("."))
	units, isWhole := parseDigits(whole)
	billionths, isFraction := parseDigits(fraction)
	if len(whole) == 0 || !isWhole || !isFraction || len(fraction) > exactScale {
		b.AppendNull()
		return
	}
	for range exactScale - len(fraction) {
		billionths *= 10
	}
	high, low := bits.Mul64(units, 1e9)
	value := decimal128.New(int64(high), low).Add(decimal128.FromU64(billionths))
	if negative {
		value = value.Negate()
	}
	arrow.Decimal128Traits.PutValue(b.Extend(1), value)
}

func parseDigits(text []byte) (value uint64, ok bool) {
	const maxDigits = 19
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		value = 10*value + uint64(c-'0')
	}
	return value, len(text) <= maxDigits
}
