package plot

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
)

// A reducer keeps what a picture can show of one line.
type reducer interface {
	// add takes finite numbers.
	add(t int64, x, y float64)
	// interrupt ends the stroke at the last point that was added.
	interrupt()
	strokes(timeAxis) [][]point
}

// A node is a column, a field of a struct or one position in a list.
type node struct {
	column, name, unit string
	children           []*node
	reducer            reducer // of a number
	present, items     []int   // buffers
}

// absent stands for the position in an array of a row that has no value there.
const absent = -1

// maxMagnitude leaves room for an axis's arithmetic. What is larger counts as infinite.
const maxMagnitude = 1e300

func newNode(field arrow.Field, top, name, parentUnit string) *node {
	unit := cmp.Or(column.AnnotationOf(field).Unit, parentUnit)
	if _, ok := field.Type.(arrow.TemporalWithUnit); ok {
		unit = "s"
	}
	return &node{column: top, name: name, unit: unit}
}

func (n *node) appendLeaves(leaves []*node) []*node {
	if n.reducer != nil {
		return append(leaves, n)
	}
	for _, child := range n.children {
		leaves = child.appendLeaves(leaves)
	}
	return leaves
}

func isNumber(t arrow.DataType) bool {
	id := t.ID()
	return arrow.IsInteger(id) || arrow.IsFloating(id) ||
		slices.Contains([]arrow.Type{arrow.BOOL, arrow.DECIMAL128, arrow.DECIMAL256, arrow.TIMESTAMP, arrow.DURATION}, id)
}

func hasNumber(t arrow.DataType) bool {
	switch t := t.(type) {
	case *arrow.MapType:
		return false
	case *arrow.StructType:
		return slices.ContainsFunc(t.Fields(), func(f arrow.Field) bool { return hasNumber(f.Type) })
	case arrow.ListLikeType:
		return hasNumber(t.Elem())
	}
	return isNumber(t)
}

func (n *node) withoutNulls(values arrow.Array, at []int) []int {
	if values.NullN() == 0 {
		return at
	}
	n.present = append(n.present[:0], at...)
	for row, i := range at {
		if i != absent && values.IsNull(i) {
			n.present[row] = absent
		}
	}
	return n.present
}

// walk adds the numbers beneath n. at has each row's position in values.
func (c *collector) walk(n *node, values arrow.Array, at []int) error {
	if !hasNumber(values.DataType()) {
		return nil
	}
	at = n.withoutNulls(values, at)
	switch values := values.(type) {
	case *array.Struct:
		for i := range values.NumField() {
			if i == len(n.children) {
				field := values.DataType().(*arrow.StructType).Field(i)
				n.children = append(n.children, newNode(field, n.column, n.name+"."+field.Name, n.unit))
			}
			if err := c.walk(n.children[i], values.Field(i), at); err != nil {
				return err
			}
		}
		return nil
	case array.ListLike:
		return c.walkList(n, values, at)
	}
	return c.addLeaf(n, values, at)
}

func (c *collector) walkList(n *node, lists array.ListLike, at []int) error {
	for item := 0; ; item++ {
		n.items = n.items[:0]
		found := false
		for _, i := range at {
			position := absent
			if i != absent {
				if start, end := lists.ValueOffsets(i); int(start)+item < int(end) {
					position, found = int(start)+item, true
				}
			}
			n.items = append(n.items, position)
		}
		if !found {
			return nil
		}
		if item == len(n.children) {
			field := lists.DataType().(arrow.ListLikeType).ElemField()
			n.children = append(n.children, newNode(field, n.column, fmt.Sprintf("%s[%d]", n.name, item), n.unit))
		}
		if err := c.walk(n.children[item], lists.ListValues(), n.items); err != nil {
			return err
		}
	}
}

func (c *collector) addLeaf(n *node, values arrow.Array, at []int) error {
	if n.reducer == nil {
		if c.lines++; c.lines > maxLines {
			return fault.New(fault.InvalidRequest, "%s would be line %d, and a plot can tell %d apart; give --y single fields or items", n.name, c.lines, maxLines)
		}
		if n.reducer = new(signal); c.x != nil {
			n.reducer = new(track)
		}
	}
	c.values = gather(c.values[:0], values, at)
	var x float64
	for row, y := range c.values {
		if at[row] == absent {
			continue
		}
		if c.x != nil {
			x = c.xs[row]
		}
		if math.Abs(x) <= maxMagnitude && math.Abs(y) <= maxMagnitude {
			n.reducer.add(c.times[row], x, y)
		} else {
			c.notFinite++
			n.reducer.interrupt()
		}
	}
	return nil
}

// gather appends the numbers at those positions of an array whose type passes isNumber.
func gather(to []float64, values arrow.Array, at []int) []float64 {
	number := numberAt(values)
	for _, i := range at {
		if i == absent {
			to = append(to, 0)
		} else {
			to = append(to, number(i))
		}
	}
	return to
}

func numberAt(values arrow.Array) func(int) float64 {
	switch a := values.(type) {
	case *array.Float64:
		return a.Value
	case *array.Float32:
		return widen(a.Float32Values())
	case *array.Float16:
		return func(i int) float64 { return float64(a.Value(i).Float32()) }
	case *array.Int8:
		return widen(a.Int8Values())
	case *array.Int16:
		return widen(a.Int16Values())
	case *array.Int32:
		return widen(a.Int32Values())
	case *array.Int64:
		return widen(a.Int64Values())
	case *array.Uint8:
		return widen(a.Uint8Values())
	case *array.Uint16:
		return widen(a.Uint16Values())
	case *array.Uint32:
		return widen(a.Uint32Values())
	case *array.Uint64:
		return widen(a.Uint64Values())
	case *array.Decimal128:
		return func(i int) float64 { return a.Value(i).ToFloat64(a.DataType().(arrow.DecimalType).GetScale()) }
	case *array.Decimal256:
		return func(i int) float64 { return a.Value(i).ToFloat64(a.DataType().(arrow.DecimalType).GetScale()) }
	case *array.Boolean:
		return func(i int) float64 {
			if a.Value(i) {
				return 1
			}
			return 0
		}
	}
	ticks := arrow.GetValues[int64](values.Data(), 1)
	seconds := values.DataType().(arrow.TemporalWithUnit).TimeUnit().Multiplier().Seconds()
	return func(i int) float64 { return float64(ticks[i]) * seconds }
}

func widen[T arrow.IntType | arrow.UintType | float32](values []T) func(int) float64 {
	return func(i int) float64 { return float64(values[i]) }
}
