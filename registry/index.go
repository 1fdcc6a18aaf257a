package registry

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"github.com/unspool/unspool/internal/util/diskcache"
	"github.com/unspool/unspool/internal/util/guard"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// An indexCache keeps what decoders learn from a pass over a file. An index lies apart from
// the description, which is much smaller and is often all that a command needs.
type indexCache struct {
	disk diskcache.Cache
	// listings has a channel for each file that is being listed, closed when that is over.
	listings sync.Map

	// Those that are also on disk get less memory than those that would take another pass.
	persistent, transient recentIndexes
}

type recentIndexes struct {
	mu sync.Mutex
	// When recent is full it replaces older, which bounds the memory of both.
	recent, older map[string][]byte
	recentBytes   int
}

// inMemory returns the place for a key's index, and the bytes of a generation there.
func (c *indexCache) inMemory(key descriptionKey) (_ *recentIndexes, limit int) {
	if key.persistent {
		return &c.persistent, 4 << 20
	}
	return &c.transient, wire.MaxIndexBytes
}

func indexesOnDisk(cacheDir string) diskcache.Cache {
	if cacheDir == "" {
		return diskcache.Cache{}
	}
	return diskcache.Cache{Folder: filepath.Join(cacheDir, "indexes-v1"), Limit: 1 << 30}
}

// get returns nil if there is none, or only a damaged one.
func (c *indexCache) get(key descriptionKey) []byte {
	m, _ := c.inMemory(key)
	m.mu.Lock()
	index := m.recent[key.text]
	if index == nil {
		index = m.older[key.text]
	}
	m.mu.Unlock()
	if index == nil && key.persistent {
		if index = c.disk.Get(key.text); index != nil {
			c.remember(key, index)
		}
	}
	return index
}

func (c *indexCache) put(key descriptionKey, index []byte) {
	if c.remember(key, index); key.persistent {
		c.disk.Put(key.text, index)
	}
}

func (c *indexCache) remember(key descriptionKey, index []byte) {
	m, limit := c.inMemory(key)
	m.mu.Lock()
	defer m.mu.Unlock()
	size := len(key.text) + len(index)
	if m.recent == nil || m.recentBytes+size > limit {
		m.recent, m.older, m.recentBytes = map[string][]byte{}, m.recent, 0
	}
	m.recent[key.text], m.recentBytes = index, m.recentBytes+size
}

// awaitTurn waits until nobody else is listing the file, or ctx has ended.
func (c *indexCache) awaitTurn(ctx context.Context, key descriptionKey) (endTurn func()) {
	over := make(chan struct{})
	for {
		other, isTaken := c.listings.LoadOrStore(key.text, over)
		if !isTaken {
			return sync.OnceFunc(func() {
				c.listings.Delete(key.text)
				close(over)
			})
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return func() {}
		}
	}
}

// A knownFile is what the caches know of a file that is being opened.
type knownFile struct {
	// An index serves every purpose, so its key may not be the description's.
	key, indexKey descriptionKey
	description   *Description
	index         []byte
	// endTurn lets other opens of the file go on. It may be called twice.
	endTurn func()
}

// isComplete reports whether the decoder need not be asked for its topics.
func (known *knownFile) isComplete() bool {
	return known.description != nil && (known.index != nil || !known.description.indexed)
}

// lookUpFile looks in the caches. Of several opens that find too little, one at a time goes
// on, so that the others get its index.
func (r *Registry) lookUpFile(ctx context.Context, f *openFile, uri string, options map[string]string, use purpose) *knownFile {
	known := &knownFile{key: r.descriptionKey(f.object.Identity, f.descriptor, options, use), endTurn: func() {}}
	if !f.keepsIndex() {
		known.key = r.withKnownSiblings(ctx, known.key, uri)
		known.description = r.cachedDescription(known.key)
		return known
	}
	known.indexKey = r.descriptionKey(f.object.Identity, f.descriptor, options, planning)
	known.endTurn = r.indexes.awaitTurn(ctx, known.indexKey)
	known.key, known.indexKey = r.withKnownSiblings(ctx, known.key, uri), r.withKnownSiblings(ctx, known.indexKey, uri)
	if known.description = r.cachedDescription(known.key); !known.isComplete() {
		known.index = r.indexes.get(known.indexKey)
	}
	if known.isComplete() {
		known.endTurn()
	}
	return known
}

// completeDescription asks the decoder for what the caches lacked, and keeps it.
func (r *Registry) completeDescription(ctx context.Context, f *openFile, uri string, known *knownFile) (*Description, error) {
	if known.isComplete() {
		return known.description, nil
	}
	d, err := r.describe(ctx, f)
	var made []byte
	if err == nil && known.index == nil {
		made, err = f.makeIndex(ctx)
	}
	if err != nil || f.watch.Check() != nil {
		return d, err
	}
	// A decoder that was given its index may not have asked for its siblings again.
	f.siblings.Add(known.indexKey.siblings...)
	key, isSettled := r.keyAfterListing(ctx, known.key, f, uri)
	if !isSettled {
		return d, nil
	}
	if made != nil {
		indexKey, _ := r.keyAfterListing(ctx, known.indexKey, f, uri)
		r.indexes.put(indexKey, made)
	}
	d.indexed = made != nil || known.index != nil
	r.keepDescription(key, d)
	return d, nil
}

func (f *openFile) keepsIndex() bool {
	return slices.Contains(f.descriptor.Capabilities, sdk.CanKeepIndex)
}

// makeIndex returns nil if there is nothing to keep.
func (f *openFile) makeIndex(ctx context.Context) (index []byte, err error) {
	indexer, ok := f.file.(sdk.Indexer)
	if !ok || !f.keepsIndex() {
		return nil, nil
	}
	err = guard.Call(func() (err error) {
		index, err = indexer.Index(ctx)
		return err
	})
	if len(index) == 0 || len(index) > wire.MaxIndexBytes {
		return nil, err
	}
	return index, err
}
