package db3

import (
	"context"
	"fmt"
	"math"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/unspool/unspool/plugins/internal/container"
)

const (
	// A chunk aims at a sixteenth of the file, within these bounds.
	minChunkBytes, maxChunkBytes = 1 << 10, 1 << 20

	minStripeIDs, maxStripes = 1 << 16, 256
)

// A stripe is a range of row ids that one goroutine cuts into chunks.
type stripe struct {
	first, last int64
	// least and most are the ids at the ends of the whole table.
	least, most int64
	findings
}

// findings are what one scan of a stripe has seen.
type findings struct {
	container.Builder
	rows, lastID     int64
	isCut, isDamaged bool
}

// isUnbroken reports whether a scan has found every id that it expected, and no other.
func (s *stripe) isUnbroken() bool {
	from, to := max(s.first, s.least), min(s.last, s.most)
	return s.rows == to-from+1 && (s.rows == 0 || s.lastID == to)
}

// stripes covers every possible id, so that a wrong minimum or maximum loses no row.
func (r *reader) stripes(ctx context.Context, c *connection) ([]*stripe, error) {
	least, most := int64(0), int64(-1)
	err := c.each("SELECT (SELECT min(id) FROM messages), ifnull((SELECT max(id) FROM messages), -1)", func(row row) error {
		least, most = row.ColumnInt64(0), row.ColumnInt64(1)
		return nil
	})
	if container.IsDamage(err) && !r.catchUp(ctx) {
		err = nil // The scan finds out what is lost.
	}
	stripes := []*stripe{{first: math.MinInt64, last: math.MaxInt64, least: least, most: most}}
	if c.db.isCut || least < 0 || most < least {
		return stripes, err
	}
	step := max(minStripeIDs, (most-least)/maxStripes)
	for next := least; most-next > step; {
		next += step
		stripes[len(stripes)-1].last = next - 1
		stripes = append(stripes, &stripe{first: next, last: math.MaxInt64, least: least, most: most})
	}
	return stripes, err
}

// scan counts the messages, since a bag has no index by topic. It loads no large payload.
func (r *reader) scan(ctx context.Context, stripes []*stripe) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, s := range stripes {
		group.Go(func() error { return r.use(ctx, func(c *connection) error { return r.scanStripe(ctx, c, s) }) })
	}
	return group.Wait()
}

// scanStripe asks for another try if a commit may have added or hidden rows. A recorder
// numbers its messages without gaps.
func (r *reader) scanStripe(ctx context.Context, c *connection, s *stripe) error {
	s.findings = findings{isCut: c.db.isCut}
	if err := s.scan(c); err != nil || s.isUnbroken() && !s.isDamaged || !r.catchUp(ctx) {
		return err
	}
	s.last = min(s.last, s.most)
	return errChanged
}

// scan goes on after a broken page, by trying ids ever further past it.
func (s *stripe) scan(c *connection) error {
	from, leap, tries := s.first, int64(1), 0
	for {
		next, err := s.scanFrom(c, from)
		switch {
		case !container.IsDamage(err):
			return err
		case c.db.isCut:
			return nil
		case next > from:
			leap, tries = 1, 0
		}
		if tries++; tries == 1 {
			s.isDamaged = true
			s.AddChunk(container.Chunk{Offset: container.Nowhere, Damage: err})
		}
		if next = max(next, 0); leap <= 0 || s.last-next < leap {
			return nil
		}
		// Steps of one lose no valid row behind a leaf, which holds a few hundred at most.
		if from = next + leap; tries > 1024 {
			leap *= 2
		}
	}
}

// scanFrom returns the id after the last one that it has counted.
func (s *stripe) scanFrom(c *connection, from int64) (next int64, _ error) {
	columns := "id, topic_id, timestamp, octet_length(data)"
	if c.db.isCut {
		columns += ", data" // A payload may run into the part that is gone.
	}
	query := fmt.Sprintf("SELECT %s FROM messages NOT INDEXED WHERE id BETWEEN %d AND %d ORDER BY id", columns, from, s.last)
	target := min(max(c.db.size()/16, minChunkBytes), maxChunkBytes)
	var chunk *container.Chunk
	next = from
	err := c.each(query, func(row row) error {
		id, size := row.ColumnInt64(0), frameBytes+row.ColumnInt64(3)
		if id < next || id > s.last || chunk != nil && id == chunk.LastID || size > frameBytes+c.db.size() {
			return container.Damaged("the table of messages is out of order")
		}
		if chunk == nil || chunk.Size+size > target {
			chunk = s.AddChunk(container.Chunk{Offset: container.Nowhere, FirstID: id})
		}
		chunk.LastID, chunk.Size, next = id, chunk.Size+size, max(id, id+1)
		s.rows, s.lastID = s.rows+1, id
		s.AddMessage(channelOf(row.ColumnInt64(1)), row.ColumnInt64(2))
		return nil
	})
	return next, err
}
