package db3

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/unspool/unspool/plugins/internal/container"
)

// A commit takes moments, so work that meets one is tried again at growing intervals.
const maxTries, retryStep = 20, 5 * time.Millisecond

// A pool lends connections to one database, one to each goroutine.
type pool struct {
	mu sync.Mutex
	db *database
	// isLive is set once a recorder has been seen to write.
	isLive bool
	idle   []*connection
}

// use runs work on a connection, perhaps several times. Nothing is locked, so work can meet a
// mix of pages from before and after a commit, which looks like damage. A recorder only
// appends, so the rows that work wants are still there afterwards.
func (p *pool) use(ctx context.Context, work func(*connection) error) error {
	for try := range time.Duration(maxTries) {
		err := p.useOnce(ctx, work)
		if !container.IsDamage(err) && !errors.Is(err, errChanged) {
			return err
		}
		time.Sleep(try * retryStep)
		if !p.catchUp(ctx) {
			return err
		}
	}
	return errChanged
}

// catchUp lets later connections see the file as it is now, and reports whether it is live.
func (p *pool) catchUp(ctx context.Context) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := p.db.reopen(ctx); now != nil {
		// Within a commit, the header counts pages that are still to be written.
		if p.isLive = true; !now.isCut {
			p.db = now
		}
	}
	if p.isLive {
		p.closeIdle() // They remember pages.
	}
	return p.isLive
}

// useOnce keeps the connection for other work only if all went well.
func (p *pool) useOnce(ctx context.Context, work func(*connection) error) (err error) {
	c := p.take()
	defer func() {
		// The driver panics when a database asks for more memory than it may have.
		if cause := recover(); cause != nil {
			err = container.Damaged("SQLite gives up on it: %v", cause)
		}
		if err = cmp.Or(context.Cause(ctx), c.db.checkWAL(ctx), err); err != nil || c.isBloated || !p.keep(c) {
			c.close()
		}
	}()
	c.file.start(ctx)
	c.wal.start(ctx)
	defer c.file.stop()
	defer c.wal.stop()
	if c.conn == nil {
		if err := c.open(); err != nil {
			return c.explain(err)
		}
	}
	c.conn.SetInterrupt(ctx)
	return work(c)
}

func (p *pool) take() *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		c := p.idle[last]
		p.idle = p.idle[:last]
		return c
	}
	return &connection{db: p.db, file: pages{File: p.db.main}, wal: pages{File: p.db.wal}}
}

func (p *pool) keep(c *connection) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.db != p.db || len(p.idle) >= runtime.GOMAXPROCS(0) {
		return false
	}
	p.idle = append(p.idle, c)
	return true
}

func (p *pool) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeIdle()
	return nil
}

func (p *pool) closeIdle() {
	for _, c := range p.idle {
		c.close()
	}
	p.idle = nil
}
