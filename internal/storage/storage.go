// Package storage lists and opens the files that plans and sources name: on disk, in
// S3 and on the web. A file wrapped whole in zstd, gzip, xz, bzip2 or lz4 is unpacked,
// so that no decoder has to know of it. A zip or tar archive is a folder to a name
// that leads through it.
//
// No error from here has an address's password or query in it.
package storage

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/core/scan"
)

// A Store lists and opens objects. It is safe for concurrent use.
type Store struct {
	// DigestEncoding is set by the registry, which finds such side files; see package sidefile.
	DigestEncoding func(ctx context.Context, encoding string) string

	limits  scan.Limits
	staging staging
	blocks  blockCache
	s3, web *remote
	// root, if set, is the only backend.
	root      *root
	snapshots snapshots
	digests   digests
	indexes   indexCache
}

// A backend serves the names of one scheme.
type backend interface {
	listing.Lister
	identify(ctx context.Context, name string) (Identity, error)
	// open may use the version from a recent listing, unless current is set.
	open(ctx context.Context, name string, current bool) (*Object, error)
}

// An Identity identifies one version of one file.
type Identity struct {
	// ID changes when the bytes do. It has no secret in it.
	ID string
	// Lasting is set if no other bytes can ever have this ID. A file that was written
	// a moment ago can change again without a new modification time.
	Lasting bool
}

// Version returns a file's ETag, or else its modification time as ticks counts it. Pins and
// journals store the result, so a caller can never change its ticks.
func Version(f listing.Fingerprint, ticks func(time.Time) int64) string {
	if f.ETag != "" {
		return f.ETag
	}
	return strconv.FormatInt(ticks(f.Modified), 10)
}

// New returns a store that unpacks files within the limits. It makes no connection
// and reads no setting until a remote name is used.
func New(limits scan.Limits) *Store {
	s := &Store{limits: limits, blocks: blockCache{limit: cacheBytes}}
	s.s3 = &remote{store: s, service: newS3(), retryPolicy: defaultRetryPolicy}
	s.web = &remote{store: s, service: newWeb(), retryPolicy: defaultRetryPolicy}
	return s
}

// Close removes the copies on disk, and closes the idle connections.
func (s *Store) Close() error {
	s.s3.service.close()
	s.web.service.close()
	return errors.Join(s.staging.close(), s.snapshots.close())
}

// backend returns the backend for a name. All access goes through it, which enforces the root.
func (s *Store) backend(name string) (backend, error) {
	if s.root != nil {
		return s.root, nil
	}
	switch scheme := Scheme(name); scheme {
	case "", "file":
		return disk{}, nil
	case "s3":
		return s.s3, nil
	case "http", "https":
		return s.web, nil
	default:
		return nil, fault.New(fault.StorageError, "%s:// addresses cannot be read; use a path, or s3://, https://, http:// or file://", scheme)
	}
}

// Stat implements [listing.Lister].
func (s *Store) Stat(ctx context.Context, name string) (listing.Leaf, error) {
	return within(ctx, s, name, func(b backend) (listing.Leaf, error) { return b.Stat(ctx, name) })
}

// List implements [listing.Lister].
func (s *Store) List(ctx context.Context, prefix, token string) (listing.Page, error) {
	return within(ctx, s, prefix, func(b backend) (listing.Page, error) { return b.List(ctx, prefix, token) })
}

// Identify returns the identity that Peek would find, and mostly reads nothing for it.
func (s *Store) Identify(ctx context.Context, name string) (Identity, error) {
	return within(ctx, s, name, func(b backend) (Identity, error) { return b.identify(ctx, name) })
}

// Open opens the file as it is now. The context covers all use of the object.
func (s *Store) Open(ctx context.Context, name string) (*Object, error) {
	return s.open(ctx, name, true, "")
}

// Peek is Open, but saves a request by taking a remote file to be as it was when it
// was listed or opened, if that was within the last minute.
func (s *Store) Peek(ctx context.Context, name string) (*Object, error) {
	return s.open(ctx, name, false, "")
}

func (s *Store) open(ctx context.Context, name string, current bool, pin string) (*Object, error) {
	outer, err := s.openStored(ctx, name, current)
	if err != nil {
		return nil, err
	}
	return s.unwrap(ctx, outer, pin)
}

// unwrap takes over a stored file, and returns what is inside its wrapper, if it has one.
func (s *Store) unwrap(ctx context.Context, outer *Object, pin string) (*Object, error) {
	err := outer.checkPin(pin)
	if err == nil {
		err = outer.readHead()
	}
	if err != nil {
		return nil, errors.Join(err, outer.Close())
	}
	wrapper := wrapperOf(outer.Head)
	if wrapper == nil {
		return outer, nil
	}
	inner, err := s.unpack(ctx, outer, wrapper)
	if err != nil || !outer.pinReadsBytes() {
		_ = outer.Close() // It was only read.
	}
	return inner, err
}

// unpack opens a copy of what is inside the wrapper.
func (s *Store) unpack(ctx context.Context, outer *Object, wrapper *wrapper) (*Object, error) {
	inner, err := s.staging.open(ctx, "unpacked "+outer.ID, func(w io.Writer) (*fault.Error, error) {
		watch := outer.Watch()
		watch.SampleThroughout()
		damage, err := wrapper.unpack(ctx, w, io.NewSectionReader(outer, 0, outer.Size()), s.limits)
		return damage, cmp.Or(watch.Check(), err)
	})
	if err != nil {
		return nil, err
	}
	if err := inner.readHead(); err != nil {
		return nil, errors.Join(err, inner.Close())
	}
	inner.Identity, inner.name, inner.packed = outer.Identity, wrapper.innerName(outer.name), outer
	inner.Damage = cmp.Or(outer.Damage, inner.Damage)
	return inner, nil
}

// openStored opens a file without unpacking it.
func (s *Store) openStored(ctx context.Context, name string, current bool) (*Object, error) {
	return within(ctx, s, name, func(b backend) (*Object, error) { return b.open(ctx, name, current) })
}
