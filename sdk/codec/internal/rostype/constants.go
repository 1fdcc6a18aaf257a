package rostype

import (
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
)

// A Constant is one that a message declares.
type Constant struct {
	column.Constant
	Type arrow.DataType
}

// ParseConstant reads a value as a .msg file writes it. It is false if that is no value of
// the type, which costs the message nothing but that constant.
func ParseConstant(name string, t *Type, text string) (Constant, bool) {
	var value any
	var err error
	switch id := t.Arrow.ID(); {
	case id == arrow.STRING:
		value = text
	case id == arrow.BOOL:
		value, err = strconv.ParseBool(strings.ToLower(text))
	case arrow.IsFloating(id):
		value, err = strconv.ParseFloat(text, 64)
	case arrow.IsInteger(id):
		value, err = parseInteger(text)
	}
	return Constant{column.Constant{Name: name, Value: value}, t.Arrow}, value != nil && err == nil
}

// parseInteger tries decimal first, as ROS does: 010 is ten.
func parseInteger(text string) (value any, err error) {
	for _, base := range []int{10, 0} {
		if value, err = strconv.ParseInt(text, base, 64); err == nil {
			break
		}
		if value, err = strconv.ParseUint(text, base, 64); err == nil {
			break
		}
	}
	return value, err
}

// maxSharedBytes bounds what a message spends on copies of the constants of one type.
const maxSharedBytes = 16 << 10

// Share gives a message's constants to its fields, since a definition does not say which
// they are for. STATUS_FIX goes to a field named status. Any other goes to the remaining
// fields of its type, or else to those that can be compared with it.
func Share(fields []Field, constants []Constant) {
	if len(constants) == 0 {
		return
	}
	byName := make(map[string]int, len(fields))
	for i, f := range fields {
		byName[strings.ToUpper(f.Name)] = i
	}
	var types []arrow.Type
	byType, named := map[arrow.Type][]column.Constant{}, make([]bool, len(fields))
	for _, c := range constants {
		id := c.Type.ID()
		if i, ok := namesake(byName, c.Name); ok && areComparable(fields[i].Type.item().Arrow.ID(), id) {
			fields[i].Constants, named[i] = append(fields[i].Constants, c.Constant), true
			continue
		}
		if byType[id] == nil {
			types = append(types, id)
		}
		byType[id] = append(byType[id], c.Constant)
	}
	for _, id := range types {
		size := 0
		for _, c := range byType[id] {
			text, _ := c.Value.(string)
			size += len(c.Name) + len(text) + len(`"":000,`)
		}
		takers := takersOf(id, fields, named)
		for _, i := range takers[:min(len(takers), max(1, maxSharedBytes/size))] {
			fields[i].Constants = slices.Concat(fields[i].Constants, byType[id])
		}
	}
}

// namesake finds the field with the longest name that begins a constant's.
func namesake(byName map[string]int, name string) (int, bool) {
	const longestPrefix = 256
	name = name[:min(len(name), longestPrefix)]
	for end := strings.LastIndexByte(name, '_'); end > 0; end = strings.LastIndexByte(name[:end], '_') {
		if i, ok := byName[name[:end]]; ok {
			return i, true
		}
	}
	return 0, false
}

// takersOf returns the fields that best suit constants of a type.
func takersOf(id arrow.Type, fields []Field, named []bool) []int {
	var same, alike, taken []int
	for i, f := range fields {
		switch item := f.Type.item(); {
		case !areComparable(item.Arrow.ID(), id):
		case named[i] || item.Enumerated || f.Type.IsBinary():
			taken = append(taken, i)
		case item.Arrow.ID() == id:
			same = append(same, i)
		default:
			alike = append(alike, i)
		}
	}
	switch {
	case same != nil:
		return same
	case alike != nil:
		return alike
	}
	return taken[:min(len(taken), 1)]
}

func areComparable(a, b arrow.Type) bool {
	isNumber := func(id arrow.Type) bool { return arrow.IsInteger(id) || arrow.IsFloating(id) }
	return a == b || isNumber(a) && isNumber(b)
}

// item returns the type within any arrays and sequences.
func (t *Type) item() *Type {
	for t.Elem != nil {
		t = t.Elem
	}
	return t
}

// column returns the field as Arrow has it. The members of an enum are its constants.
func (f Field) column() arrow.Field {
	c := arrow.Field{Name: f.Name, Type: f.Type.Arrow, Nullable: true, Metadata: f.Type.item().Members}
	if f.Constants == nil {
		return c
	}
	return column.Annotate(c, column.Annotation{Constants: slices.Concat(column.AnnotationOf(c).Constants, f.Constants)})
}
