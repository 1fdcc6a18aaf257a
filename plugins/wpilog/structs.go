package wpilog

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
)

// A declaration is one member in a struct's schema, such as "enum {a=1} int8 mode:2".
type declaration struct {
	typeName, name string
	enum           map[string]string // names by their number in decimal; nil if it is none
	length, bits   int               // zero unless it is an array or a bit-field
}

var (
	declarationSyntax = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(
			`^(?:(?:enum)?\s*(\{[^{}]*\}))?\s*([^\s{}\[\]:]+)\s+([^\s{}\[\]:]+)\s*(?:\[\s*0*([1-9]\d{0,8})\s*\]|:\s*0*([1-9]\d?))?$`)
	})
	enumValueSyntax = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*([^\s=]+)\s*=\s*(-?)0*(\d+)\s*$`) })
)

func parseDeclaration(text string) (declaration, error) {
	parts := declarationSyntax().FindStringSubmatch(text)
	if parts == nil {
		return declaration{}, errors.New("it is not a declaration")
	}
	d := declaration{typeName: parts[2], name: parts[3]}
	d.length, _ = strconv.Atoi(parts[4]) // Zero where there is none.
	d.bits, _ = strconv.Atoi(parts[5])
	if parts[1] == "" {
		return d, nil
	}
	d.enum = map[string]string{}
	// In reverse, so that the first name of a number counts.
	for _, item := range slices.Backward(strings.Split(strings.Trim(parts[1], "{}"), ",")) {
		if named := enumValueSyntax().FindStringSubmatch(item); named != nil {
			d.enum[named[2]+named[3]] = named[1]
		} else if strings.TrimSpace(item) != "" {
			return d, errors.New("an enum value is not NAME=NUMBER")
		}
	}
	return d, nil
}

// structOf lays out the struct of that name, which lies within the given ones.
func (s *schemas) structOf(name string, within []string) (*value, error) {
	if known := s.structs[name]; known != nil {
		return known, nil
	}
	if slices.Contains(within, name) {
		return nil, unreadable("the struct %s contains itself", name)
	}
	if len(within) >= s.limits.Nesting {
		return nil, fault.New(fault.LimitExceeded, "structs nest more than %d deep; raise --max-nesting", s.limits.Nesting)
	}
	definition, err := s.definition("struct:" + name)
	if err != nil {
		return nil, err
	}
	l := layout{names: map[string]bool{}}
	for text := range strings.SplitSeq(strings.ToValidUTF8(definition, "\uFFFD"), ";") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		if err := s.addMember(&l, text, append(within, name)); err != nil {
			if _, hasKind := errors.AsType[*fault.Error](err); !hasKind {
				err = unreadable("%q in the struct %s: %v", text, name, err)
			}
			return nil, err
		}
		if l.columns > s.limits.Columns {
			return nil, fault.New(fault.LimitExceeded, "the struct %s has more than %d fields; raise --max-columns", name, s.limits.Columns)
		}
	}
	s.structs[name] = l.finish()
	return s.structs[name], nil
}

func (s *schemas) addMember(l *layout, text string, within []string) error {
	d, err := parseDeclaration(text)
	if err != nil {
		return err
	}
	v := primitive(d.typeName)
	if v == nil {
		if v, err = s.structOf(d.typeName, within); err != nil {
			return err
		}
	}
	switch isInteger := arrow.IsInteger(v.arrow.ID()); {
	case d.enum != nil && !isInteger:
		return errors.New("only an integer can be an enum")
	case d.bits > 0 && !isInteger && (d.typeName != "bool" || d.bits > 1) || d.bits > 8*v.size:
		return fmt.Errorf("%s has no bit-field of that width", d.typeName)
	case d.bits > 0:
		offset, shift := l.placeBits(v, d.bits)
		return l.add(d.name, offset, integer(v, l.unitSize, shift, d.bits, d.enum))
	case len(d.enum) > 0:
		v = integer(v, v.size, 0, 8*v.size, d.enum)
	}
	if d.typeName == "char" {
		v = characters(max(d.length, 1))
	} else if d.length > 0 {
		if v.size == 0 || v.weight > maxWeight/d.length {
			return errors.New("the array is too large, or its items have no bytes")
		}
		v = arrayOf(v, d.length)
	}
	return l.add(d.name, l.place(v.size), v)
}

// A layout places the members of a struct, which has no padding.
type layout struct {
	value
	fields  []arrow.Field
	members []member
	names   map[string]bool
	// The last unitSize bytes hold bit-fields, and unitBits of them are taken.
	unitSize, unitBits int
}

type member struct {
	offset int
	*value
}

func (l *layout) place(size int) (offset int) {
	l.size, l.unitSize, l.unitBits = l.size+size, 0, 0
	return l.size - size
}

// placeBits packs a bit-field with those before it, if they are as wide and leave
// room. A bool goes with those of any width.
func (l *layout) placeBits(v *value, bits int) (offset, shift int) {
	if v.size != l.unitSize && v.arrow.ID() != arrow.BOOL || l.unitBits+bits > 8*l.unitSize {
		l.place(v.size)
		l.unitSize = v.size
	}
	l.unitBits += bits
	return l.size - l.unitSize, l.unitBits - bits
}

func (l *layout) add(name string, offset int, v *value) error {
	if l.names[name] {
		return errors.New("an earlier member has that name")
	}
	if v.weight > maxWeight-l.weight {
		return errors.New("the struct is too large")
	}
	l.names[name], l.columns, l.weight = true, l.columns+1+v.columns, l.weight+v.weight
	l.fields = append(l.fields, arrow.Field{Name: name, Type: v.arrow, Nullable: true})
	l.members = append(l.members, member{offset, v})
	return nil
}

func (l *layout) finish() *value {
	l.arrow = arrow.StructOf(l.fields...)
	l.append = func(dst *column.Builder, data []byte) {
		for i, m := range l.members {
			m.append(dst.Child(i), data[m.offset:m.offset+m.size])
		}
		dst.Advance(1)
	}
	return &l.value
}
