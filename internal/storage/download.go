package storage

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
)

// A download reads a range of one version of a file, over as many requests as it takes.
type download struct {
	ctx     context.Context
	service service
	name    string
	route   *route
	// version is that of the first response, unless it is set before.
	version *listing.Fingerprint
	// expected is the version that a cached redirect target must serve, if version is not set.
	expected listing.Fingerprint
	// direct bypasses a failed redirect target, until the original address has answered.
	direct bool
	// end is -1 for the end of the file.
	start, at, end int64
	// sum is the checksum of what has been read.
	sum uint32

	backoff backoff
	attempt attempt
	current *response
}

func (r *remote) download(ctx context.Context, name string, route *route, version *listing.Fingerprint, start, end int64) *download {
	return &download{ctx: ctx, service: r.service, name: name, route: route, version: version, start: start, at: start, end: end, backoff: backoff{retryPolicy: r.retryPolicy}}
}

// connect makes sure of a response whose body is at d.at.
func (d *download) connect() error {
	for d.current == nil {
		want := d.nextRequest()
		err := d.request(want)
		if errors.Is(err, errPrecondition) && want.ifMatch != "" {
			err = d.requestUnconditionally(want)
		}
		if err == nil {
			d.route.served(want, d.current)
			break
		}
		d.close()
		// An expired or spent target may answer anything, even a page with a status of 200.
		if _, passing := errors.AsType[transient](err); want.target != "" && d.ctx.Err() == nil && (!passing || d.backoff.failures > 0) {
			d.route.drop(want.target)
			if d.direct = true; !passing {
				continue
			}
		}
		if err := d.backoff.pause(d.ctx, err); err != nil {
			return err
		}
	}
	d.direct = false
	return nil
}

func (d *download) nextRequest() (want request) {
	if d.end >= 0 {
		want.byteRange = fmt.Sprintf("bytes=%d-%d", d.at, d.end-1)
	} else if d.at > 0 && d.version.Size >= 0 {
		want.byteRange = fmt.Sprintf("bytes=%d-", d.at)
	}
	target, conditional := d.route.plan(d.version != nil)
	if !d.direct {
		want.target = target
	}
	if d.version != nil && conditional {
		want.ifMatch = ifMatch(*d.version)
	}
	return want
}

// requestUnconditionally finds out whether a failed If-Match stands for a change. A server whose
// ETag lacks the quotes fails it for the same file.
func (d *download) requestUnconditionally(want request) error {
	d.close()
	want.ifMatch = ""
	if err := d.request(want); err != nil {
		return err
	}
	if d.current.version.ETag == "" {
		return errChanged
	}
	d.route.stopConditions()
	return nil
}

func (d *download) request(want request) error {
	d.attempt = newAttempt(d.ctx, d.backoff.stall)
	err := d.attempt.step(func() (err error) {
		d.current, err = d.service.get(d.attempt.ctx, d.name, want)
		return err
	})
	switch {
	case d.version != nil && isWithdrawn(d.name, err):
		return withdrawn(fault.StorageError, err)
	case d.version != nil && errors.Is(err, fault.SourceNotFound):
		return fault.New(fault.StorageError, "%w: it has been removed", errChanged)
	case err != nil:
		return err
	case d.version != nil && !sameVersion(*d.version, d.current.version):
		return errChanged
	case d.version == nil && want.target != "" && !sameVersion(d.expected, d.current.version):
		return errChanged // The address itself is asked next.
	case d.current.partial && (d.current.start > d.at || d.current.end <= d.at):
		return errNoRange
	case d.version == nil:
		d.version = &d.current.version
	}
	return d.skip()
}

// isWithdrawn reports whether err is what a web address answers once it has been used up.
func isWithdrawn(name string, err error) bool {
	return Scheme(name) != "s3" && (errors.Is(err, fault.SourceNotFound) || errors.Is(err, errDenied))
}

func withdrawn(kind fault.Kind, refusal error) error {
	cause, _, _ := strings.Cut(fault.From(refusal, kind).Message, ";")
	return fault.New(kind, "the address worked at first, and now %s; the file was removed, or the link has expired or is a one-time link. Download such a file, and read the copy", cause)
}

// sameVersion compares the fields that both fingerprints have.
func sameVersion(a, b listing.Fingerprint) bool {
	if a.Size < 0 || b.Size < 0 {
		a.Size = b.Size
	}
	if a.ETag == "" || b.ETag == "" {
		return a.Size == b.Size && (a.Modified.IsZero() || b.Modified.IsZero() || a.Modified.Unix() == b.Modified.Unix())
	}
	return a.Equal(b)
}

// skip passes over what a server that ignores Range sends before d.at. If that is just
// what has been read already, it must be the same again.
func (d *download) skip() error {
	if d.current.start == d.at {
		return nil
	}
	var sum uint32
	buffer := make([]byte, blockBytes)
	for left := d.at - d.current.start; left > 0; {
		n, err := d.readBody(buffer[:min(left, blockBytes)])
		left, sum = left-int64(n), crc32.Update(sum, crc32.IEEETable, buffer[:n])
		if left > 0 && errors.Is(err, io.EOF) {
			return errCut
		} else if left > 0 && err != nil {
			return err
		}
	}
	if d.current.start == d.start && sum != d.sum {
		return errChanged
	}
	return nil
}

var errCut = transient{cause: "the server's answer is cut short"}

func (d *download) readBody(p []byte) (n int, err error) {
	err = d.attempt.step(func() (err error) {
		if n, err = d.current.body.Read(p); err != nil && err != io.EOF { // A wrapped EOF is no clean end.
			return networkFault(err)
		}
		return err
	})
	return n, err
}

// left returns how many bytes are still to come, or -1 if that is unknown.
func (d *download) left() int64 {
	switch {
	case d.version == nil || d.end < 0 && d.version.Size < 0:
		return -1
	case d.end < 0 || d.version.Size >= 0 && d.version.Size < d.end:
		return d.version.Size - d.at
	}
	return d.end - d.at
}

func (d *download) Read(p []byte) (int, error) {
	for d.left() != 0 {
		if err := d.connect(); err != nil {
			return 0, err
		}
		if left := d.left(); left >= 0 {
			p = p[:min(int64(len(p)), left)]
		}
		n, err := d.readBody(p)
		d.at, d.sum = d.at+int64(n), crc32.Update(d.sum, crc32.IEEETable, p[:n])
		ended := errors.Is(err, io.EOF)
		switch {
		case ended && d.left() < 0:
			d.end = d.at
			return n, io.EOF
		case n > 0 || err == nil:
			d.backoff.receive(n)
			return n, nil // A body repeats its error.
		case ended && d.current.partial && d.current.end == d.at:
			d.close() // The server limits the size of a range.
			continue
		case ended:
			err = errCut
		}
		d.close()
		if err := d.backoff.pause(d.ctx, err); err != nil {
			return 0, err
		}
	}
	return 0, io.EOF
}

func (d *download) close() {
	if d.current != nil {
		_ = d.current.body.Close() // Reading has reported any fault.
		d.current = nil
	}
	if d.attempt.cancel != nil {
		d.attempt.cancel(nil)
	}
}
