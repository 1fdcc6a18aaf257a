package cstruct

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/column"
)

// maxSize bounds a type, and so the tables of a program.
const maxSize = 16 << 20

type kind uint8

const (
	signedKind kind = iota + 1
	unsignedKind
	floatKind
	boolKind
	textKind
	arrayKind
	structKind
)

// A ctype is a C type with its layout, or the reason why it has none.
type ctype struct {
	err         error
	kind        kind
	size, align int
	// isChar marks plain char, isStandard a type of stdint.h, and isForward a tag that has no body yet.
	isChar, isStandard, isForward bool
	// These matter to C++: whether a struct is more than plain data, has the attribute packed,
	// and ends in padding.
	isClass, isPacked, isPadded bool
	// A struct that isEmpty can only be a base class. path is that of the names within a struct.
	isEmpty bool
	path    string

	constants []column.Constant // of an enum
	item      *ctype            // of an array
	fields    []field           // of a struct
	// depth and columns count the levels and the fields within.
	depth, columns int
}

// A field is a member that holds a value, in its place.
type field struct {
	*ctype
	name   string
	offset int
	// A bit-field has a width, and starts after shift bits of its first byte.
	bits, shift int
}

// A member is a field as declared. Its bits are -1 unless it is a bit-field.
type member struct {
	at         token
	name       string
	ctype      *ctype
	attributes attributes
	bits       int
	isBase     bool
}

func (t *ctype) isInteger() bool { return t.kind == signedKind || t.kind == unsignedKind }

func integer(k kind, size int) *ctype { return &ctype{kind: k, size: size, align: size} }

func standardTypes() map[string]*ctype {
	types := map[string]*ctype{"_Bool": integer(boolKind, 1)}
	for _, size := range []int{1, 2, 4, 8} {
		types[fmt.Sprintf("int%d_t", 8*size)] = integer(signedKind, size)
		types[fmt.Sprintf("uint%d_t", 8*size)] = integer(unsignedKind, size)
	}
	for _, t := range types {
		t.isStandard = true
	}
	return types
}

func machineType(at token, name string) *ctype {
	return &ctype{err: at.errorf("the size of %s differs between machines; use a type of fixed size, such as int32_t or int64_t", name)}
}

func basicType(at token, words []string) *ctype {
	k := signedKind
	if slices.Contains(words, "unsigned") {
		k = unsignedKind
	}
	name := strings.Join(words, " ")
	sizeWords := slices.DeleteFunc(words, func(w string) bool { return w == "signed" || w == "unsigned" || w == "int" })
	switch strings.Join(sizeWords, " ") {
	case "char":
		return &ctype{kind: k, size: 1, align: 1, isChar: name == "char"}
	case "short":
		return integer(k, 2)
	case "":
		return integer(k, 4)
	case "long long":
		return integer(k, 8)
	case "float":
		return integer(floatKind, 4)
	case "double":
		return integer(floatKind, 8)
	case "long", "long double":
		return machineType(at, name)
	}
	return &ctype{err: at.errorf("the type %s is not supported", name)}
}

func arrayOf(at token, item *ctype, count int64) *ctype {
	switch {
	case item.err != nil:
		return &ctype{err: item.err}
	case count < 0 || count > maxSize || count*int64(item.size) > maxSize:
		return &ctype{err: at.errorf("an array of %d items is not between 0 and %d bytes", count, maxSize)}
	case item.isChar:
		return &ctype{kind: textKind, size: int(count), align: item.align}
	}
	return &ctype{
		kind: arrayKind, size: int(count) * item.size, align: item.align, item: item, isClass: item.isClass, isPacked: item.isPacked,
		constants: item.constants, depth: item.depth + 1, columns: item.columns,
	}
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// structOf lays the members out as gcc does for the System V ABI of x86-64.
func structOf(at token, body aggregate, a attributes, pack int) *ctype {
	t := &ctype{kind: structKind, align: max(1, a.aligned), isClass: body.isClass, isPacked: a.packed, path: body.path}
	end := 0 // in bits
	for _, m := range body.members {
		if err := cmp.Or(m.check(), m.checkClass(a.packed)); err != nil {
			return &ctype{err: err}
		}
		start, align := m.place(end, a.packed || m.attributes.packed, pack)
		if end = start + m.bits; m.bits < 0 {
			end = start + 8*m.ctype.size
		}
		if end > 8*maxSize {
			return &ctype{err: at.errorf("the struct is larger than %d bytes", maxSize)}
		}
		t.align, t.isClass = max(t.align, align), t.isClass || m.ctype.isClass
		t.add(m, start)
	}
	names := map[string]bool{}
	for _, f := range t.fields {
		if names[f.name] {
			return &ctype{err: at.errorf("the struct has two fields named %s", f.name)}
		}
		names[f.name] = true
		// The count stops short of overflow, which structs that double each other would reach.
		t.depth, t.columns = max(t.depth, f.depth+1), min(t.columns+f.columns+1, 1<<29)
	}
	if len(t.fields) == 0 {
		return &ctype{err: at.errorf("the struct has no fields"), isEmpty: len(body.members) == 0 && t.align == 1, path: body.path}
	}
	t.size = roundUp(end, 8*t.align) / 8
	t.isPadded = end < 8*t.size
	return t
}

func (m member) check() error {
	switch t := m.ctype; {
	case t.err != nil || m.attributes.err != nil:
		return cmp.Or(t.err, m.attributes.err)
	case m.bits >= 0 && (!t.isInteger() && t.kind != boolKind || m.bits > 8*t.size || m.bits == 0 && m.name != ""):
		return m.at.errorf("the type of the bit-field %s cannot have %d bits", m.name, m.bits)
	case m.bits < 0 && m.name == "" && t.kind != structKind:
		return m.at.errorf("a field has no name")
	}
	return nil
}

// place returns the bit at which the member starts, and the alignment that it asks of its struct.
func (m member) place(end int, packed bool, pack int) (start, align int) {
	natural, asked, limit := m.ctype.align, m.attributes.aligned, cmp.Or(pack, maxSize)
	if m.bits == 0 {
		return roundUp(end, 8*max(natural, asked)), 1
	}
	// For a bit-field, #pragma pack overrules the attribute.
	if align = natural; packed && (m.bits < 0 || pack == 0) {
		align = 1
	}
	if align = min(max(align, asked), limit); m.bits < 0 {
		return roundUp(end, 8*align), align
	}
	if start = end; asked > 0 {
		start = roundUp(end, 8*min(asked, limit))
	}
	if !packed && pack == 0 && start%(8*natural)+m.bits > 8*m.ctype.size {
		start = roundUp(start, 8*natural)
	}
	if m.name == "" {
		align = 1
	}
	return start, align
}

// add gives the struct the fields of a member. Padding and an array of no length have none.
func (t *ctype) add(m member, start int) {
	switch {
	case m.name == "":
		for _, f := range m.ctype.fields {
			f.offset += start / 8
			t.fields = append(t.fields, f)
		}
	case m.ctype.size > 0:
		t.fields = append(t.fields, field{m.ctype, m.name, start / 8, max(m.bits, 0), start % 8})
	}
}
