package stream

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/storage"
)

// An identity recognizes a local file under any name. Inodes are reused and files are
// rewritten in place, so it has a hash of some content too.
type identity struct {
	Inode uint64 `json:"inode,omitempty"`
	// Size is how many bytes the decoder has consumed.
	Size int64 `json:"size,omitempty"`
	// Sum is the hash of the bytes in Witness, which has the start and end of each range.
	Witness [][2]int64 `json:"witness,omitempty"`
	Sum     []byte     `json:"sum,omitempty"`
}

const (
	// A finished file is identified by this many bytes at each end.
	endBytes        = 2 << 10
	maxWitnessBytes = 64 << 10
	maxWitnesses    = 8
)

func endsOf(size int64) []scan.Range {
	return []scan.Range{{End: uint64(min(size, endBytes))}, {Start: uint64(max(0, size-endBytes)), End: uint64(size)}}
}

// A fileStat is a file's current name, size, time and inode.
type fileStat struct {
	uri, name string
	// entry is as the listing had it, and zero for a file that no source names.
	entry       catalog.File
	fingerprint listing.Fingerprint
	inode       uint64
}

func (s *fileStat) isLocal() bool { return !storage.IsRemote(s.uri) && !storage.IsLocalMember(s.uri) }

func (s *fileStat) isWrapped() bool { return storage.Unwrapped(s.name) != s.name }

// hasSidecar reports whether a part of a local file lies beside it, as in a write-ahead log.
// Nothing else gives such a file an ETag.
func (s *fileStat) hasSidecar() bool { return s.isLocal() && s.entry.Fingerprint.ETag != "" }

// refresh looks at a local file again, and reports whether it is there.
func (s *fileStat) refresh() bool {
	if !s.isLocal() {
		return true
	}
	info, err := os.Stat(s.uri)
	if err != nil {
		// Reading it will tell what else is wrong.
		return !errors.Is(err, fs.ErrNotExist)
	}
	s.fingerprint, s.inode = listing.Fingerprint{Size: info.Size(), Modified: info.ModTime().UTC()}, inodeOf(info)
	return true
}

// identify returns the identity of the file's first bytes.
func (s *fileStat) identify(size int64, witness []scan.Range) (id identity, err error) {
	id = identity{Inode: s.inode, Size: size}
	if !s.isLocal() {
		return id, nil
	}
	for _, r := range witness[:min(len(witness), maxWitnesses)] {
		id.Witness = append(id.Witness, [2]int64{int64(r.Start), int64(min(r.End, r.Start+maxWitnessBytes))})
	}
	id.Sum, err = hashOfFile(s.uri, id.Witness)
	return id, err
}

func hashOfFile(path string, ranges [][2]int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fault.New(fault.StorageError, "the file cannot be read: %w", errors.Unwrap(err))
	}
	defer f.Close() //nolint:errcheck // It was only read.
	return hashOf(f, ranges)
}

func hashOf(content io.ReaderAt, ranges [][2]int64) ([]byte, error) {
	hash, buffer := sha256.New(), make([]byte, endBytes)
	for _, r := range ranges {
		if _, err := io.CopyBuffer(hash, io.NewSectionReader(content, r[0], r[1]-r[0]), buffer); err != nil {
			return nil, fault.New(fault.StorageError, "the file cannot be read: %w", err)
		}
	}
	return hash.Sum(nil)[:12], nil
}

const disappeared = "has disappeared"

// differs says why s, which has been refreshed, is not the file that f has read. It
// returns "" if it is.
func (f *file) differs(s *fileStat) (string, error) {
	switch size := s.fingerprint.Size; {
	case !s.isLocal():
		if !f.Seen.Equal(s.fingerprint) {
			return "has been replaced", nil
		}
		return "", nil
	// A copy that keeps the time, or a disk that is mounted again, gives an old file a new inode.
	case s.inode != f.Inode && !f.Seen.Equal(s.fingerprint):
		return "has been replaced", nil
	case size < f.Size:
		return "has become shorter", nil
	case f.Sum == nil: // It is blank.
		return "", nil
	}
	sum, err := hashOfFile(s.uri, f.Witness)
	switch {
	case err != nil && !s.refresh():
		return disappeared, nil
	case err != nil:
		return "", fault.From(err, fault.StorageError).InFile(s.name)
	case string(sum) != string(f.Sum):
		return "has been rewritten", nil
	case f.isFinal() && s.fingerprint.Size > f.Size:
		return "has grown after it was read as a finished file", nil
	}
	return "", nil
}

// hasWitness reports whether the identity has hashed any of the file's bytes.
func (f *file) hasWitness() bool { return f.Size > 0 && len(f.Witness) > 0 }

// isSkippedByName reports whether any file at f's URI is skipped, as a table of another topic
// is.
func (f *file) isSkippedByName() bool { return f.Skipped && f.Sum == nil }

// isBlank reports whether nothing has been read from f, so that any file may take its place.
func (f *file) isBlank() bool {
	return f.Row == 0 && len(f.Witness) == 0 && !f.Finished && !f.Skipped && !f.Behind
}

// isAt reports whether f is still what the URI names.
func (f *file) isAt(uri string) bool {
	s := &fileStat{uri: uri}
	if !s.isLocal() {
		return true
	}
	if !s.refresh() {
		return false
	}
	why, err := f.differs(s)
	return why == "" && err == nil
}
