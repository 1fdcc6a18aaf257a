package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A Table builds record batches of one schema, one after another.
type Table struct {
	schema  *arrow.Schema
	root    *Builder
	warning error
}

// NewTable returns an empty table. The schema's types are those of [NewBuilder].
func NewTable(schema *arrow.Schema) *Table {
	return &Table{schema: schema, root: NewBuilder(arrow.StructOf(schema.Fields()...))}
}

// Root returns the rows as one struct: its children are the columns, its Advance
// ends rows, and its Len, Size, Truncate and Release apply to the whole table.
func (t *Table) Root() *Builder { return t.root }

// Repaired returns how many strings [Builder.AppendText] has changed since the
// last batch.
func (t *Table) Repaired() int { return t.root.countRepaired() }

func (b *Builder) countRepaired() int {
	n := b.repaired
	for _, child := range b.children {
		n += child.countRepaired()
	}
	return n
}

// Warn notes what the user should know of the rows so far, such as that a part of
// one has no column. A batch keeps only its first warning.
func (t *Table) Warn(warning error) {
	if t.warning == nil {
		t.warning = warning
	}
}

// Warning returns what [Table.Warn] has noted since the last batch, or nil.
func (t *Table) Warning() error { return t.warning }

// Finish returns the rows as a batch, which the caller releases, and leaves the
// table empty.
func (t *Table) Finish() arrow.RecordBatch {
	columns := make([]arrow.Array, len(t.root.children))
	for i, child := range t.root.children {
		columns[i] = child.Finish()
	}
	batch := array.NewRecordBatch(t.schema, columns, int64(t.root.length))
	for _, c := range columns {
		c.Release()
	}
	t.root.reset()
	t.warning = nil
	return batch
}

// BatchSize returns the bytes of the buffers that a batch refers to.
func BatchSize(batch arrow.RecordBatch) int64 {
	var size int64
	for _, c := range batch.Columns() {
		size += dataSize(c.Data())
	}
	return size
}

func dataSize(data arrow.ArrayData) int64 {
	var size int64
	for _, buffer := range data.Buffers() {
		if buffer != nil {
			size += int64(buffer.Len())
		}
	}
	for _, child := range data.Children() {
		size += dataSize(child)
	}
	return size
}
