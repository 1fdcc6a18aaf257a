package storage

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

// A remoteFile is one version of a file on a server.
type remoteFile struct {
	remote      *remote
	address, id string
	seen        remoteInfo
	// refusal is set if the address has stopped working, but the whole file is cached.
	refusal error
	// staged has the bytes if the server sends no ranges.
	staged *Object
	ahead  readAhead

	// ctx ends when the file is closed, and its fetches with it.
	ctx    context.Context
	cancel context.CancelFunc

	mu sync.Mutex
	// held are the siblings and copies to close with the file.
	held []*Object
}

func newRemoteFile(ctx context.Context, r *remote, address string, seen remoteInfo) *remoteFile {
	if seen.route == nil {
		seen.route = new(route)
	}
	f := &remoteFile{remote: r, address: address, id: seen.identity(address).ID, seen: seen}
	f.ctx, f.cancel = context.WithCancel(ctx)
	f.ahead.allStreams = &r.store.blocks.streams
	return f
}

func (f *remoteFile) Name() string { return base(f.address) }

func (f *remoteFile) Size() int64 {
	if f.staged != nil {
		return f.staged.Size()
	}
	return f.seen.version.Size
}

func (f *remoteFile) ReadAt(p []byte, offset int64) (n int, err error) {
	switch {
	case f.staged != nil:
		return f.staged.ReadAt(p, offset)
	case offset < 0:
		return 0, fault.New(fault.CorruptFile, "the decoder was led to the offset %d", offset)
	}
	for n < len(p) {
		at := offset + int64(n)
		length := min(int64(len(p)-n), f.Size()-at, requestBytes)
		if length <= 0 {
			return n, io.EOF
		}
		if f.ctx.Err() != nil {
			return n, canceled(f.ctx)
		}
		got, err := f.readPiece(p[n:][:length], at)
		if n += got; err != nil && !errors.Is(err, errAbandoned) {
			return n, err
		}
	}
	return n, nil
}

func (f *remoteFile) readPiece(p []byte, offset int64) (n int, err error) {
	wanted := span{offset, offset + int64(len(p))}
	var blocks []*block
	if f.Size() <= smallBytes {
		blocks = f.fetch(span{0, f.Size()})[offset/blockBytes:]
		// A reader of only the start would close the file, and the next reader would fetch the rest again.
		select {
		case <-f.ctx.Done():
		case <-blocks[len(blocks)-1].ready:
		}
	} else {
		blocks = f.fetch(wanted)
		for _, next := range f.ahead.after(wanted, f.Size()) {
			f.fetch(next)
		}
	}
	for i := 0; n < len(p); i++ {
		select {
		case <-f.ctx.Done():
			return n, canceled(f.ctx)
		case <-blocks[i].ready:
		}
		if blocks[i].err != nil {
			return n, blocks[i].err
		}
		n += copy(p[n:], blocks[i].data[(offset+int64(n))%blockBytes:])
	}
	return n, nil
}

// fetch returns the blocks of a span, and starts requests for those that nobody has
// asked for yet.
func (f *remoteFile) fetch(s span) []*block {
	cache := &f.remote.store.blocks
	blocks, missing := cache.claim(f.id, f.Size(), s)
	for _, run := range missing {
		go func() {
			d := f.remote.download(f.ctx, f.address, f.seen.route, &f.seen.version, run[0].start, run[len(run)-1].end)
			defer d.close()
			if err := cache.fill(f.ctx, run, d); errors.Is(err, fault.StorageError) {
				f.remote.remember(f.address, remoteInfo{})
			}
		}()
	}
	return blocks
}

// CurrentSize is Size, since a remote file that grows is another version.
func (f *remoteFile) CurrentSize(context.Context) (int64, error) { return f.Size(), nil }

func (f *remoteFile) Sibling(_ context.Context, name string) (sdk.Source, error) {
	if name == "" || name == "." || name == ".." || strings.ContainsAny(name, `/\`) {
		return nil, fault.New(fault.InvalidRequest, "%q is not the name of a file in the same folder", name)
	}
	sibling, err := f.hold(f.remote.open(f.ctx, f.remote.service.sibling(f.address, name), true))
	if err != nil {
		failure := fault.From(err, fault.StorageError)
		failure.Message = name + ": " + failure.Message
		return nil, failure
	}
	return sibling, nil
}

func (f *remoteFile) LocalPath(ctx context.Context) (string, error) {
	local, err := f.hold(f.stage(ctx, nil))
	if err != nil {
		return "", err
	}
	return local.path, nil
}

func (f *remoteFile) hold(o *Object, err error) (*Object, error) {
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() != nil {
		return nil, errors.Join(canceled(f.ctx), o.Close())
	}
	f.held = append(f.held, o)
	return o, nil
}

func (f *remoteFile) Close() (err error) {
	f.cancel()
	f.ahead.close()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.staged != nil {
		err = f.staged.Close()
	}
	for _, o := range f.held {
		err = errors.Join(err, o.Close())
	}
	f.held = nil
	return err
}
