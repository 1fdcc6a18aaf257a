package storage

import (
	"errors"
	"io"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

const (
	// exactInFlight bounds the exact reads of all files together.
	exactInFlight = 128
	// With that many under way, a request of 30 ms takes the time of about this many bytes at 100 MB/s.
	exactGapBytes = 32 << 10
)

// ReadCost implements [sdk.SparseSource].
func (o *Object) ReadCost() sdk.ReadCost { return sdk.Sparse(o.source).ReadCost() }

// ReadExactAt implements [sdk.SparseSource].
func (o *Object) ReadExactAt(p []byte, offset int64) (int, error) {
	return sdk.Sparse(o.source).ReadExactAt(p, offset)
}

func (f *remoteFile) ReadCost() sdk.ReadCost {
	if f.staged != nil {
		return f.staged.ReadCost()
	}
	return sdk.ReadCost{GapBytes: exactGapBytes, InFlight: exactInFlight}
}

// ReadExactAt takes what the cache has, and otherwise passes it by: its blocks are far larger
// than most such reads.
func (f *remoteFile) ReadExactAt(p []byte, offset int64) (int, error) {
	if f.staged != nil || f.Size() <= smallBytes || offset < 0 || offset >= f.Size() || len(p) == 0 {
		return f.ReadAt(p, offset)
	}
	f.ahead.forgetExpected()
	wanted := span{offset, offset + min(int64(len(p)), f.Size()-offset)}
	n := f.remote.store.blocks.copyReady(f.id, p[:wanted.end-offset], offset)
	if wanted.start += int64(n); wanted.start < wanted.end {
		if err := f.fetchExact(p[n:wanted.end-offset], wanted); err != nil {
			return n, err
		}
	}
	if n = int(wanted.end - offset); n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *remoteFile) fetchExact(p []byte, s span) error {
	slots := f.remote.store.blocks.exactSlots()
	select {
	case <-f.ctx.Done():
		return canceled(f.ctx)
	case slots <- struct{}{}:
		defer func() { <-slots }()
	}
	d := f.remote.download(f.ctx, f.address, f.seen.route, &f.seen.version, s.start, s.end)
	defer d.close()
	_, err := io.ReadFull(d, p)
	switch {
	case err != nil && f.ctx.Err() != nil:
		return canceled(f.ctx)
	case errors.Is(err, fault.StorageError):
		f.remote.remember(f.address, remoteInfo{})
	}
	return err
}

// exactSlots returns a channel that holds a value for each exact read under way.
func (c *blockCache) exactSlots() chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.exact == nil {
		c.exact = make(chan struct{}, exactInFlight)
	}
	return c.exact
}

// copyReady fills the start of p from the blocks that have arrived.
func (c *blockCache) copyReady(file string, p []byte, offset int64) (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for n < len(p) {
		at := offset + int64(n)
		e := c.blocks[blockKey{file, at - at%blockBytes}]
		if e == nil {
			break
		}
		b := e.Value.(*block)
		select {
		case <-b.ready: // One that failed has left the cache by then.
			n += copy(p[n:], b.data[at%blockBytes:])
		default:
			return n
		}
	}
	return n
}
