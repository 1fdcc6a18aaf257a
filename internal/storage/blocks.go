package storage

import (
	"container/list"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
)

const (
	// blockBytes is the unit of fetching and caching.
	blockBytes = 64 << 10
	// firstBytes come with the request that opens a file.
	firstBytes = 256 << 10
	// A file of up to smallBytes is fetched whole, which takes less than a second request.
	smallBytes = 1 << 20
	// requestBytes limits one request. Longer ranges are fetched in parallel.
	requestBytes = 4 << 20
	// cacheBytes is for all files together. Half of it may be read ahead.
	cacheBytes = 128 << 20
)

// A span is the bytes from start up to end.
type span struct{ start, end int64 }

// A blockCache holds recently used blocks of remote files, and those being
// fetched, so that no two readers fetch the same bytes.
type blockCache struct {
	limit int64
	// streams counts the sequential reads, in all files, that use read-ahead.
	streams atomic.Int64

	mu     sync.Mutex
	blocks map[blockKey]*list.Element
	byUse  list.List // of *block, the latest first
	used   int64
	exact  chan struct{} // see exactSlots
}

type blockKey struct {
	file  string
	start int64
}

// A block never changes once it is ready, so its readers can outlast its place in the cache.
type block struct {
	blockKey
	end   int64
	ready chan struct{}
	data  []byte
	err   error
}

// cost counts the bookkeeping too, which is most of a tiny file's.
func (b *block) cost() int64 { return b.end - b.start + 512 }

func (c *blockCache) has(file string, start int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.blocks[blockKey{file, start}] != nil
}

// claim returns the blocks of a span. The caller must fill the missing ones, which come
// in runs of neighbours that each make one request.
func (c *blockCache) claim(file string, size int64, s span) (blocks []*block, missing [][]*block) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.blocks == nil {
		c.blocks = map[blockKey]*list.Element{}
	}
	adjoins := false
	for start := s.start - s.start%blockBytes; start < s.end; start = min(start, size-blockBytes) + blockBytes {
		key := blockKey{file, start}
		if e := c.blocks[key]; e != nil {
			c.byUse.MoveToFront(e)
			blocks, adjoins = append(blocks, e.Value.(*block)), false
			continue
		}
		b := &block{blockKey: key, end: start + min(blockBytes, size-start), ready: make(chan struct{})}
		c.blocks[key], c.used = c.byUse.PushFront(b), c.used+b.cost()
		if !adjoins || len(missing[len(missing)-1]) == requestBytes/blockBytes {
			missing = append(missing, nil)
		}
		blocks, missing[len(missing)-1], adjoins = append(blocks, b), append(missing[len(missing)-1], b), true
	}
	for c.used > c.limit {
		c.remove(c.byUse.Back().Value.(*block))
	}
	return blocks, missing
}

func (c *blockCache) remove(b *block) {
	if e := c.blocks[b.blockKey]; e != nil && e.Value == b {
		delete(c.blocks, b.blockKey)
		c.byUse.Remove(e)
		c.used -= b.cost()
	}
}

// errAbandoned marks blocks whose fetch was canceled, so that other readers fetch them again.
var errAbandoned = errors.New("the fetch was abandoned")

// fill reads a run of claimed blocks. Each is ready as soon as its own bytes have come.
// Those that fail leave the cache, so that a later read tries again.
func (c *blockCache) fill(ctx context.Context, run []*block, from io.Reader) (err error) {
	for _, b := range run {
		if err == nil {
			b.data = make([]byte, b.end-b.start)
			if _, err = io.ReadFull(from, b.data); err != nil && ctx.Err() != nil {
				err = errAbandoned
			}
		}
		if b.err = err; err != nil {
			c.mu.Lock()
			c.remove(b)
			c.mu.Unlock()
		}
		close(b.ready)
	}
	return err
}

// keep takes in the whole blocks of a download from the start of a file.
func (c *blockCache) keep(file string, size int64, d *download) error {
	for left := d.left(); left > 0; left = d.left() {
		start, data := d.at, make([]byte, min(left, blockBytes))
		if _, err := io.ReadFull(d, data); err != nil || left < blockBytes && d.at < size {
			return err
		}
		if _, missing := c.claim(file, size, span{start, d.at}); missing != nil {
			missing[0][0].data = data
			close(missing[0][0].ready)
		}
	}
	return nil
}
