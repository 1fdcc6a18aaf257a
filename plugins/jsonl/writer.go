package jsonl

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/json"
)

// A writer turns one topic's lines of a block into batches.
type writer struct {
	file    *file
	req     *sdk.Request
	program codec.Program
	values  *column.Table
	// exactClock is nil unless the clock is a float, which may have lost digits.
	exactClock *column.Builder
	// step is how many lines are decoded at a time.
	step int

	out   sdk.Sink
	block block
	// firstRow is the number of the first row in values, and nextRow that of the next line.
	firstRow, nextRow uint64
	// wanted spans the rows of the request.
	wanted   scan.Range
	waiting  []line
	payloads [][]byte
}

func newWriter(f *file, t *topic, req *sdk.Request, program codec.Program) *writer {
	w := &writer{
		file: f, req: req, program: program, values: column.NewTable(program.Schema()),
		step:   min(256, 1+req.BatchSize()/(32*(1+t.cells))),
		wanted: scan.Range{Start: req.Rows.Ranges()[0].Start, End: req.Rows.End()},
	}
	if hasFloatClock(t.Schema, req.Clock) {
		w.exactClock = column.NewBuilder(exactClockType)
	}
	return w
}

func (w *writer) start(out sdk.Sink, b block, row uint64) {
	w.out, w.block, w.firstRow, w.nextRow = out, b, max(row, w.wanted.Start), row
}

func (w *writer) add(l line) error {
	if w.nextRow++; w.nextRow <= w.wanted.Start || w.nextRow > w.wanted.End {
		return nil
	}
	w.waiting, w.payloads = append(w.waiting, l), append(w.payloads, l.text)
	if len(w.waiting) < w.step {
		return nil
	}
	if err := w.decode(); err != nil || w.values.Root().Size() < w.req.BatchSize() {
		return err
	}
	return w.send()
}

func (w *writer) finish() error {
	if err := w.decode(); err != nil {
		return err
	}
	return w.send()
}

func (w *writer) decode() error {
	n, cause := w.program.Decode(w.values, w.payloads)
	if w.exactClock != nil {
		for _, text := range w.payloads[:n] {
			appendExact(w.exactClock, json.Member(text, w.req.Clock.Field[0], w.file.limits))
		}
	}
	if cause != nil {
		if err := w.send(); err != nil {
			return err
		}
		return w.explain(w.waiting[n], cause)
	}
	w.waiting, w.payloads = w.waiting[:0], w.payloads[:0]
	return nil
}

func (w *writer) explain(l line, cause error) error {
	remedy := ""
	if errors.Is(cause, fault.InvalidRequest) {
		if remedy = "; --option types=NAME:TYPE sets a type, and utf8 holds any value"; w.file.growing {
			remedy += ". A stream keeps its columns, so that takes a new checkpoint"
		}
	}
	return fault.From(fmt.Errorf("line %d: %w%s", w.block.Line+l.number, cause, remedy), fault.CorruptFile).
		AtRow(w.firstRow).AtOffset(w.block.Offset + l.offset)
}

func (w *writer) send() error {
	if w.values.Root().Len() == 0 {
		return nil
	}
	if w.values.Repaired() > 0 {
		if err := w.out.Warn(fault.New(fault.InvalidText, "some strings are not UTF-8, and their invalid bytes became U+FFFD; save the file as UTF-8")); err != nil {
			return err
		}
	}
	if unread := w.values.Warning(); unread != nil {
		if err := w.out.Warn(fault.New(fault.UnreadFields, "%v, since a stream keeps the columns that it began with; a new checkpoint has them", unread)); err != nil {
			return err
		}
	}
	batch := scan.Batch{Values: w.values.Finish(), FirstRow: w.firstRow}
	if w.exactClock != nil {
		batch.ExactClock = w.exactClock.Finish().(*array.Decimal128)
	}
	w.firstRow += uint64(batch.Len())
	return w.out.Write(batch)
}
