package parquet

import (
	"context"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A groupReader turns one row group into batches. It goes in steps, each of which
// appends the same rows of every column.
type groupReader struct {
	*plan
	group    *rowGroup
	parallel bool
	out      sdk.Sink

	table   *column.Table
	readers []*leafReader
	// held are the rows in the table.
	held []scan.Range
	// Each of these warnings is given once for a row group.
	warnedOfText, warnedOfTimes bool
}

// A failure is where and why decoding could not go on.
type failure struct {
	row uint64
	// leaf is nil if no single column is at fault.
	leaf   *node
	offset int64
	cause  error
}

func newGroupReader(p *plan, group *rowGroup, parallel bool, out sdk.Sink) *groupReader {
	return &groupReader{plan: p, group: group, parallel: parallel, out: out, table: column.NewTable(p.stored)}
}

func (r *groupReader) run(ctx context.Context, wanted scan.Mask) error {
	defer r.table.Root().Release()
	stopped, err := r.decode(ctx, wanted, 0, math.MaxInt)
	if stopped != nil && isDamage(stopped.cause) && stopped.row < r.group.rows.End {
		// Going over the failed step row by row saves all that precedes the damage,
		// so that what is lost does not depend on the size of a batch.
		stopped, err = r.decode(ctx, wanted, stopped.row, 1)
	}
	if err == nil {
		err = r.flush()
	}
	if err != nil || stopped == nil {
		return err
	}
	if !isDamage(stopped.cause) {
		return inColumn(stopped.leaf, stopped.cause)
	}
	return r.out.Warn(r.describe(stopped))
}

// decode appends the wanted rows, starting at from, in steps of at most stepRows,
// and sends each batch that fills. Its error is one that sending met.
func (r *groupReader) decode(ctx context.Context, wanted scan.Mask, from uint64, stepRows int) (*failure, error) {
	defer r.closeColumns()
	if stopped := r.openColumns(wanted); stopped != nil {
		stopped.row = max(stopped.row, from)
		return stopped, nil
	}
	root := r.table.Root()
	for _, rows := range wanted.Ranges() {
		for rows.Start = max(rows.Start, from); rows.Len() > 0; {
			if err := context.Cause(ctx); err != nil {
				return nil, err
			}
			before := root.Len()
			if stopped := r.step(rows.Start, int(min(rows.Len(), uint64(stepRows)))); stopped != nil {
				root.Truncate(before)
				return stopped, nil
			}
			rows.Start = r.hold(rows.Start, root.Len()-before)
			if r.room() > r.batchSize/8 {
				continue
			}
			if err := r.flush(); err != nil {
				return nil, err
			}
		}
	}
	return r.findSurplus(wanted), nil
}

func (r *groupReader) openColumns(wanted scan.Mask) *failure {
	r.readers = r.readers[:0]
	for i, child := range r.root.children {
		r.readers = appendReaders(r.readers, child, r.table.Root().Child(i), nil)
	}
	for _, reader := range r.readers {
		start, end := r.file.extent(&r.group.Chunks[reader.column])
		pages, err := r.file.newPager(r.group, reader.node, wanted)
		if err != nil {
			return &failure{wanted.Ranges()[0].Start, reader.node, start, err}
		}
		reader.cursor = newCursor(reader.node, pageQueue{pager: pages, parallel: r.parallel}, r.group.rows.Start)
		reader.limits, reader.stored = r.file.limits, end-start
		// The first page is often a dictionary that holds most of the chunk's bytes.
		if r.workers > 1 && reader.stored > largeChunk {
			reader.cursor.pages.prefetch()
		}
	}
	return nil
}

func (r *groupReader) closeColumns() {
	for _, reader := range r.readers {
		if reader.cursor != nil {
			reader.cursor.close()
		}
	}
}

// room returns the bytes that the batch has left.
func (r *groupReader) room() int {
	root := r.table.Root()
	return r.batchSize - max(root.Size(), root.Len()*r.rowSize)
}

// step appends between one and the given number of rows.
func (r *groupReader) step(row uint64, rows int) *failure {
	rows = min(rows, max(r.room()/r.rowSize, 1))
	for _, reader := range r.readers {
		if err := reader.cursor.seek(row); err != nil {
			return reader.failure(row, err)
		}
		rows = reader.measurable(rows)
	}
	room := r.room() + r.batchSize/4
	for rows > 1 && r.sizeOfStep(rows) > room {
		rows /= 2
	}
	for _, reader := range r.readers {
		if err := reader.read(row+uint64(rows), room); err != nil {
			return reader.failure(row, err)
		}
	}
	r.table.Root().Advance(rows)
	if err := checkCounts(r.root, r.table.Root()); err != nil {
		return &failure{row: row, cause: err}
	}
	return nil
}

func (r *groupReader) sizeOfStep(rows int) (size int) {
	for _, reader := range r.readers {
		size += reader.measure(rows)
	}
	return size
}

func (r *leafReader) failure(row uint64, cause error) *failure {
	return &failure{row, r.node, r.cursor.page.offset, cause}
}

// findSurplus looks for rows beyond those that the footer counts.
func (r *groupReader) findSurplus(wanted scan.Mask) *failure {
	if wanted.End() < r.group.rows.End {
		return nil
	}
	for _, reader := range r.readers {
		entries := r.group.Chunks[reader.column].Meta.NumValues
		if reader.cursor.hasMore() || reader.rep == 0 && entries > r.group.NumRows {
			return reader.failure(r.group.rows.End, fmt.Errorf("it has more than the %d rows of its row group", r.group.NumRows))
		}
	}
	return nil
}

// hold records that the table gained n rows, and returns the row after them.
func (r *groupReader) hold(row uint64, n int) uint64 {
	end := row + uint64(n)
	if last := len(r.held) - 1; last >= 0 && r.held[last].End == row {
		r.held[last].End = end
	} else {
		r.held = append(r.held, scan.Range{Start: row, End: end})
	}
	return end
}

func (r *groupReader) flush() error {
	if len(r.held) == 0 {
		return nil
	}
	if err := r.warnOfChanges(); err != nil {
		return err
	}
	values, err := r.restoreBatch(r.table.Finish())
	if err != nil {
		return err
	}
	batch := scan.Batch{Values: values, FirstRow: r.held[0].Start}
	if len(r.held) > 1 {
		numbers := column.NewBuilder(arrow.PrimitiveTypes.Uint64)
		for _, rows := range r.held {
			for row := rows.Start; row < rows.End; row++ {
				column.Append(numbers, row)
			}
		}
		batch.RowNumbers = numbers.Finish().(*array.Uint64)
	}
	r.held = r.held[:0]
	return r.out.Write(batch)
}

func (r *groupReader) warnOfChanges() error {
	if !r.warnedOfText && r.table.Repaired() > 0 {
		r.warnedOfText = true
		if err := r.out.Warn(fault.New(fault.InvalidText, "some strings are not UTF-8; their invalid bytes became U+FFFD")); err != nil {
			return err
		}
	}
	for _, reader := range r.readers {
		if reader.unfit > 0 && !r.warnedOfTimes {
			r.warnedOfTimes = true
			return r.out.Warn(fault.New(fault.InvalidTimestamp,
				"%s has int96 times that do not fit %s, and they became null; --option %s=us reaches further than ns",
				reader.path, reader.arrowType, int96Option).AtField(reader.path))
		}
	}
	return nil
}

func (r *groupReader) describe(s *failure) *fault.Error {
	lost := fmt.Sprintf("rows %d to %d are lost", s.row, r.group.rows.End-1)
	if s.row == r.group.rows.End {
		lost = "the further rows are lost"
	}
	if s.leaf == nil {
		return fault.New(fault.CorruptFile, "%v; %s", s.cause, lost).AtRow(s.row)
	}
	return fault.New(fault.CorruptFile, "a page of column %s is damaged (%v); %s", s.leaf.path, s.cause, lost).
		AtRow(s.row).AtField(s.leaf.path).AtOffset(s.offset)
}

// inColumn names the column in an error that is about it, and not about the source.
func inColumn(n *node, err error) error {
	f := fault.From(err, fault.CorruptFile)
	if f.Kind != fault.LimitExceeded && f.Kind != fault.UnsupportedEncoding && f.Kind != fault.InvalidTimestamp {
		return err
	}
	return fault.New(f.Kind, "column %s: %s", n.path, f.Message).AtField(n.path)
}
