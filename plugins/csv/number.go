package csv

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// A spelling is a number as people write it, rewritten as strconv takes it. Its
// buffers serve one number after another.
type spelling struct {
	plain []byte
	// integer is set if there is no decimal mark and no exponent.
	integer bool
	// grouped is set if marks stood between the thousands.
	grouped bool
	scratch []byte
}

// read reports whether text is a number with that decimal mark.
func (s *spelling) read(text []byte, mark byte) bool {
	s.plain, s.integer, s.grouped = s.plain[:0], false, false
	if rest, ok := bytes.CutPrefix(text, []byte("\u2212")); ok {
		s.plain, text = append(s.plain, '-'), rest
	} else if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		if text[0] == '-' {
			s.plain = append(s.plain, '-')
		}
		text = text[1:]
	}
	if len(text) == 0 || !isDigit(text[0]) && text[0] != mark {
		return s.readWord(text)
	}
	if len(text) > 3 && text[2] == '#' && text[0] == '1' && text[1] == mark {
		return s.readWindowsWord(text[3:])
	}
	whole := countDigits(text)
	s.plain = append(s.plain, text[:whole]...)
	if whole >= 1 && whole <= 3 && text[0] != '0' {
		text = s.readGroups(text[whole:], mark)
	} else {
		text = text[whole:]
	}
	s.integer = len(text) == 0
	fraction := 0
	if len(text) > 0 && text[0] == mark {
		fraction = countDigits(text[1:])
		s.plain, text = append(append(s.plain, '.'), text[1:1+fraction]...), text[1+fraction:]
	}
	s.plain = append(s.plain, text...)
	return whole+fraction > 0 && (len(text) == 0 || isExponent(text))
}

func (s *spelling) readWord(text []byte) bool {
	switch {
	case equalFold(text, "nan"), equalFold(text, "qnan"), equalFold(text, "snan"), hasNaNPayload(text):
		s.plain = append(s.plain[:0], "nan"...)
	case equalFold(text, "inf"), equalFold(text, "infinity"), string(text) == "∞":
		s.plain = append(s.plain, "inf"...)
	default:
		return false
	}
	return true
}

// hasNaNPayload finds C's nan(ind), nan(snan) and nan(0x8000).
func hasNaNPayload(text []byte) bool {
	return len(text) > 4 && equalFold(text[:4], "nan(") && text[len(text)-1] == ')'
}

// readWindowsWord reads what follows the "1.#" that Visual C++ printed until 2015. It took the
// letters for digits, so a precision pads them with zeros or rounds them: QNAN becomes QNB, QO and R.
func (s *spelling) readWindowsWord(text []byte) bool {
	if e := bytes.IndexAny(text, "eE"); e >= 0 && isExponent(text[e:]) {
		text = text[:e]
	}
	switch string(bytes.TrimRight(text, "0")) {
	case "IND", "QNAN", "QNB", "QO", "R", "SNAN", "SNB", "SO", "T":
		s.plain = append(s.plain[:0], "nan"...)
	case "IO", "J":
		// With a minus sign this may be a rounded IND as well.
		if len(s.plain) > 0 {
			return false
		}
		fallthrough
	case "INF":
		s.plain = append(s.plain, "inf"...)
	default:
		return false
	}
	return true
}

func (s *spelling) readGroups(text []byte, mark byte) (rest []byte) {
	between, size := utf8.DecodeRune(text)
	switch between {
	case ',', '.', '\'', '\u2019', '\u00a0', '\u2009', '\u202f':
	case ' ':
		if mark != ',' {
			return text
		}
	default:
		return text
	}
	for first := text[:size]; between != rune(mark) && bytes.HasPrefix(text, first) && countDigits(text[size:]) == 3; {
		s.plain, s.grouped, text = append(s.plain, text[size:size+3]...), true, text[size+3:]
	}
	return text
}

func countDigits(text []byte) int {
	for i, c := range text {
		if !isDigit(c) {
			return i
		}
	}
	return len(text)
}

func isExponent(text []byte) bool {
	digits := text[1:]
	if len(digits) > 0 && (digits[0] == '-' || digits[0] == '+') {
		digits = digits[1:]
	}
	return text[0]|0x20 == 'e' && len(digits) > 0 && countDigits(digits) == len(digits)
}

// int64 also takes a fraction of zeros.
func (s *spelling) int64() (int64, bool) {
	whole, fraction, _ := bytes.Cut(s.plain, []byte("."))
	v, err := strconv.ParseInt(string(whole), 10, 64)
	return v, err == nil && len(bytes.TrimLeft(fraction, "0")) == 0
}

// float64 fails for a number beyond the type's range.
func (s *spelling) float64() (float64, bool) {
	v, err := strconv.ParseFloat(string(s.plain), 64)
	return v, err == nil
}

// losesDigits reports whether s is an integer that v does not print as.
func (s *spelling) losesDigits(v float64) bool {
	if !s.integer || math.Abs(v) < 1<<53 {
		return false
	}
	for _, precision := range [...]int{-1, 0} {
		s.scratch = strconv.AppendFloat(s.scratch[:0], math.Abs(v), 'f', precision, 64)
		if bytes.Equal(s.scratch, bytes.TrimLeft(s.plain, "-0")) {
			return false
		}
	}
	return true
}

const exactPrecision, exactScale = 38, 9

// exact returns the number as a decimal128(38, 9), rounding halves away from zero.
func (s *spelling) exact() (v decimal128.Num, ok bool) {
	digits, negative := bytes.CutPrefix(s.plain, []byte("-"))
	if !isDigit(digits[0]) && digits[0] != '.' {
		return v, false
	}
	keep := countDigits(digits) + exactScale
	if e := max(bytes.IndexByte(digits, 'e'), bytes.IndexByte(digits, 'E')); e >= 0 {
		power, err := strconv.ParseInt(string(digits[e+1:]), 10, 16)
		if err != nil {
			return v, false
		}
		digits, keep = digits[:e], keep+int(power)
	}
	var hi, lo uint64
	for ; keep >= 0; keep-- {
		var digit uint64
		if digits = bytes.TrimPrefix(digits, []byte(".")); len(digits) > 0 {
			digit, digits = uint64(digits[0]-'0'), digits[1:]
		}
		switch {
		case keep == 0:
			digit /= 5
		case hi >= math.MaxInt64/10:
			return v, false
		default:
			var carry uint64
			carry, lo = bits.Mul64(lo, 10)
			hi = hi*10 + carry
		}
		lo, digit = bits.Add64(lo, digit, 0)
		hi += digit
	}
	if v = decimal128.New(int64(hi), lo); negative {
		v = v.Negate()
	}
	return v, v.FitsInPrecision(exactPrecision)
}

func parseBool(text []byte) (v, ok bool) {
	v = equalFold(text, "true")
	return v, v || equalFold(text, "false")
}
