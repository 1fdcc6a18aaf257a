package storage

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/unspool/unspool/core/fault"
)

// A pin identifies the stored bytes that a plan was made from. Unlike an [Identity] it holds
// on other machines, for a copy, and for a log that has only grown since.
type pin struct {
	size int64
	// content is a checksum of a remote file's version, or of a local one's first and last bytes.
	content uint32
	// place is a checksum of a local file's host name and path. Where it matches, modified is
	// compared too, to catch a change in the middle of the file.
	place    uint32
	modified int64
}

const (
	// The first number is the version of the text.
	pinFormat   = "1-%x-%x-%x-%x"
	pinEndBytes = 64 << 10
)

var hostname = sync.OnceValue(func() string { name, _ := os.Hostname(); return name })

// OpenPinned is Open, but fails with source-changed unless the file is the one that gave the
// pin. An empty pin fits any file.
func (s *Store) OpenPinned(ctx context.Context, name, pin string) (*Object, error) {
	return s.open(ctx, name, true, pin)
}

// Pin returns text for [Store.OpenPinned], which is empty if a server tells no version.
func (o *Object) Pin() (string, error) {
	o = o.stored()
	if f, remote := o.source.(*remoteFile); remote && !f.seen.lasting() {
		return "", nil
	}
	p, err := o.pinAt(o.Size())
	return fmt.Sprintf(pinFormat, p.size, p.content, p.place, p.modified), err
}

// stored returns the file on disk or on a server that the object's bytes come from.
func (o *Object) stored() *Object {
	if outer := cmp.Or(o.packed, o.archive); outer != nil {
		return outer.stored()
	}
	return o
}

// pinReadsBytes reports whether the file must stay open for Pin. A remote one needs only its version.
func (o *Object) pinReadsBytes() bool { return o.stored().path != "" }

// pinAt computes the pin as if a local file ended at size.
func (o *Object) pinAt(size int64) (pin, error) {
	if f, remote := o.source.(*remoteFile); remote {
		return pin{size: o.Size(), content: shortSum(Version(f.seen.version, time.Time.Unix))}, nil
	}
	head, sum := min(size, pinEndBytes), crc32.NewIEEE()
	tail := min(size-head, pinEndBytes)
	if _, err := io.Copy(sum, io.MultiReader(io.NewSectionReader(o, 0, head), io.NewSectionReader(o, size-tail, tail))); err != nil {
		return pin{}, fault.From(err, fault.StorageError)
	}
	return pin{size, sum.Sum32(), shortSum(hostname() + ":" + filepath.Join(o.folder, o.path)), o.opened.ModTime().UnixNano()}, nil
}

// shortSum hashes text so that a path cannot be recovered, since a pin may go to a service's client.
func shortSum(text string) uint32 {
	sum := sha256.Sum256([]byte(text))
	return crc32.ChecksumIEEE(sum[:])
}

func (o *Object) checkPin(text string) error {
	if text == "" {
		return nil
	}
	o = o.stored()
	var then pin
	if _, err := fmt.Sscanf(text, pinFormat, &then.size, &then.content, &then.place, &then.modified); err != nil || then.size < 0 {
		return fault.New(fault.InvalidPlan, "its pin %.80q is not one that this release makes; plan the read again", text)
	}
	now, err := o.pinAt(min(then.size, o.Size()))
	if err != nil {
		return err
	}
	rewritten := now.place == then.place && o.Size() == then.size && now.modified != then.modified
	if now.size != then.size || now.content != then.content || rewritten {
		return fault.New(fault.SourceChanged, "the file has changed since the read was planned, so its rows may not fit those of the other slices; start the whole read again")
	}
	return nil
}
