package core

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/internal/op/retype"
)

// A chunk is rows on their way through the executor: the row numbers, the final
// times, and then a column per top-level field. It holds a reference to each.
type chunk []arrow.Array

const firstValueColumn = 2

func (c chunk) len() int              { return c[0].Len() }
func (c chunk) rowNumbers() []uint64  { return c[0].(*array.Uint64).Uint64Values() }
func (c chunk) times() []int64        { return c[1].(*array.Int64).Int64Values() }
func (c chunk) values() []arrow.Array { return c[firstValueColumn:] }

func (c chunk) release() {
	for _, values := range c {
		values.Release()
	}
}

func (c chunk) slice(from, to int) chunk {
	sliced := make(chunk, len(c))
	for i, values := range c {
		sliced[i] = array.NewSlice(values, int64(from), int64(to))
	}
	return sliced
}

// narrow returns the rows with only some of their fields, or parts of them.
func (c chunk) narrow(have, want []arrow.Field) chunk {
	narrowed := append(make(chunk, 0, firstValueColumn+len(want)), c[:firstValueColumn]...)
	for _, marked := range narrowed {
		marked.Retain()
	}
	// Both lists are in stored order.
	for i, f := range have {
		if next := len(narrowed) - firstValueColumn; next < len(want) && want[next].Name == f.Name {
			narrowed = append(narrowed, retype.As(c.values()[i], want[next].Type))
		}
	}
	return narrowed
}

// A run is the indexes from from up to to.
type run struct{ from, to int }

// runs lists the rows to keep of a chunk, in order.
type runs []run

func (r runs) with(i int) runs {
	if last := len(r) - 1; last >= 0 && r[last].to == i {
		r[last].to++
		return r
	}
	return append(r, run{i, i + 1})
}

// keep consumes c and returns the rows in the runs, or nil if there are none. They
// are copied, so that a few rows do not hold on to a whole batch's memory.
func (c chunk) keep(kept runs) chunk {
	if len(kept) == 1 && kept[0] == (run{0, c.len()}) {
		return c
	}
	defer c.release()
	if len(kept) == 0 {
		return nil
	}
	copied := make(chunk, len(c))
	for i, values := range c {
		b := column.NewBuilder(values.DataType())
		for _, r := range kept {
			b.AppendRange(values, r.from, r.to)
		}
		copied[i] = b.Finish()
	}
	return copied
}
