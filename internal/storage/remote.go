package storage

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
)

// A remote is the backend for a service.
type remote struct {
	store       *Store
	service     service
	retryPolicy retryPolicy

	mu sync.Mutex
	// The metadata cache has two generations: when recent is full, it replaces older.
	recent, older map[string]remoteInfo
}

// A remoteInfo is the cached metadata of a remote file.
type remoteInfo struct {
	// version has a size of -1 until a file of unknown length has been copied.
	version listing.Fingerprint
	// first is when this version was first seen, and last when it was last confirmed.
	first, last time.Time
	// rangeless is set if the server sends only the whole file.
	rangeless bool
	// route is nil for a file that has only been listed.
	route *route
}

const (
	infoLifetime       = time.Minute
	infosPerGeneration = 1 << 16
)

// lasting reports whether the version is sure to change with the bytes.
func (s remoteInfo) lasting() bool {
	return s.version.ETag != "" || !s.version.Modified.IsZero() && s.first.Sub(s.version.Modified) > timestampGrain
}

// identity hashes the whole address, since its query may select the file.
func (s remoteInfo) identity(name string) Identity {
	stamp := Version(s.version, time.Time.Unix)
	if !s.lasting() {
		stamp = fmt.Sprint(s.first.UnixNano())
	}
	return Identity{fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %d %s", name, s.version.Size, stamp))), s.lasting()}
}

func (r *remote) recall(name string) (remoteInfo, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, ok := r.recent[name]
	if !ok {
		s = r.older[name]
	}
	return s, time.Since(s.last) < infoLifetime
}

// remember caches a file's metadata. The zero value evicts it.
func (r *remote) remember(name string, s remoteInfo) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recent == nil || len(r.recent) >= infosPerGeneration {
		r.recent, r.older = map[string]remoteInfo{}, r.recent
	}
	r.recent[name] = s
}

func (r *remote) List(ctx context.Context, prefix, token string) (page listing.Page, err error) {
	for b := (backoff{retryPolicy: r.retryPolicy}); ; {
		a := newAttempt(ctx, r.retryPolicy.stall)
		err = a.step(func() (err error) {
			page, err = r.service.list(a.ctx, prefix, token)
			return err
		})
		if a.cancel(nil); err == nil {
			break
		}
		if err := b.pause(ctx, err); err != nil {
			return listing.Page{}, fault.From(err, fault.StorageError).InFile(Redact(prefix))
		}
	}
	now := time.Now()
	for _, leaf := range page.Leaves {
		r.remember(leaf.Name, remoteInfo{version: leaf.Fingerprint, first: now, last: now})
	}
	return page, nil
}

func (r *remote) Stat(ctx context.Context, name string) (listing.Leaf, error) {
	if seen, _ := r.recall(name); seen.route != nil {
		seen.route.expire()
	}
	f, err := r.openFile(ctx, name, true)
	if err != nil {
		return listing.Leaf{}, err
	}
	if f.refusal != nil {
		return listing.Leaf{}, errors.Join(f.refusal, f.Close())
	}
	leaf := listing.Leaf{Name: name, Fingerprint: f.seen.version}
	if leaf.Fingerprint.Size = f.Size(); !f.seen.lasting() {
		leaf.Fingerprint.Modified = time.Now().UTC() // Nothing can show that it is unchanged.
	}
	return leaf, f.Close()
}

func (r *remote) identify(ctx context.Context, name string) (Identity, error) {
	if seen, ok := r.recall(name); ok {
		return seen.identity(name), nil
	}
	f, err := r.openFile(ctx, name, true)
	if err != nil {
		return Identity{}, err
	}
	return f.seen.identity(name), f.Close()
}

func (r *remote) open(ctx context.Context, name string, current bool) (*Object, error) {
	f, err := r.openFile(ctx, name, current)
	if err != nil {
		return nil, err
	}
	return &Object{source: f, Identity: f.seen.identity(name), name: f.Name()}, nil
}

func (r *remote) openFile(ctx context.Context, name string, current bool) (*remoteFile, error) {
	seen, known := r.recall(name)
	var first *download
	var refusal error
	if current || !known {
		probed, now, err := r.probe(ctx, name)
		switch expired := known && isWithdrawn(name, err); {
		case err == nil:
			first, seen = probed, now
			defer first.close()
			r.remember(name, seen)
		case expired && r.holdsWhole(name, seen):
			refusal = err // A one-time link has given all that is needed.
		case expired:
			r.remember(name, remoteInfo{})
			return nil, withdrawn(fault.From(err, fault.StorageError).Kind, err)
		default:
			r.remember(name, remoteInfo{})
			return nil, err
		}
	}
	f := newRemoteFile(ctx, r, name, seen)
	f.refusal = refusal
	var err error
	if seen.rangeless {
		if f.staged, err = f.stage(ctx, first); err == nil && first != nil {
			seen.last = time.Now() // The download may have outlasted the cache entry.
			r.remember(name, seen)
		}
	} else if first != nil {
		err = r.store.blocks.keep(f.id, seen.version.Size, first)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// holdsWhole reports whether the first request for a file has brought all of it.
func (r *remote) holdsWhole(name string, seen remoteInfo) bool {
	return seen.rangeless || seen.version.Size <= firstBytes && r.store.blocks.has(seen.identity(name).ID, 0)
}

// probe learns a file's version from a GET of its first bytes. A HEAD would cost one
// more request, and a signed address does not allow it.
func (r *remote) probe(ctx context.Context, name string) (*download, remoteInfo, error) {
	before, known := r.recall(name)
	length := int64(firstBytes)
	if known && r.store.blocks.has(before.identity(name).ID, 0) {
		length = 1
	} else if known && before.version.Size <= smallBytes {
		length = smallBytes
	}
	via := cmp.Or(before.route, new(route))
	d := r.download(ctx, name, via, nil, 0, length)
	d.expected = before.version
	err := d.connect()
	if errors.Is(err, errNoRange) { // The file is empty, or its length is unknown.
		d = r.download(ctx, name, via, nil, 0, -1)
		d.expected = before.version
		err = d.connect()
	}
	if err != nil {
		return nil, remoteInfo{}, err
	}
	now, size := time.Now(), d.version.Size
	seen := remoteInfo{version: *d.version, first: now, last: now, route: via, rangeless: !d.current.partial && (size < 0 || size > firstBytes || d.end < 0)}
	if known && sameVersion(before.version, seen.version) && !before.lasting() && now.Sub(before.first) < infoLifetime {
		seen.first = before.first // What has been fetched serves a little longer.
	}
	if !d.current.partial {
		d.end = -1
	}
	return d, seen, nil
}

// stage opens a copy of the whole file on disk. If it has to make one, it goes on with
// the download that has begun, which may be nil.
func (f *remoteFile) stage(ctx context.Context, begun *download) (*Object, error) {
	return f.remote.store.staging.open(ctx, "copied "+f.id, func(w io.Writer) (*fault.Error, error) {
		var from io.Reader = begun
		if begun == nil && !f.seen.rangeless {
			from = io.NewSectionReader(f, 0, f.Size())
		} else if begun == nil {
			d := f.remote.download(ctx, f.address, f.seen.route, &f.seen.version, 0, -1)
			defer d.close()
			from = d
		}
		_, err := io.CopyBuffer(w, from, make([]byte, firstBytes))
		return nil, err
	})
}
