package encode

import "sync/atomic"

// A Budget bounds the open row groups of several Parquet writers, which are held in
// memory. One busy writer among many idle ones still gets groups of the usual size.
// It is safe for concurrent use.
type Budget struct {
	limit         int64
	held, writers atomic.Int64
}

// NewBudget returns a budget whose writers hold at most twice that many bytes in all,
// plus one batch each.
func NewBudget(bytes int64) *Budget { return &Budget{limit: bytes} }

// AddWriters counts writers that open, or with a negative n, that close.
func (b *Budget) AddWriters(n int64) { b.writers.Add(n) }

// AddBytes counts bytes that a writer buffers, or with a negative n, that it frees.
func (b *Budget) AddBytes(n int64) { b.held.Add(n) }

// MustFlush reports whether a writer that buffers that many bytes has to end its row
// group: the budget is spent, and the writer has more than an even share.
func (b *Budget) MustFlush(buffered int64) bool {
	return b.held.Load() > b.limit && buffered > b.limit/b.writers.Load()
}
