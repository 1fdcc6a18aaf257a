package storage

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
)

// A snapshot is for message definitions and keys, not for logs.
const (
	maxSnapshotBytes, maxSnapshotNames = 64 << 20, 20_000
	maxIdleSnapshots                   = 8
)

// snapshots keeps private copies of what decoders' options name.
type snapshots struct {
	mu     sync.Mutex
	closed bool
	// kept is in order of last use.
	kept []*snapshot
}

type snapshot struct {
	// id changes when a file does.
	id, folder string
	users      int
}

// Snapshot returns the path of a private copy of a file or a folder of a confined store. The
// path stays the same while the files do, and is valid until release is called.
func (s *Store) Snapshot(ctx context.Context, name string) (copied string, release func(), err error) {
	if name, err = Inside(name); err != nil {
		return "", nil, err
	}
	leaves, err := s.leavesOf(ctx, name)
	if err != nil {
		return "", nil, err
	}
	hash := sha256.New()
	for _, leaf := range leaves {
		identity, err := s.Identify(ctx, leaf.Name)
		if err != nil {
			return "", nil, fault.From(err, fault.StorageError).InFile(path.Clean(leaf.Name))
		}
		_, _ = fmt.Fprintln(hash, identity.ID)
	}
	id := string(hash.Sum(nil))
	kept := s.snapshots.acquire(id)
	if kept == nil {
		if kept, err = s.takeSnapshot(ctx, id, leaves); err != nil {
			return "", nil, err
		}
	}
	return filepath.Join(kept.folder, name), func() { s.snapshots.release(kept) }, nil
}

// leavesOf returns a file, or all that lie beneath a folder, by name.
func (s *Store) leavesOf(ctx context.Context, name string) (leaves []listing.Leaf, _ error) {
	if leaf, err := s.Stat(ctx, name); !errors.Is(err, fault.SourceNotFound) {
		return []listing.Leaf{leaf}, err
	}
	prefixes, token := []string{name + "/"}, ""
	for done, pages := 0, 0; done < len(prefixes); pages++ {
		page, err := s.List(ctx, prefixes[done], token)
		if err != nil {
			return nil, err
		}
		leaves, prefixes = append(leaves, page.Leaves...), append(prefixes, page.Prefixes...)
		if max(len(leaves)+len(prefixes), pages) > maxSnapshotNames {
			return nil, fault.New(fault.LimitExceeded, "it holds more than %d files and folders; name a smaller folder", maxSnapshotNames)
		}
		if token = page.Next; token == "" {
			done++
		}
	}
	if len(leaves) == 0 {
		return nil, fault.New(fault.SourceNotFound, "there are no files there; check the path")
	}
	slices.SortFunc(leaves, func(a, b listing.Leaf) int { return strings.Compare(a.Name, b.Name) })
	return leaves, nil
}

func (s *Store) takeSnapshot(ctx context.Context, id string, leaves []listing.Leaf) (*snapshot, error) {
	folder, err := os.MkdirTemp("", "unspool-option-")
	if err != nil {
		return nil, stagingFault(err)
	}
	room := int64(maxSnapshotBytes)
	for i := 0; i < len(leaves) && err == nil; i++ {
		err = s.copyInto(ctx, folder, leaves[i].Name, &room)
	}
	taken := &snapshot{id: id, folder: folder, users: 1}
	if err == nil {
		err = s.snapshots.add(taken)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	return taken, nil
}

func (s *Store) copyInto(ctx context.Context, folder, name string, room *int64) error {
	object, err := s.openStored(ctx, name, true)
	if err != nil {
		return err
	}
	defer object.Close() //nolint:errcheck // It was only read.
	if *room -= object.Size(); *room < 0 {
		return fault.New(fault.LimitExceeded, "it holds more than %d MiB; name a smaller folder", maxSnapshotBytes>>20)
	}
	data, err := io.ReadAll(io.NewSectionReader(object, 0, object.Size()))
	if err != nil {
		return err
	}
	target := filepath.Join(folder, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o700), os.WriteFile(target, data, 0o600)); err != nil {
		return stagingFault(err)
	}
	return nil
}

func (s *snapshots) acquire(id string) *snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, kept := range s.kept {
		if kept.id == id {
			kept.users++
			return kept
		}
	}
	return nil
}

func (s *snapshots) add(taken *snapshot) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return fault.New(fault.Canceled, "the registry has been closed")
	}
	s.kept = append(s.kept, taken)
	return nil
}

func (s *snapshots) release(used *snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	used.users--
	s.kept = append(slices.DeleteFunc(s.kept, func(other *snapshot) bool { return other == used }), used)
	excess := len(s.kept) - maxIdleSnapshots
	s.kept = slices.DeleteFunc(s.kept, func(old *snapshot) bool {
		if excess <= 0 || old.users > 0 {
			return false
		}
		excess--
		return os.RemoveAll(old.folder) == nil
	})
}

func (s *snapshots) close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, kept := range s.kept {
		err = errors.Join(err, os.RemoveAll(kept.folder))
	}
	return err
}
