package record

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
)

// A slot is where a row keeps one value: a byte that says whether it is set, and then
// its bits, its selected fields, its array's items, or the extent of its contents.
type slot struct {
	class              class
	nullable, selected bool
	// offset is from the start of the struct's slot. width is that of the bits or the extent.
	offset, size, width int
	length              int // of an array
	min                 int64
	max                 uint64
	children            []slot

	path  fieldpath.Path
	arrow arrow.DataType
}

const isSet = 1

// maxSlotBytes bounds what a row takes before any list has items.
const maxSlotBytes = 16 << 20

func (s *slot) isInteger() bool { return s.class == signedClass || s.class == unsignedClass }

func (s *slot) name() string {
	if len(s.path) == 0 {
		return "the row"
	}
	return "the column " + s.path.String()
}

func (s *slot) typeName() string {
	if s.class == structClass {
		return fmt.Sprintf("a struct of %d fields", len(s.children))
	}
	return s.arrow.String()
}

// A declaration checks a topic's columns, and gives each a slot.
type declaration struct {
	limits  scan.Limits
	columns int
}

func (d *declaration) slotOf(t Type, path fieldpath.Path, depth int) (s slot, err error) {
	s = slot{class: t.class, nullable: t.nullable, length: t.length, path: path, arrow: t.arrow, width: 8}
	switch {
	case t.class == noClass:
		return s, fault.New(fault.UnsupportedEncoding, "the decoder gives %s no type", s.name())
	case t.class == arrayClass && (t.length < 1 || t.length > maxSlotBytes):
		return s, fault.New(fault.UnsupportedEncoding, "the decoder makes %s an array of %d items", s.name(), t.length)
	case t.arrow == nil && depth > d.limits.Nesting:
		return s, fault.New(fault.LimitExceeded, "%s nests more than %d deep; --max-nesting raises the limit", s.name(), d.limits.Nesting)
	case t.class == structClass:
		return s, d.addFields(&s, t.fields, depth)
	case t.arrow == nil:
		return s, d.addItem(&s, t.fields[0].Type, depth)
	}
	if fixed, ok := t.arrow.(arrow.FixedWidthDataType); ok {
		s.width = (fixed.BitWidth() + 7) / 8
	}
	if s.max = math.MaxUint64 >> (64 - 8*s.width); t.class == signedClass {
		s.max /= 2
		s.min = -int64(s.max) - 1
	}
	return s, nil
}

func (d *declaration) addItem(s *slot, t Type, depth int) error {
	item, err := d.slotOf(t, s.path, depth+1)
	if err != nil {
		return err
	}
	if s.children, s.arrow = []slot{item}, arrow.ListOf(item.arrow); s.class == arrayClass {
		s.arrow = arrow.FixedSizeListOf(int32(s.length), item.arrow)
	}
	return nil
}

func (d *declaration) addFields(s *slot, columns []Column, depth int) error {
	if d.columns += len(columns); d.columns > d.limits.Columns {
		return fault.New(fault.LimitExceeded, "it has more than %d fields; --max-columns raises the limit", d.limits.Columns)
	}
	fields, seen := make([]arrow.Field, len(columns)), make(map[string]bool, len(columns))
	for i, c := range columns {
		name := strings.Clone(strings.ToValidUTF8(c.Name, "\uFFFD"))
		if name == "" {
			return fault.New(fault.UnsupportedEncoding, "the decoder gives field %d of %s no name", i, s.name())
		} else if seen[name] {
			return fault.New(fault.UnsupportedEncoding, "the decoder declares two columns named %s", s.path.Child(name))
		}
		child, err := d.slotOf(c.Type, s.path.Child(name), depth+1)
		if err != nil {
			return err
		}
		s.children, seen[name] = append(s.children, child), true
		fields[i] = column.Annotate(arrow.Field{Name: name, Type: child.arrow, Nullable: true},
			column.Annotation{Unit: c.Unit, Description: c.Description, Constants: c.Constants})
	}
	s.arrow = arrow.StructOf(fields...)
	return nil
}

// place returns a copy of s that has room for the selected fields alone. Its size stops
// growing beyond maxSlotBytes.
func (s slot) place(fields fieldpath.Selection) slot {
	s.children, s.selected, s.size = slices.Clone(s.children), true, 1+s.width
	switch s.class {
	case structClass:
		s.size = 1
		for i, child := range s.children {
			if inside, selected := fields.Child(child.path[len(child.path)-1]); selected {
				s.children[i] = child.place(inside)
				s.children[i].offset, s.size = s.size, min(s.size+s.children[i].size, maxSlotBytes+1)
			}
		}
	case listClass, arrayClass:
		s.children[0] = s.children[0].place(fields)
		if size := s.children[0].size; s.class == arrayClass || size > maxSlotBytes {
			s.size = int(min(1+int64(max(s.length, 1))*int64(size), maxSlotBytes+1))
		}
	}
	return s
}

// A columnsType is the codec whose payloads are rows of slots. It lets run-time columns
// share all else with encoded messages.
type columnsType struct {
	root   slot
	hash   uint64
	schema *arrow.Schema
}

func newColumnsType(row Type, limits scan.Limits) (*columnsType, error) {
	d := declaration{limits: limits}
	root, err := d.slotOf(row, nil, 0)
	if err != nil {
		return nil, err
	}
	if root.place(fieldpath.Selection{}).size > maxSlotBytes {
		return nil, fault.New(fault.UnsupportedEncoding, "its arrays take more than %d bytes a row; the decoder should declare lists", maxSlotBytes)
	}
	return &columnsType{root, row.hash, arrow.NewSchema(root.arrow.(*arrow.StructType).Fields(), nil)}, nil
}

func (t *columnsType) slots(fields fieldpath.Selection) *slot { return new(t.root.place(fields)) }

func (t *columnsType) Schema() *arrow.Schema { return t.schema }

func (t *columnsType) Compile(fields fieldpath.Selection) codec.Program {
	root := t.slots(fields)
	root.dropUnselected()
	return &columnsProgram{root, t.hash, arrow.NewSchema(fields.Apply(t.schema.Fields()), nil)}
}

// dropUnselected leaves a child for each of the builder's.
func (s *slot) dropUnselected() {
	s.children = slices.DeleteFunc(s.children, func(child slot) bool { return !child.selected })
	for i := range s.children {
		s.children[i].dropUnselected()
	}
}

type columnsProgram struct {
	root   *slot
	hash   uint64
	schema *arrow.Schema
}

func (p *columnsProgram) Schema() *arrow.Schema { return p.schema }

func (p *columnsProgram) Decode(dst *column.Table, rows [][]byte) (int, error) {
	root, size := dst.Root(), int64(dst.Root().Size())
	for i, row := range rows {
		if row[0] == failedRow {
			kind, message, _ := strings.Cut(string(row[1:]), " ")
			return i, fault.New(fault.Kind(kind), "%s", message)
		}
		if binary.LittleEndian.Uint64(row[1:]) != p.hash {
			return i, fault.New(fault.PluginProtocol, changedColumns)
		}
		if missing := p.root.appendTo(root, row, rowHeaderSize); missing != nil {
			root.Truncate(root.Len())
			return i, fault.New(fault.PluginProtocol, "the decoder leaves a value of %s unset, and does not declare it nullable", missing.name())
		}
		// Repairing text triples it at most, so most rows need not be measured.
		if size += 3 * int64(len(row)); size >= math.MaxInt32 && root.Size() >= math.MaxInt32 {
			root.Truncate(root.Len() - 1)
			return i, fault.New(fault.LimitExceeded, "one batch would hold 2 GiB; leave out the largest field with --exclude")
		}
	}
	return len(rows), nil
}

// appendTo appends the value at that offset. It returns the slot, if any, that had to be set and is not.
func (s *slot) appendTo(dst *column.Builder, row []byte, at int) (missing *slot) {
	switch {
	case row[at] == isSet:
	case s.nullable:
		dst.AppendNull()
		return nil
	case s.class != structClass && s.class != arrayClass: // Those are as good as their parts.
		return s
	}
	switch s.class {
	case structClass:
		for i := range s.children {
			if missing = s.children[i].appendTo(dst.Child(i), row, at+s.children[i].offset); missing != nil {
				return missing
			}
		}
		dst.Advance(1)
	case arrayClass:
		missing = s.children[0].appendAll(dst.Child(0), row, at+1, s.length)
		dst.Advance(1)
	case listClass:
		start, n := extentAt(row, at)
		missing = s.children[0].appendAll(dst.Child(0), row, start, n)
		dst.EndList()
	case textClass:
		start, n := extentAt(row, at)
		dst.AppendText(row[start : start+n])
	case bytesClass:
		start, n := extentAt(row, at)
		dst.AppendBytes(row[start : start+n])
	default:
		copy(dst.Extend(1), row[at+1:])
	}
	return missing
}

func (s *slot) appendAll(dst *column.Builder, row []byte, at, n int) (missing *slot) {
	for i := 0; i < n && missing == nil; i++ {
		missing = s.appendTo(dst, row, at+i*s.size)
	}
	return missing
}
