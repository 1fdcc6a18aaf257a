package dataflash

import (
	"fmt"

	"github.com/unspool/unspool/core/fault"
)

const maxLength = 255

// startsMessage reports whether b agrees with the sync word, as far as it goes.
func startsMessage(b []byte) bool {
	return (len(b) < 1 || b[0] == syncWord[0]) && (len(b) < 2 || b[1] == syncWord[1])
}

// isMessage reports whether b starts with a whole message that is followed by another, or by
// nothing. There are no checksums, so that is what tells a message from sync bytes in a value.
func (r *reader) isMessage(b []byte) bool {
	l := r.layoutAt(b)
	return l != nil && len(b) >= l.length && startsMessage(b[l.length:])
}

// isTorn reports whether another message starts within the current one, which has then lost bytes.
func (r *reader) isTorn(l *layout) bool {
	ahead, _ := r.log.Peek(l.length + maxLength + len(syncWord)) // The next read reports a failure.
	for i := 1; i < min(l.length, len(ahead)); i++ {
		if r.isMessage(ahead[i:]) {
			return true
		}
	}
	return false
}

// resynchronise moves from bytes that are no message to the next one, and reports them.
func (r *reader) resynchronise() error {
	start := r.log.Offset()
	for r.log.Skip(1); r.log.SkipTo([]byte(syncWord)); r.log.Skip(1) {
		found, err := r.atMessage()
		if err != nil {
			return err
		}
		if found {
			r.log.Warn(fmt.Errorf("%d bytes are no whole message of a type that the log defines", r.log.Offset()-start))
			return nil
		}
	}
	// A log from a flash chip ends with the rest of its last page.
	return fault.New(fault.TruncatedFile, "the last %d bytes are no whole message; every message before them is read", r.size-start)
}

func (r *reader) atMessage() (bool, error) {
	header, err := r.log.Peek(headerSize)
	l := r.layoutAt(header)
	if l == nil {
		return false, err
	}
	ahead, err := r.log.Peek(l.length + len(syncWord))
	return r.isMessage(ahead), err
}
