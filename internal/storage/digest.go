package storage

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
)

// A small side file counts by its content, so that a fresh checkout of it is no change. A large
// one, and those of a large folder, count by size and time, as logs do. Lakes and checkpoints
// store the digests, so these bounds can never change.
const maxHashedBytes, maxHashedFiles = 8 << 20, 256

const (
	// The digest of a large folder is reused for this many times what its listing took, which
	// bounds the share of that in a read of many logs.
	treeReuseFactor = 20
	maxKeptDigests  = 4096
)

// digests remembers those of contents by identity, and those of large folders by name.
type digests struct {
	mu   sync.Mutex
	kept map[string]keptDigest
}

type keptDigest struct {
	text string
	// expires is zero for never.
	expires time.Time
}

func (d *digests) get(key string) (string, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	kept, ok := d.kept[key]
	return kept.text, ok && (kept.expires.IsZero() || time.Now().Before(kept.expires))
}

func (d *digests) put(key string, digest keptDigest) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.kept == nil || len(d.kept) >= maxKeptDigests {
		d.kept = map[string]keptDigest{}
	}
	d.kept[key] = digest
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}

// DigestTree returns a text that changes when a file does, or any beneath a folder but the hidden
// ones. What is missing or cannot be read counts as such: the decoder meets the error, if it
// needs the file.
func (s *Store) DigestTree(ctx context.Context, name string) string {
	key := "tree " + name
	if digest, ok := s.digests.get(key); ok {
		return digest
	}
	if s.root != nil {
		if inside, err := Inside(name); err == nil {
			name = inside
		}
	}
	if leaf, err := s.Stat(ctx, name); !errors.Is(err, fault.SourceNotFound) {
		return shortHash(s.versionOf(ctx, leaf, err))
	}
	began, prefix := time.Now(), strings.TrimSuffix(name, "/")+"/"
	leaves := s.visibleLeaves(ctx, prefix)
	isLarge := len(leaves) > maxHashedFiles
	var text strings.Builder
	for _, leaf := range leaves {
		version := sizeAndTime(leaf)
		if !isLarge {
			version = s.versionOf(ctx, leaf, nil)
		}
		fmt.Fprintf(&text, "%q %s\n", strings.TrimPrefix(leaf.Name, prefix), version)
	}
	digest := shortHash(text.String())
	if isLarge && ctx.Err() == nil {
		s.digests.put(key, keptDigest{digest, time.Now().Add(treeReuseFactor * time.Since(began))})
	}
	return digest
}

// visibleLeaves returns the files beneath a prefix by name, without what cannot be listed.
func (s *Store) visibleLeaves(ctx context.Context, prefix string) (leaves []listing.Leaf) {
	isHidden := func(name string) bool { return strings.HasPrefix(path.Base(name), ".") }
	for prefixes, token := []string{prefix}, ""; len(prefixes) > 0; {
		page, _ := s.List(ctx, prefixes[0], token)
		leaves, prefixes = append(leaves, page.Leaves...), append(prefixes, slices.DeleteFunc(slices.Clone(page.Prefixes), isHidden)...)
		if token = page.Next; token == "" {
			prefixes = prefixes[1:]
		}
	}
	leaves = slices.DeleteFunc(leaves, func(leaf listing.Leaf) bool { return isHidden(leaf.Name) })
	slices.SortFunc(leaves, func(a, b listing.Leaf) int { return strings.Compare(a.Name, b.Name) })
	return leaves
}

// DigestSibling is [Store.DigestTree] for the file of that name beside a log.
func (s *Store) DigestSibling(ctx context.Context, log, name string) string {
	if r := s.root; r != nil && r.only != "" && !IsArchive(r.only) {
		// A root that is one file lists no other, though that file's decoder may open them.
		identity, _ := r.inner.identify(ctx, r.prefix+name)
		return shortHash(identity.ID)
	}
	leaf, err := s.Stat(ctx, s.siblingOf(log, name))
	return shortHash(s.versionOf(ctx, leaf, err))
}

// SiblingChangedSince reports whether the file of that name beside a log was written after t.
func (s *Store) SiblingChangedSince(ctx context.Context, log, name string, t time.Time) bool {
	leaf, err := s.Stat(ctx, s.siblingOf(log, name))
	return err == nil && leaf.Fingerprint.Modified.After(t)
}

func (s *Store) siblingOf(log, name string) string {
	b, _ := s.backend(log) // The log has been opened by this name.
	if r, ok := b.(*remote); ok {
		return r.service.sibling(log, name)
	}
	local, _ := LocalPath(log)
	folder, _ := filepath.Split(local)
	return folder + name
}

func sizeAndTime(leaf listing.Leaf) string {
	return fmt.Sprint(leaf.Fingerprint.Size, " ", Version(leaf.Fingerprint, time.Time.UnixNano))
}

// versionOf takes the results of Stat.
func (s *Store) versionOf(ctx context.Context, leaf listing.Leaf, err error) (version string) {
	if err == nil && (leaf.Fingerprint.Size > maxHashedBytes || leaf.Fingerprint.ETag != "") {
		return sizeAndTime(leaf)
	}
	if err == nil {
		version, err = s.hashContent(ctx, leaf.Name)
	}
	if err != nil {
		return string(fault.From(err, fault.StorageError).Kind)
	}
	return version
}

func (s *Store) hashContent(ctx context.Context, name string) (string, error) {
	identity, err := s.Identify(ctx, name)
	if err != nil {
		return "", err
	}
	if digest, ok := s.digests.get(identity.ID); ok {
		return digest, nil
	}
	object, err := s.openStored(ctx, name, true)
	if err != nil {
		return "", err
	}
	defer object.Close() //nolint:errcheck // It is only read.
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(object, 0, object.Size())); err != nil {
		return "", err
	}
	digest := fmt.Sprintf("%x", hash.Sum(nil))
	if object.Lasting {
		s.digests.put(object.ID, keptDigest{text: digest})
	}
	return digest, nil
}
