package parquet

import "github.com/unspool/unspool/core/column"

// A pageQueue has its pager fetch and decompress a large page on another
// goroutine while the one before it is decoded.
type pageQueue struct {
	pager    *pager
	parallel bool
	coming   chan page // set while the pager is in use
}

func (q *pageQueue) next() (pg page) {
	if q.coming != nil {
		pg, q.coming = <-q.coming, nil
	} else {
		pg = q.pager.next()
	}
	if q.parallel && len(pg.data) >= readStep/2 {
		q.prefetch()
	}
	return pg
}

func (q *pageQueue) prefetch() {
	coming := make(chan page, 1)
	go func() { coming <- q.pager.next() }()
	q.coming = coming
}

func (q *pageQueue) close() {
	if q.coming != nil {
		column.Free((<-q.coming).data)
	}
	q.pager.close()
}
