package spool

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/wire"
)

// A store keeps batches in memory up to a limit, and the rest in a temporary file.
type store struct {
	spill core.SpillStore
	limit int64

	mu   sync.Mutex
	used int64
	// file holds onDisk batches in size bytes, and is closed when the last is dropped.
	file   core.SpillFile
	size   int64
	onDisk int
}

// An entry is a warning, or else a batch in a store.
type entry struct {
	warning *fault.Error
	rows    scan.Range
	// batch has no Values if it is in file, at offset.
	batch        scan.Batch
	file         core.SpillFile
	offset, size int64
}

func sizeOf(b scan.Batch) int64 {
	const timesAndRowNumber = 24
	return column.BatchSize(b.Values) + timesAndRowNumber*int64(b.Len())
}

func (s *store) hasRoom(b scan.Batch) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.used+sizeOf(b) <= s.limit
}

// put takes over a batch that has rows. If pin is set, it stays in memory whatever the limit.
func (s *store) put(ctx context.Context, b scan.Batch, pin bool) (e entry, err error) {
	e = entry{rows: scan.Range{Start: b.RowNumbers.Value(0), End: b.RowNumbers.Value(b.Len()-1) + 1}, size: sizeOf(b)}
	s.mu.Lock()
	defer s.mu.Unlock()
	if pin || s.used+e.size <= s.limit {
		e.batch, s.used = b, s.used+e.size
		return e, nil
	}
	defer b.Release()
	var encoded bytes.Buffer
	if err := wire.NewBatchWriter(&encoded, 0).Write(b, 0); err != nil {
		return e, err
	}
	if s.file == nil {
		if s.file, err = s.spill.NewSpillFile(ctx); err != nil {
			return e, err
		}
	}
	e.file, e.offset = s.file, s.size
	e.size, err = encoded.WriteTo(s.file)
	if s.size += e.size; err == nil {
		s.onDisk++
	}
	return e, err
}

// drop frees an entry.
func (s *store) drop(e entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.file == nil {
		s.used -= e.size
		e.batch.Release()
	} else if s.onDisk--; s.onDisk == 0 {
		s.close()
	}
}

func (s *store) close() {
	if s.file != nil {
		_ = s.file.Close() // What it holds is no longer wanted.
		s.file, s.size = nil, 0
	}
}

// sendTo gives out the warning, or a reference to the batch.
func (e entry) sendTo(out core.Sink) error {
	switch {
	case e.warning != nil:
		return out.Warn(new(*e.warning))
	case e.file == nil:
		return out.Write(rowsFrom(e.batch, 0))
	}
	b, err := decode(bufio.NewReader(io.NewSectionReader(e.file, e.offset, e.size)))
	if err != nil {
		return fault.From(err, fault.StorageError)
	}
	return out.Write(b)
}

func decode(in io.Reader) (b scan.Batch, err error) {
	var batches wire.BatchReader
	defer batches.Release()
	for b.Values == nil && err == nil {
		var frame wire.Frame
		if err = wire.ReadMessage(in, &frame); err == nil {
			b, err = batches.Read(in, frame.GetArrowBytes())
		}
	}
	return b, err
}

// rowsFrom returns a new reference to the rows of b from the i-th on.
func rowsFrom(b scan.Batch, i int) scan.Batch {
	return scan.Batch{
		Values: b.Values.NewSlice(int64(i), int64(b.Len())), RowNumbers: valuesFrom(b.RowNumbers, i),
		LogTime: valuesFrom(b.LogTime, i), PublishTime: valuesFrom(b.PublishTime, i), ExactClock: valuesFrom(b.ExactClock, i),
	}
}

func valuesFrom[A interface {
	arrow.Array
	comparable
}](values A, i int) (none A) {
	if values == none {
		return none
	}
	return array.NewSlice(values, int64(i), int64(values.Len())).(A)
}
