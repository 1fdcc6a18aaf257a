package layout

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/unspool/unspool/core/fault"
)

const searchBytes = 4 << 10

// recover moves on from a flawed record to the next sound one, or ends the pass.
func (p *pass) recover(fr frame, found flaw) error {
	if found == cut && (p.sync == nil || fr.topic != nil || fr.size == 0) {
		return p.cutShort()
	}
	if err := p.checkZeroTail(); err != nil {
		return err
	}
	cause, start := p.explain(fr, found), p.log.Offset()
	if p.sync != nil {
		// The length of an unlisted type may be damaged, which a later record would show.
		if foundRecord := p.resynchronize(); !foundRecord && found == cut {
			return p.cutShort()
		}
	} else {
		size := p.trueSize(fr, found)
		if size == 0 || p.readErr != nil {
			return cmp.Or(p.readErr, errors.New(cause))
		}
		p.log.Skip(size)
	}
	p.log.Warn(fmt.Errorf("%s; %d bytes are passed over", cause, p.log.Offset()-start))
	return nil
}

// cutShort reads past the end, which is how a loop says that the file is cut.
func (p *pass) cutShort() error {
	p.log.Skip(int(p.left()) + 1)
	return io.ErrUnexpectedEOF
}

func (p *pass) explain(fr frame, found flaw) string {
	subject := fmt.Sprintf("a record of type %d", fr.id)
	if fr.topic != nil {
		subject = "a record of " + fr.topic.name
	}
	switch found {
	case noSync:
		return "the sync word is missing"
	case unknownSize:
		return subject + " is not among the manifest's topics, so its length is unknown"
	case wrongChecksum:
		return subject + " has a wrong checksum"
	case interrupted:
		return subject + " is cut short by the next one"
	}
	head := p.peek(p.headSize)
	if len(head) < p.headSize {
		return subject + " cannot be read"
	}
	length := p.lengthField.Int(head[p.structAt:])
	if fr.topic == nil {
		return fmt.Sprintf("%s gives the length %d, which cannot be right", subject, length)
	}
	return fmt.Sprintf("%s gives the length %d, where %s makes it %d (is the header that of the log's writer?)",
		subject, length, fr.topic.typeName, fr.topic.length)
}

// resynchronize moves to the next sound record of a listed type, and reports whether
// there is one. It stops too where the file may end within one.
func (p *pass) resynchronize() bool {
	for p.log.Skip(1); ; {
		window := p.peek(int(min(searchBytes, max(0, p.left()-int64(p.headSize)))) + p.headSize)
		if len(window) == 0 {
			return false
		}
		// Without a match, a sync word may still straddle the window's end.
		skip := len(window) - p.syncAt - len(p.sync) + 1
		if i := bytes.Index(window[min(p.syncAt, len(window)):], p.sync); i >= 0 {
			skip = i
		}
		if skip > 0 {
			p.log.Skip(skip)
			continue
		}
		var fr frame
		found := p.parseHead(window, &fr)
		if found == sound && fr.topic != nil {
			_, found = p.inspect(&fr)
		}
		if found == cut || found == sound && fr.topic != nil {
			return found == sound
		}
		p.log.Skip(1)
	}
}

// trueSize returns the size of a flawed record in a log without a sync word, or 0. Either
// its length is damaged or its struct has changed, and what follows tells which.
func (p *pass) trueSize(fr frame, found flaw) int {
	if found == wrongChecksum && fr.topic != nil && p.lengthField != nil {
		return fr.size // Type and length vouch for each other.
	}
	sizes := []int{fr.size}
	if fr.topic != nil {
		sizes = []int{fr.topic.size, fr.size}
	}
	// The one that leads sooner to a listed record is taken, and neither if they tie.
	best, fewest := 0, maxHops
	for _, size := range slices.Compact(sizes) {
		switch hops := p.hopsToListed(size, fr); {
		case hops < fewest:
			best, fewest = size, hops
		case hops == fewest:
			best = 0
		}
	}
	return best
}

const maxHops = 16

// hopsToListed counts the unlisted records from size bytes ahead up to a listed one, one like
// the flawed one, or the end of the file. It is maxHops if they lead to none of these.
func (p *pass) hopsToListed(size int, flawed frame) int {
	at, end := p.log.Offset()+int64(size), p.size
	for hops := 0; hops < maxHops && size > 0; hops++ {
		head := p.headAt(at) // Even past the end, so that a growing file is waited for.
		if at == end {
			return hops
		}
		var fr frame
		found := p.parseHead(head, &fr)
		switch {
		case found == sound && fr.topic != nil, fr == flawed:
			return hops
		case found == wrongLength && fr.topic != nil, found == sound:
			at, size = at+int64(fr.size), fr.size
		default:
			return maxHops
		}
	}
	return maxHops
}

// headAt returns the head of a record ahead of the log, or less. A near one costs no read.
func (p *pass) headAt(offset int64) []byte {
	if ahead := offset - p.log.Offset(); ahead <= 64<<10 {
		data := p.peek(int(ahead) + p.headSize)
		return data[min(int(ahead), len(data)):]
	}
	if offset >= p.size {
		return nil
	}
	head := make([]byte, p.headSize)
	n, err := p.log.Source().ReadAt(head, offset)
	if n < len(head) && !errors.Is(err, io.EOF) {
		p.readErr = fault.From(err, fault.StorageError)
	}
	return head[:n]
}

// checkZeroTail ends the pass if only zeros are left, as in a file that was given its
// size before its records.
func (p *pass) checkZeroTail() error {
	start, end := p.log.Offset(), p.size
	if p.nonzero >= start && p.nonzero > 0 || !isZero(p.peek(p.headSize)) {
		return nil
	}
	for at, size := start, int64(searchBytes); at < end; at, size = at+size, min(2*size, 1<<20) {
		block := make([]byte, min(size, end-at))
		if n, err := p.log.Source().ReadAt(block, at); n < len(block) {
			return fault.From(err, fault.StorageError)
		}
		if rest := bytes.TrimLeft(block, "\x00"); len(rest) > 0 {
			p.nonzero = at + int64(len(block)-len(rest))
			return nil
		}
		if err := p.log.Context().Err(); err != nil {
			return err
		}
	}
	return p.cutShort()
}

func isZero(data []byte) bool { return len(bytes.TrimLeft(data, "\x00")) == 0 }
