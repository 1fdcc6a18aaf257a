package vector

import (
	"bytes"
	"math"
)

// words is the unread part of a line.
type words []byte

// next returns the next word, which is empty at the end of the line.
func (w *words) next() []byte {
	line, start := *w, 0
	for start < len(line) && isSpace(line[start]) {
		start++
	}
	end := start
	for end < len(line) && !isSpace(line[end]) {
		end++
	}
	*w = line[end:]
	return line[start:end]
}

func isSpace(c byte) bool { return c == ' ' || c-'\t' <= '\r'-'\t' }

// is compares a word with a keyword, in any case.
func is(word []byte, keyword string) bool {
	return len(word) == len(keyword) && bytes.EqualFold(word, []byte(keyword))
}

// number parses up to 32 bits in base 10 or 16. Unlike strconv, it allocates nothing for a non-number.
func number(word []byte, base uint64) (uint32, bool) {
	var n uint64
	for _, c := range word {
		digit := uint64(c - '0')
		if digit > 9 {
			digit = uint64((c|0x20)-'a') + 10
		}
		if n = n*base + digit; digit >= base || n > math.MaxUint32 {
			return 0, false
		}
	}
	return uint32(n), len(word) > 0
}

// seconds parses a time such as 12.000345 into nanoseconds, exactly.
func seconds(word []byte) (int64, bool) {
	integer, fraction, found := bytes.Cut(word, []byte("."))
	if !found {
		return 0, false
	}
	whole, ok := number(integer, 10)
	nanos, scale := int64(whole)*1e9, int64(1e9)
	for _, c := range fraction {
		if c-'0' > 9 {
			return 0, false
		}
		scale /= 10
		nanos += int64(c-'0') * scale
	}
	return nanos, ok
}
