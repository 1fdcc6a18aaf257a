package timeline

import (
	"container/heap"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// ErrTooEarly reports a row that is earlier than the caller had said any would be.
var ErrTooEarly = errors.New("a row is earlier than was promised")

// A Sorter puts rows in time order, and those of equal time in the order of their arrival.
// Rows leave as soon as the caller knows that no earlier one will come, so input that is
// nearly sorted streams through. After an error, a Sorter can only be closed.
type Sorter struct {
	config   Config
	gatherer *gatherer
	runs     queue
	arrivals int
	held     holding
	// passed is the latest time that has left.
	passed int64
}

// NewSorter returns an empty sorter, which the caller closes.
func NewSorter(config Config) *Sorter {
	return &Sorter{config: config, gatherer: newGatherer(config.Type), held: holding{report: config.OnHold}, passed: math.MinInt64}
}

// Add takes over one or more rows, even when it fails.
func (s *Sorter) Add(ctx context.Context, rows *array.Struct) error {
	b := newBlock(rows)
	if !slices.IsSorted(b.times) {
		b = newBlock(s.gatherer.permuted(b, timeOrder(b.times)))
	}
	// Room is made now and not after the last Add, so that rows which could leave have left.
	var err error
	if b.times[0] < s.passed {
		err = ErrTooEarly
	} else if s.held.bytes > 0 && s.held.bytes+b.bytes > s.config.Memory {
		err = s.spillHeld(ctx)
	}
	if err != nil {
		b.Release()
		return err
	}
	s.arrivals++
	s.held.add(b.bytes)
	heap.Push(&s.runs, &run{arrival: s.arrivals, head: b.times[0], block: b})
	return nil
}

// Next returns the next rows, which the caller releases, given that none added later will
// be earlier than watermark. It returns nil if none is due. After the last Add, the watermark is
// math.MaxInt64.
func (s *Sorter) Next(ctx context.Context, watermark int64) (*array.Struct, error) {
	rows, err := s.merge(ctx, &s.runs, watermark, s.config.BatchBytes, true)
	if rows != nil {
		s.passed = rows.Field(1).(*array.Int64).Value(rows.Len() - 1)
	}
	return rows, err
}

// Close releases the rows that are left, and their files.
func (s *Sorter) Close() {
	s.gatherer.discard()
	s.runs.close()
	s.runs = nil
	s.held.add(-s.held.bytes)
}

// A merge holds one block of each run in a file. Blocks are this share of the memory, or
// one row, and the runs of one level may take a quarter of it.
const blocksInMemory, levelsInMemory = 128, 4

// spillHeld moves the runs in memory, which are the latest, to a file.
func (s *Sorter) spillHeld(ctx context.Context) error {
	defer heap.Init(&s.runs)
	slices.SortFunc(s.runs, func(a, b *run) int { return a.arrival - b.arrival })
	first := slices.IndexFunc(s.runs, func(r *run) bool { return r.spill == nil })
	var target *run
	// Sorted input without bounds makes one long run, which is never merged again.
	if first > 0 && !slices.ContainsFunc(s.runs[first:], func(r *run) bool { return r.head < s.runs[first-1].last }) {
		target = s.runs[first-1]
	}
	for first >= 0 {
		if err := s.rewrite(ctx, first, target); err != nil {
			return err
		}
		first, target = s.crowded(), nil
	}
	return nil
}

// crowded returns where the latest runs start if their blocks take too much memory, or -1.
func (s *Sorter) crowded() int {
	last := len(s.runs) - 1
	first, bytes := last, s.runs[last].widest
	for ; first > 0 && s.runs[first-1].level <= s.runs[last].level; first-- {
		bytes += s.runs[first-1].widest
	}
	if first == last || bytes <= s.config.Memory/levelsInMemory {
		return -1
	}
	return first
}

// rewrite merges the runs from first on into the target's file, or into that of a new run.
func (s *Sorter) rewrite(ctx context.Context, first int, target *run) error {
	sources := slices.Clone(s.runs[first:])
	defer func() { sources.close() }()
	arrival, level := sources[0].arrival, 0
	if latest := sources[len(sources)-1]; latest.spill != nil {
		level = latest.level + 1
	}
	s.runs = slices.Delete(s.runs, first, len(s.runs))
	heap.Init(&sources)
	if target == nil {
		file, err := s.config.NewFile(ctx)
		if err != nil {
			return err
		}
		target = &run{arrival: arrival, head: sources[0].head, spill: &spill{file: file}, level: level}
		s.runs = append(s.runs, target)
	}
	for len(sources) > 0 {
		rows, err := s.merge(ctx, &sources, math.MaxInt64, max(s.config.Memory/blocksInMemory, 1), false)
		if err != nil {
			return err
		}
		target.last = rows.Field(1).(*array.Int64).Value(rows.Len() - 1)
		p, err := target.spill.write(ctx, rows)
		if err != nil {
			return err
		}
		target.places, target.widest = append(target.places, p), max(target.widest, p.size)
	}
	return nil
}
