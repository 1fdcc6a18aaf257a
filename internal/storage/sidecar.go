package storage

import (
	"context"
	"errors"

	"github.com/unspool/unspool/core/fault"
)

// Sidecar returns the name of the file that is called as name is, with an ending added.
func Sidecar(name, ending string) string {
	address, query := CutQuery(name)
	return address + ending + query
}

// WithSidecars returns an identity that also changes when one of the file's sidecars does.
func (s *Store) WithSidecars(ctx context.Context, file Identity, name string, endings []string) Identity {
	for _, ending := range endings {
		switch sidecar, err := s.identifySidecar(ctx, name, ending); {
		case err == nil:
			file = Identity{ID: file.ID + " with " + sidecar.ID, Lasting: file.Lasting && sidecar.Lasting}
		case !errors.Is(err, fault.SourceNotFound):
			file.Lasting = false // The decoder meets the error, if it needs the sidecar.
		}
	}
	return file
}

// identifySidecar looks beside a root that is one file, as that file's decoder does.
func (s *Store) identifySidecar(ctx context.Context, name, ending string) (Identity, error) {
	if r := s.root; r != nil && r.only != "" && !IsArchive(r.only) {
		return r.inner.identify(ctx, r.prefix+r.stored+ending)
	}
	return s.Identify(ctx, Sidecar(name, ending))
}
