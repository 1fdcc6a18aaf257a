package storage

import (
	"errors"
	"io"
	"io/fs"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// An Object is an open file, as its decoder sees it.
type Object struct {
	source
	// Identity is that of the stored file, before any unpacking.
	Identity
	// Head is the first bytes, enough to tell the format by.
	Head []byte
	// Damage is what unpacking found wrong with the wrapper.
	Damage *fault.Error
	// OnSibling, if set, gets the name of each sibling that the decoder asks for, on any goroutine.
	OnSibling func(name string)

	// path is empty for a remote file, and release is set for a copy.
	name, path string
	release    func()
	// folder is set if path is relative to it, and must not lead out of it.
	folder string
	// opened is set for a local file.
	opened fs.FileInfo
	// packed is the wrapper that this one was unpacked from. It is open only if its pin needs that.
	packed *Object
	// archive is the file that this one is a member of.
	archive *Object
}

type source interface {
	sdk.Source
	io.Closer
}

// HeadBytes is the maximum length of Head.
const HeadBytes = 64

func (o *Object) readHead() error {
	o.Head = make([]byte, HeadBytes)
	n, err := o.ReadAt(o.Head, 0)
	if o.Head = o.Head[:n]; errors.Is(err, fault.StorageError) || !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// Name returns the file's name without its folder, and without a wrapper's ending.
func (o *Object) Name() string { return o.name }

// OnDisk returns the path of the bytes, which is empty if only the host can reach
// them, and an id that changes when they do. With a folder, the path is relative to that.
func (o *Object) OnDisk() (folder, path, id string) { return o.folder, o.path, o.ID }

// Costly reports whether opening the file takes a request or a copy.
func (o *Object) Costly() bool { return o.path == "" || o.release != nil }

// Expect tells which bytes are about to be read, so that they are fetched ahead in few
// requests, and no others with them. It calls ranges only if that would help.
func (o *Object) Expect(ranges func() []scan.Range) {
	if f, ok := o.source.(*remoteFile); ok && f.staged == nil && f.Size() > smallBytes {
		f.ahead.expect(ranges(), f.Size())
	}
}

// Close closes the file.
func (o *Object) Close() error {
	err := o.source.Close()
	if o.packed != nil && o.packed.pinReadsBytes() {
		err = errors.Join(err, o.packed.Close())
	}
	if o.release != nil {
		o.release()
		o.release = nil
	}
	return err
}
