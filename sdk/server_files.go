package sdk

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/guard"
	"github.com/unspool/unspool/internal/wire"
)

// A file stays open for a moment after a call, since the host lists its topics,
// asks for splits and reads in quick succession, and opening may take a whole scan.
const (
	idleFileLife = 2 * time.Second
	maxIdleFiles = 64
)

// A fileCache opens the files that requests name.
type fileCache struct {
	decoder Decoder

	mu sync.Mutex
	// files is in order of last use.
	files []*cachedFile
}

type cachedFile struct {
	File
	request  *wire.File
	source   countingSource
	closer   io.Closer
	siblings siblingLog

	// The cache's mutex guards these.
	users  int
	opened bool
	expiry *time.Timer

	mu       sync.Mutex
	warnings []*wire.Fault
}

func newFileCache(decoder Decoder) *fileCache { return &fileCache{decoder: decoder} }

// use runs one call on a file, and returns what its response reports.
func (c *fileCache) use(ctx context.Context, request *wire.File, call func(*cachedFile) error) (bytesRead int64, failure *wire.Fault) {
	index, withheld := takeIndex(request)
	f := c.acquire(request)
	if f.File == nil && withheld {
		c.release(f)
		return 0, &wire.Fault{Kind: wire.IndexWanted}
	}
	err := guard.Call(func() error {
		if f.File == nil {
			if err := f.open(ctx, c.decoder, index); err != nil {
				return err
			}
		}
		return call(f)
	})
	bytesRead = f.source.unreported.Swap(0)
	c.release(f)
	return bytesRead, wire.NewFault(err)
}

// acquire returns the open file for a request, or a new one that only the caller
// has until it releases it.
func (c *fileCache) acquire(request *wire.File) *cachedFile {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.files {
		if f.opened && f.request.Source.GetId() == request.GetSource().GetId() && proto.Equal(f.request, request) && f.siblings.unchanged() {
			f.users++
			return f
		}
	}
	f := &cachedFile{request: request, users: 1}
	c.files = append(c.files, f)
	return f
}

func (c *fileCache) release(f *cachedFile) {
	c.mu.Lock()
	f.users, f.opened = f.users-1, f.File != nil
	c.files = append(slices.DeleteFunc(c.files, func(other *cachedFile) bool { return other == f }), f)
	if f.expiry != nil {
		f.expiry.Stop()
	}
	f.expiry = time.AfterFunc(idleFileLife, func() { c.evict(f) })
	idle := slices.DeleteFunc(slices.Clone(c.files), func(f *cachedFile) bool { return f.users > 0 })
	opened := f.opened
	c.mu.Unlock()
	if !opened {
		c.evict(f)
	} else if len(idle) > maxIdleFiles {
		c.evict(idle[0])
	}
}

// evict closes a file, unless it is in use again or closed already.
func (c *fileCache) evict(f *cachedFile) {
	c.mu.Lock()
	i := slices.Index(c.files, f)
	if i < 0 || f.users > 0 {
		c.mu.Unlock()
		return
	}
	c.files = slices.Delete(c.files, i, i+1)
	f.expiry.Stop()
	c.mu.Unlock()
	// Nobody is waiting for the outcome, and nothing was written.
	if f.File != nil {
		_ = guard.Call(f.Close)
	}
	if f.closer != nil {
		_ = f.closer.Close()
	}
}

// progress returns how much has been read of a source.
func (c *fileCache) progress(sourceID string) (mark int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.files {
		if f.users > 0 && f.request.GetSource().GetId() == sourceID {
			mark += f.source.total.Load()
		}
	}
	return mark
}

func (f *cachedFile) open(ctx context.Context, decoder Decoder, index []byte) error {
	f.siblings.sidecars = decoder.Descriptor().Layout.Sidecars
	if err := f.openSource(f.request.GetSource()); err != nil {
		return err
	}
	config := Config{Options: f.request.Options, Limits: f.request.Limits.Value(), CutShort: f.request.CutShort, Index: index, OnWarning: f.warn}
	config.Growing, config.From, config.SpanReads = f.request.Growing, f.request.From, int(f.request.SpanReads)
	config.AllChannels = f.request.AllChannels
	file, err := decoder.Open(ctx, &f.source, config)
	if err == nil {
		f.File = file
	}
	return err
}

func (f *cachedFile) openSource(source *wire.Source) error {
	if host := source.GetHost(); host != nil {
		conn, err := hosts.connect(host)
		if err != nil {
			return hostFault(nil, err)
		}
		f.source.Source, f.closer = hostedSource{wire.NewSourcesClient(conn), source}, conn
		return nil
	}
	local, err := openLocal(source)
	if err != nil {
		return err
	}
	// The host's size counts, so that all calls see the same part of a growing file.
	local.name, local.size = string(source.Name), source.Size
	f.siblings.folder, f.siblings.logName = filepath.Join(local.root, filepath.Dir(local.path)), local.name
	f.source.Source, f.closer = notingSource{local, &f.siblings}, local
	return nil
}

func openLocal(source *wire.Source) (*FileSource, error) {
	if b := source.GetBeneath(); b != nil {
		return OpenFileIn(string(b.Folder), string(b.Path))
	}
	return OpenFile(string(source.GetPath()))
}

func (f *cachedFile) warn(warning *fault.Error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	message := wire.NewFault(warning)
	if !slices.ContainsFunc(f.warnings, func(other *wire.Fault) bool { return proto.Equal(other, message) }) {
		f.warnings = append(f.warnings, message)
	}
}

func (f *cachedFile) warningMessages() []*wire.Fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.warnings)
}

// A countingSource counts the bytes read, for --stats and to show that the plugin is making progress.
type countingSource struct {
	Source
	total, unreported atomic.Int64
}

func (s *countingSource) ReadAt(p []byte, offset int64) (int, error) {
	return s.count(s.Source.ReadAt(p, offset))
}

func (s *countingSource) ReadCost() ReadCost { return Sparse(s.Source).ReadCost() }

func (s *countingSource) ReadExactAt(p []byte, offset int64) (int, error) {
	return s.count(Sparse(s.Source).ReadExactAt(p, offset))
}

func (s *countingSource) count(n int, err error) (int, error) {
	s.total.Add(int64(n))
	s.unreported.Add(int64(n))
	return n, err
}
