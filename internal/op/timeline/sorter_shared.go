package timeline

import (
	"context"
	"math"
)

// These methods are for a caller that merges several sorters within one memory limit.

// Earliest returns the time of the next row to leave, or math.MaxInt64 if there is none.
func (s *Sorter) Earliest() int64 {
	if len(s.runs) == 0 {
		return math.MaxInt64
	}
	return s.runs[0].head
}

// Held returns the bytes that Spill would free.
func (s *Sorter) Held() int { return s.held.bytes }

// Spill moves the rows in memory to a file.
func (s *Sorter) Spill(ctx context.Context) error { return s.spillHeld(ctx) }
