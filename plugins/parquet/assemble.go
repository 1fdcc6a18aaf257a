package parquet

import (
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// A target is a node with the builder of its array.
type target struct {
	*node
	out *column.Builder
	// open is set while a list may still gain items. Until the rows end, only items
	// counts those of all lists, since an item may be an open list itself.
	open  bool
	items int
}

// A leafReader appends one column's rows to the table. Every leaf below a struct
// or list tells its shape, so the first one builds it and the others only their own.
type leafReader struct {
	target
	// parents are those that this leaf builds, outermost first.
	parents []target
	cursor  *cursor
	limits  scan.Limits
	// stored is the size of the chunk, which bounds that of a row.
	stored int64
	// unfit counts values that became null because their Arrow type cannot hold them.
	unfit int
}

// appendReaders adds a reader for each leaf below n.
func appendReaders(readers []*leafReader, n *node, out *column.Builder, parents []target) []*leafReader {
	if n.kind == leafNode {
		return append(readers, &leafReader{target: target{node: n, out: out}, parents: parents})
	}
	parents = append(parents, target{node: n, out: out})
	for i, child := range n.children {
		if child.hasLeaves {
			readers, parents = appendReaders(readers, child, out.Child(i), parents), nil
		}
	}
	return readers
}

// varies reports whether the column's rows differ in size.
func (r *leafReader) varies() bool { return r.rep > 0 || r.cursor.hasArrays() }

// measurable returns how many of the next rows have a known size: where rows
// differ, those that start in the window.
func (r *leafReader) measurable(rows int) int {
	if c := r.cursor; r.varies() {
		_, rows = c.span(c.row + uint64(rows))
	}
	return rows
}

// measure returns about how many bytes the next rows will take.
func (r *leafReader) measure(rows int) int {
	if !r.varies() {
		return rows * r.width
	}
	entries, _ := r.cursor.span(r.cursor.row + uint64(rows))
	return r.sizeOf(entries)
}

func (r *leafReader) entrySize() int {
	if r.width == 0 {
		return 4
	}
	return r.width
}

// sizeOf returns about how many bytes the window's first entries will take.
func (r *leafReader) sizeOf(entries int) int {
	size := entries * r.entrySize()
	if c := r.cursor; c.hasArrays() {
		size += c.arrays.size(countLevel(c.defs[:entries], r.defined))
	}
	return size
}

// read appends the rows from the cursor up to end. They were measured to take
// about room bytes, but the last may be of any size.
func (r *leafReader) read(end uint64, room int) error {
	c, size := r.cursor, -int64(room)
	for i := range r.parents {
		if list := &r.parents[i]; list.kind != structNode {
			list.items = list.out.Child(0).Len()
		}
	}
	for done := false; !done; {
		if err := c.fill(); err != nil {
			return err
		}
		if c.row > end {
			return errIndexMismatch
		}
		entries, rows := c.span(end)
		size += int64(r.sizeOf(entries))
		if err := checkRowSize(size, r.stored, r.limits); err != nil {
			return err
		}
		if err := r.appendEntries(c.reps[:entries], c.defs[:entries]); err != nil {
			return err
		}
		if c.drop(entries, rows); c.row == end {
			var err error
			if done, err = c.atRowEnd(); err != nil {
				return err
			}
		}
	}
	for i := range r.parents {
		if list := &r.parents[i]; list.open {
			list.out.EndListAt(list.items)
			list.open = false
		}
	}
	return nil
}

func checkRowSize(size, stored int64, limits scan.Limits) error {
	switch {
	case size > math.MaxInt32*3/4:
		return fault.New(fault.LimitExceeded, "a row takes more than 1.5 GiB, the most that --max-record-size can allow")
	case size > limits.RecordBytes:
		return fault.New(fault.LimitExceeded, "a row takes more than %d bytes; raise --max-record-size to read it", limits.RecordBytes)
	case size > limits.Expanded(stored):
		return fault.New(fault.LimitExceeded, "%d stored bytes expand to a row of more than %d; raise --max-expansion to read it",
			stored, limits.Expanded(stored))
	}
	return nil
}

func (r *leafReader) appendEntries(reps, defs []uint8) error {
	values := countLevel(defs, r.defined)
	for i := range r.parents {
		switch parent := &r.parents[i]; {
		case parent.kind != structNode:
			if err := parent.appendLists(reps, defs); err != nil {
				return err
			}
		case values == len(defs) && parent.rep == r.rep:
			parent.out.Advance(values)
		default:
			parent.appendStructs(reps, defs)
		}
	}
	slots := values
	if values < len(defs) {
		slots = len(defs)
		for level := range r.exists {
			slots -= countLevel(defs, level)
		}
	}
	switch {
	case r.isKey && slots > values:
		return errors.New("a map has a null key")
	case r.arrowType.ID() == arrow.NULL:
		r.out.Advance(slots)
		return r.cursor.skipValues(values)
	case r.cursor.hasArrays():
		r.appendArrays(defs, slots, values)
		return nil
	}
	return r.appendFixed(defs, slots, values)
}

func (t *target) appendStructs(reps, defs []uint8) {
	for i, def := range defs {
		if t.starts(reps[i], def) {
			if t.out.Advance(1); def < t.defined {
				t.out.SetNull(t.out.Len() - 1)
			}
		}
	}
}

// appendLists runs before the same entries are appended to the items.
func (t *target) appendLists(reps, defs []uint8) error {
	own, item, items := t.levels, t.levels.items(), t.items
	for i, def := range defs {
		switch rep := reps[i]; {
		case rep > own.rep:
			if !t.open || def < item.exists {
				return errors.New("its levels continue a list that has no items")
			}
			if rep == item.rep {
				items++
			}
			continue
		case t.open:
			t.out.EndListAt(items)
		}
		if t.open = def >= item.exists; t.open {
			items++
		} else if def >= own.exists {
			if t.out.EndListAt(items); def < own.defined {
				t.out.SetNull(t.out.Len() - 1)
			}
		}
	}
	t.items = items
	return nil
}

func (r *leafReader) appendArrays(defs []uint8, slots, values int) {
	arrays, out := &r.cursor.arrays, r.out
	isString := r.arrowType.ID() == arrow.STRING
	if isString && slots == values && values > 0 && arrays.prefixes == nil {
		out.AppendTexts(arrays.takeWhole(values))
		return
	}
	for _, def := range defs {
		switch {
		case def == r.defined && isString:
			out.AppendText(arrays.take())
		case def == r.defined:
			out.AppendBytes(arrays.take())
		case def >= r.exists:
			out.AppendNull()
		}
	}
}

// appendFixed decodes the values side by side, and then moves them apart.
func (r *leafReader) appendFixed(defs []uint8, slots, values int) error {
	first, dst := r.out.Len(), r.out.Extend(slots)
	unfit, err := r.decodeFixed(dst[:values*r.width], values)
	if err != nil || slots == values && len(unfit) == 0 {
		return err
	}
	if r.unfit += len(unfit); r.isKey {
		return fault.New(fault.InvalidTimestamp, "a map's key is a time that does not fit; try --option %s=us", int96Option)
	}
	for _, def := range slices.Backward(defs) {
		if def < r.exists {
			continue
		}
		slots--
		isNull := def < r.defined
		if !isNull {
			values--
			if last := len(unfit) - 1; last >= 0 && unfit[last] == values {
				isNull, unfit = true, unfit[:last]
			}
		}
		if slot := dst[slots*r.width:][:r.width]; isNull {
			clear(slot)
			r.out.SetNull(first + slots)
		} else {
			copy(slot, dst[values*r.width:])
		}
	}
	return nil
}

func (r *leafReader) decodeFixed(dst []byte, n int) (unfit []int, err error) {
	if n == 0 {
		return nil, nil
	}
	if r.convert == nil {
		return nil, r.cursor.fixed(dst)
	}
	src, err := r.cursor.readStored(n)
	if err != nil {
		return nil, err
	}
	return r.convert(dst, src)
}

// checkCounts checks that the leaves below n agree on the number of values, and gives
// as many to the groups that have no leaves.
func checkCounts(n *node, out *column.Builder) error {
	for i, child := range n.children {
		field := out.Child(i)
		if !child.hasLeaves {
			field.Advance(out.Len() - field.Len())
		}
		if n.kind == structNode && field.Len() != out.Len() {
			return errors.New("the columns of " + n.path.String() + " disagree on the length of a list")
		}
		if err := checkCounts(child, field); err != nil {
			return err
		}
	}
	return nil
}
