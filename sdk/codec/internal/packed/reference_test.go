package packed_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/unspool/unspool/core/fieldpath"
)

// This file reads and writes one value at a time, in the most obvious way. It
// shares nothing with the compiled program, not even the model of a type.

type shape struct {
	kind, name              string
	fields                  []*shape
	item                    *shape
	length                  int
	appendable, placeholder bool
}

// width returns the bytes of a scalar, and 0 for anything else.
func (s *shape) width() int {
	if s.kind == "bool" {
		return 1
	}
	size, _ := strconv.Atoi(strings.TrimLeft(s.kind, "uintfloa"))
	return size / 8
}

type rules struct{ cdr, version2, bigEndian bool }

func rulesOf(header []byte) rules {
	if header == nil {
		return rules{}
	}
	return rules{cdr: true, version2: header[1] >= 6, bigEndian: header[1]%2 == 0}
}

func (r rules) isAligned(at, width int) bool {
	return !r.cdr || at%width == 0 || r.version2 && at%4 == 0
}

// hasLength reports whether XCDR2 puts its size before a value. The rows of a
// matrix have none of their own.
func (r rules) hasLength(s *shape, inArray bool) bool {
	item := s.item
	for s.kind == "array" && item.kind == "array" {
		item = item.item
	}
	return r.version2 && (s.appendable || item != nil && item.width() == 0 && (!inArray || s.kind != "array"))
}

// firstWidth returns the bytes of the first number in a value, or 0 if it has none.
func (r rules) firstWidth(s *shape) int {
	switch {
	case r.hasLength(s, false) || s.kind == "sequence" || s.kind == "string":
		return 4
	case s.kind == "array":
		return r.firstWidth(s.item)
	}
	for _, field := range s.fields {
		if width := r.firstWidth(field); width > 0 {
			return width
		}
	}
	return s.width()
}

func (s *shape) holdsAppendable() bool {
	return s.appendable || s.item != nil && s.item.holdsAppendable() || slices.ContainsFunc(s.fields, (*shape).holdsAppendable)
}

// growsAtItsEnd reports whether a struct is appendable, and only its last field
// may be so too.
func (s *shape) growsAtItsEnd() bool {
	i := slices.IndexFunc(s.fields, (*shape).holdsAppendable)
	return s.appendable && (i < 0 || i == len(s.fields)-1 && s.fields[i].growsAtItsEnd())
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

type writer struct {
	rules
	random *rand.Rand
	data   []byte
}

func (w *writer) number(width int, v uint64) {
	for !w.isAligned(len(w.data), width) {
		w.data = append(w.data, 0xee)
	}
	w.data = append(w.data, make([]byte, width)...)
	w.put(len(w.data)-width, width, v)
}

func (w *writer) put(at, width int, v uint64) {
	for i := range width {
		w.data[at+i] = byte(v >> (8 * i))
	}
	if w.bigEndian {
		slices.Reverse(w.data[at : at+width])
	}
}

func (w *writer) value(s *shape) { w.valueIn(s, false) }

func (w *writer) valueIn(s *shape, inArray bool) {
	if w.hasLength(s, inArray) {
		w.number(4, 0)
		start := len(w.data)
		defer func() { w.put(start-4, 4, uint64(len(w.data)-start)) }()
	}
	switch s.kind {
	case "struct":
		if s.placeholder {
			w.number(1, 0)
		}
		fields := s.fields
		if w.version2 && s.appendable && len(fields) > 0 && w.random.IntN(8) == 0 {
			// Another version has fewer fields, or more.
			fields = slices.Concat(fields, fields)[:1+w.random.IntN(2*len(fields))]
		}
		for _, field := range fields {
			w.value(field)
		}
	case "array", "sequence":
		n := s.length
		if s.kind == "sequence" {
			n = w.random.IntN(4)
			w.number(4, uint64(n))
		}
		for range n {
			w.valueIn(s.item, s.kind == "array")
		}
	case "string":
		text := "base_link_é_left_wheel"[:w.random.IntN(23)]
		if w.cdr {
			text += "\x00"
		}
		w.number(4, uint64(len(text)))
		w.data = append(w.data, text...)
	case "bool":
		w.number(1, w.random.Uint64N(3))
	default:
		w.number(s.width(), w.random.Uint64())
	}
}

// maxHollowItems is how many items that take no bytes a message may hold.
const maxHollowItems = 1000

type reader struct {
	rules
	data   []byte
	at     int
	hollow int
	failed bool
	// openEnded is set where appendable structs end with the payload.
	openEnded bool
	// estimate is the length that Fast DDS would give what has been read.
	estimate int
}

func referenceDecode(root *shape, fields fieldpath.Selection, payload []byte, isCDR bool) (row string, fits bool) {
	r := newReader(root, payload, isCDR)
	row = r.value(root, fields, false)
	return row, !r.failed && r.allowsTail()
}

func newReader(root *shape, payload []byte, isCDR bool) *reader {
	if !isCDR {
		return &reader{data: payload}
	}
	r := &reader{rules: rulesOf(payload), data: payload[4:]}
	r.openEnded = !r.version2 && root.growsAtItsEnd()
	return r
}

func (r *reader) allowsTail() bool {
	size, tail := len(r.data), string(r.data[r.at:])
	if !r.cdr {
		return tail == ""
	}
	return len(tail) <= 3 || r.openEnded || size == roundUp(r.at, 8) && strings.Trim(tail, "\x00") == "" ||
		!r.version2 && (size == r.estimate || size == roundUp(r.estimate, 4))
}

// lacks reports whether only padding is left for a field.
func (r *reader) lacks(field *shape) bool {
	width := min(r.firstWidth(field), 4)
	return width > 0 && roundUp(r.at, width) >= len(r.data)
}

func (r *reader) bytes(n uint64) []byte {
	if r.failed = r.failed || uint64(r.at)+n > uint64(len(r.data)); r.failed {
		return nil
	}
	r.at += int(n)
	r.estimate += int(n)
	return slices.Clone(r.data[r.at-int(n) : r.at])
}

func (r *reader) number(width int) (v uint64) {
	for !r.isAligned(r.at, width) {
		r.at++
	}
	r.estimate = roundUp(r.estimate, width)
	digits := r.bytes(uint64(width))
	if !r.bigEndian {
		slices.Reverse(digits)
	}
	for _, digit := range digits {
		v = v<<8 | uint64(digit)
	}
	return v
}

func (r *reader) value(s *shape, fields fieldpath.Selection, inArray bool) string {
	if r.hasLength(s, inArray) {
		size := int(r.number(4))
		whole, end := r.data, r.at+size
		if r.failed = r.failed || end > len(whole); r.failed {
			return ""
		}
		r.data = whole[:end]
		defer func() {
			r.failed = r.failed || end-r.at > 3 && !s.appendable
			r.data, r.at = whole, end
		}()
	}
	switch s.kind {
	case "struct":
		return r.structure(s, fields)
	case "array":
		return r.items(s, uint64(s.length), fields)
	case "sequence":
		if s.item.kind == "uint8" {
			return fmt.Sprintf(`"%x"`, r.bytes(r.number(4)))
		}
		return r.items(s, r.number(4), fields)
	case "string":
		text := string(r.bytes(r.number(4)))
		if r.cdr && text != "" {
			r.failed = r.failed || !strings.HasSuffix(text, "\x00")
			text = text[:len(text)-1]
		}
		return strconv.Quote(string([]rune(text)))
	}
	return scalarText(s, r.number(s.width()))
}

func (r *reader) structure(s *shape, fields fieldpath.Selection) string {
	if s.placeholder {
		r.number(1)
	}
	var parts []string
	for i, field := range s.fields {
		name := fmt.Sprint("f", i)
		inner, isSelected := fields.Child(name)
		text := "null"
		if i > 0 && s.appendable && (r.version2 || r.openEnded) && r.lacks(field) {
			r.at = len(r.data)
		} else {
			text = r.value(field, inner, false)
		}
		if isSelected {
			parts = append(parts, strconv.Quote(name)+":"+text)
		}
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func (r *reader) items(s *shape, n uint64, fields fieldpath.Selection) string {
	if width := s.item.width(); width > 0 {
		r.estimate = roundUp(r.estimate, width) // even if there are none
	}
	var parts []string
	for ; n > 0 && !r.failed; n-- {
		before := r.at
		if parts = append(parts, r.value(s.item, fields, s.kind == "array")); r.at == before {
			r.hollow++
			r.failed = r.failed || r.hollow > maxHollowItems
		}
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func scalarText(s *shape, v uint64) string {
	switch unused := 64 - 8*s.width(); {
	case s.kind == "bool":
		return fmt.Sprint(v != 0)
	case s.kind == "float32":
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(v))), 'g', -1, 32)
	case s.kind == "float64":
		return strconv.FormatFloat(math.Float64frombits(v), 'g', -1, 64)
	case strings.HasPrefix(s.kind, "int"):
		return fmt.Sprint(int64(v) << unused >> unused)
	}
	return fmt.Sprint(v)
}
