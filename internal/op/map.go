package op

import "github.com/apache/arrow-go/v18/arrow"

// Map returns the stream of what change makes of each batch, which it borrows. It may return
// nil or no rows. The times that it gives must be among those that it was given.
func Map(in Stream, change func(Batch) (arrow.RecordBatch, error)) Stream { return mapped{in, change} }

type mapped struct {
	in     Stream
	change func(Batch) (arrow.RecordBatch, error)
}

func (m mapped) Next() (Batch, error) {
	for {
		b, err := m.in.Next()
		if b.Rows == nil {
			return b, err
		}
		changed, err := m.change(b)
		if b.Rows.Release(); err == nil && changed != nil && changed.NumRows() > 0 {
			b.Rows = changed
			return b, nil
		}
		if changed != nil {
			changed.Release()
		}
		if err != nil {
			return Batch{}, err
		}
	}
}

func (mapped) Close() {}
