package storage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

// A member of up to inMemoryBytes is unpacked without a copy on disk.
const inMemoryBytes = 256 << 10

var errArchiveExpands = fault.New(fault.LimitExceeded, "the archive expands beyond the limit for its size; --max-expansion allows more")

// An openArchive serves one member and its siblings, all from the same version of the archive.
type openArchive struct {
	store *Store
	file  *Object
	index *archiveIndex

	mu     sync.Mutex
	copies []*Object
	closed bool
}

// A memberSource has no path even if it has been unpacked, since a decoder that opened the copy
// itself would find no siblings beside it.
type memberSource struct {
	*io.SectionReader
	archive *openArchive
	name    string
	// copied is the path of the unpacked member, if it is on disk.
	copied string
}

func (a *openArchive) member(ctx context.Context, name string) (*Object, error) {
	m := a.index.members[name]
	if m == nil {
		return nil, errNoMember
	} else if m.refusal != nil {
		return nil, m.refusal
	}
	start, err := m.locate(a.file)
	if errors.Is(err, fault.StorageError) || errors.Is(err, fault.Canceled) {
		return nil, err
	} else if err != nil || m.packedSize > a.file.Size()-start {
		return nil, fault.New(fault.CorruptFile, "it is not where its archive's directory says; copy the archive again")
	}
	source := &memberSource{SectionReader: io.NewSectionReader(a.file, start, m.packedSize), archive: a, name: name}
	o := &Object{source: source, Identity: memberIdentity(a.file.Identity, name), name: source.Name(), archive: a.file}
	if m.method != nil {
		o.Damage, err = source.unpack(ctx, m, o.ID)
	}
	if m.cut {
		o.Damage = fault.New(fault.TruncatedFile, "its archive is cut short within it; the %d bytes before that are read", source.Size())
	}
	return o, err
}

// unpack makes s read the member's content in place of its packed bytes.
func (s *memberSource) unpack(ctx context.Context, m *member, id string) (*fault.Error, error) {
	a, packed := s.archive, s.SectionReader
	if a.index.expanded > float64(a.store.limits.Expanded(a.file.Size())) {
		return nil, errArchiveExpands
	}
	fill := func(w io.Writer) (*fault.Error, error) {
		sum := crc32.NewIEEE()
		damage, err := m.method.unpack(ctx, &boundedWriter{io.MultiWriter(w, sum), m.size}, packed, a.store.limits)
		switch {
		case m.cut && errors.Is(err, fault.CorruptFile):
			err = nil // Too little is left to unpack anything.
		case !m.cut && sum.Sum32() != m.checksum:
			damage = fault.New(fault.CorruptFile, "it does not match its checksum in the archive; what was unpacked may be wrong")
		}
		return damage, err
	}
	if m.size <= inMemoryBytes {
		var content bytes.Buffer
		damage, err := fill(&content)
		s.SectionReader = io.NewSectionReader(bytes.NewReader(content.Bytes()), 0, int64(content.Len()))
		return damage, err
	}
	copied, err := a.stage(ctx, id, fill)
	if err != nil {
		return nil, err
	}
	s.SectionReader, s.copied = io.NewSectionReader(copied, 0, copied.Size()), copied.path
	return copied.Damage, nil
}

// A boundedWriter holds a member to the size that its archive declares.
type boundedWriter struct {
	io.Writer
	room int64
}

func (w *boundedWriter) Write(p []byte) (int, error) {
	if w.room -= int64(len(p)); w.room < 0 {
		return 0, fault.New(fault.CorruptFile, "it is longer than its archive says; copy the archive again")
	}
	return w.Writer.Write(p)
}

// stage opens a copy that is closed with the archive.
func (a *openArchive) stage(ctx context.Context, id string, fill filler) (*Object, error) {
	copied, err := a.store.staging.open(ctx, "extracted "+id, func(w io.Writer) (*fault.Error, error) {
		watch := a.file.Watch()
		defer watch.Close()
		damage, err := fill(w)
		return damage, cmp.Or(watch.Check(), err)
	})
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return nil, errors.Join(errWatchClosed, copied.Close())
	}
	a.copies = append(a.copies, copied)
	return copied, nil
}

func (a *openArchive) close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	err := a.file.Close()
	for _, copied := range a.copies {
		err = errors.Join(err, copied.Close())
	}
	a.copies, a.closed = nil, true
	return err
}

func (s *memberSource) Name() string { return path.Base(s.name) }

func (s *memberSource) CurrentSize(context.Context) (int64, error) { return s.Size(), nil }

func (s *memberSource) Sibling(ctx context.Context, name string) (sdk.Source, error) {
	if name == "" || name == "." || name == ".." || strings.ContainsAny(name, `/\`) {
		return nil, fault.New(fault.InvalidRequest, "%q is not the name of a file in the same folder", name)
	}
	sibling, err := s.archive.member(ctx, path.Join(path.Dir(s.name), name))
	if err == nil && sibling.Damage != nil && sibling.Damage.Kind == fault.CorruptFile {
		err = sibling.Damage
	}
	if err != nil {
		failure := fault.From(err, fault.StorageError)
		return nil, fault.New(failure.Kind, "%s: %s", name, failure.Message)
	}
	return sibling, nil
}

func (s *memberSource) LocalPath(ctx context.Context) (string, error) {
	if s.copied != "" {
		return s.copied, nil
	}
	copied, err := s.archive.stage(ctx, memberIdentity(s.archive.file.Identity, s.name).ID, func(w io.Writer) (*fault.Error, error) {
		_, err := io.Copy(w, io.NewSectionReader(s, 0, s.Size()))
		return nil, err
	})
	if err != nil {
		return "", err
	}
	return copied.path, nil
}

// Close has nothing to do, since the archive holds what is open.
func (*memberSource) Close() error { return nil }
