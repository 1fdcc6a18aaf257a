package output

import "sync/atomic"

// A Budget bounds the open row groups of several Parquet writers, which are held in
// memory. One busy writer among many idle ones still gets groups of the usual size.
// It is safe for concurrent use.
type Budget struct {
	limit         int64
	held, writers atomic.Int64
}

// NewBudget returns one under which writers hold at most twice those bytes, and a batch each.
func NewBudget(bytes int64) *Budget { return &Budget{limit: bytes} }

// isExceededBy reports whether a writer that holds so much has to end its group: the
// budget is spent, and it has more than an even share.
func (b *Budget) isExceededBy(own int64) bool {
	return b.held.Load() > b.limit && own > b.limit/b.writers.Load()
}
