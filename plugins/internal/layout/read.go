package layout

import (
	"bytes"
	"fmt"
	"math"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk/record"
)

// A pass is one run of the loop. None of its state changes which rows there are.
type pass struct {
	*framing
	log  *record.Log
	size int64
	// streams are by topic, and start stands before the first record. skips is set if any is unwanted.
	streams []stream
	start   stream
	skips   bool
	// keyAt and keyMask are the results of findKey.
	keyAt   int
	keyMask uint64
	// unlisted are the types that have had their warning.
	unlisted map[int64]bool
	// nonzero is the offset of a byte that is known not to be zero.
	nonzero int64
	// readErr is the failure of a read ahead of the log.
	readErr error
}

// A flaw is what keeps the bytes at an offset from being a sound record.
type flaw uint8

const (
	sound flaw = iota
	cut        // the file ends within it
	noSync
	wrongLength
	unknownSize // of an unlisted type, without a length field
	wrongChecksum
	interrupted // another record begins within it
)

// A frame is what the head of a record says.
type frame struct {
	topic *topic // nil if the type is not listed
	id    int64
	size  int
}

func (f *framing) loop(log *record.Log) error {
	p := &pass{framing: f, log: log, size: log.Source().Size(), unlisted: map[int64]bool{}}
	for _, t := range f.topics {
		out := log.Payloads(t.name)
		out.Describe(t.typeName, "cstruct")
		out.SetCodec(t.row, nil)
		unwanted := !out.Wanted() && f.typeField != nil && f.sync == nil && f.checksum.size == 0
		p.streams = append(p.streams, stream{size: t.size, unwanted: unwanted, topic: t, out: out})
		p.skips = p.skips || unwanted
	}
	p.keyAt, p.keyMask = f.findKey()
	if f.assumption != nil {
		log.Warn(f.assumption)
	}
	if err := p.skipFileHeader(); err != nil {
		return err
	}
	log.Restartable()
	for p.readCommon() {
		if err := p.readRecord(); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) skipFileHeader() error {
	size := 0
	for _, magic := range p.magic {
		start, err := p.log.Peek(len(magic))
		if err != nil {
			return err
		}
		if bytes.HasPrefix([]byte(magic), start) {
			size = max(size, len(magic))
		}
	}
	if p.fileHeader > 0 && !p.fileHeaderAfterMagic {
		size = 0
	}
	p.log.Skip(size + p.fileHeader)
	return nil
}

func (f *framing) typeOf(head []byte) int64 {
	if f.typeField == nil {
		return 0
	}
	return f.typeField.Int(head[f.structAt:]) & f.typeMask
}

func (f *framing) topicOf(id int64) *topic {
	if uint64(id) < uint64(len(f.small)) {
		return f.small[id]
	}
	return f.large[id]
}

func (p *pass) readRecord() error {
	var fr frame
	data, found := p.inspect(&fr)
	if found != sound {
		return p.recover(fr, found)
	}
	t := fr.topic
	if t == nil {
		if err := p.checkZeroTail(); err != nil {
			return err
		}
		p.warnUnlisted(fr.id)
		p.log.Skip(fr.size)
		return nil
	}
	time, ok := t.clock.read(data)
	if time == 0 && isZero(data) {
		if err := p.checkZeroTail(); err != nil {
			return err
		}
	}
	if !ok {
		p.log.Warn(fmt.Errorf("a record of %s has a time that no clock can hold, and is passed over; check time_unit", t.name))
	}
	if _, err := p.log.Bytes(fr.size); err != nil || !ok {
		return err
	}
	p.streams[t.index].out.Add(time, data[t.rowAt:fr.size-p.checksum.size])
	return nil
}

func (p *pass) warnUnlisted(id int64) {
	// The log shows only so many warnings, and counts the rest.
	const remembered = 1 << 16
	if p.unlisted[id] || !p.log.Listing() || len(p.unlisted) == remembered {
		return
	}
	p.unlisted[id] = true
	p.log.Warn(fault.New(fault.UnreadFields, "records of type %d are passed over; to read them, add that type to the manifest's topics", id))
}

// peek leaves a failure to the log, which keeps its first and gives no more bytes.
func (p *pass) peek(n int) []byte {
	data, _ := p.log.Peek(n)
	return data
}

// parseHead fills fr. If the length is wrong, the size is the one stated, or 0 if none can be that.
func (f *framing) parseHead(head []byte, fr *frame) flaw {
	*fr = frame{}
	if f.sync != nil && !f.hasSync(head) {
		return noSync
	}
	if len(head) < f.headSize {
		return cut
	}
	fr.id = f.typeOf(head)
	fr.topic = f.topicOf(fr.id)
	if f.lengthField == nil {
		if fr.topic == nil {
			return unknownSize
		}
		fr.size = fr.topic.size
		return sound
	}
	payload := f.lengthField.Int(head[f.structAt:]) - f.overhead
	if payload < 0 || payload > math.MaxInt32/2 {
		return wrongLength
	}
	fr.size = f.headSize + int(payload) + f.checksum.size
	if fr.topic != nil && fr.size != fr.topic.size {
		return wrongLength
	}
	return sound
}

// hasSync reports whether data has the sync word in its place, as far as it goes.
func (f *framing) hasSync(data []byte) bool {
	data = data[min(f.syncAt, len(data)):]
	n := min(len(data), len(f.sync))
	return string(data[:n]) == string(f.sync[:n])
}

// inspect checks the record at the log's offset, and returns its bytes unless it is to be passed over.
func (p *pass) inspect(fr *frame) ([]byte, flaw) {
	if found := p.parseHead(p.peek(p.headSize), fr); found != sound {
		return nil, found
	}
	if fr.topic == nil && (p.sync == nil && p.checksum.size == 0 || int64(fr.size) >= p.log.Limits().RecordBytes) {
		if int64(fr.size) > p.left() {
			return nil, cut
		}
		return nil, sound
	}
	data := p.peek(fr.size)
	switch {
	case len(data) < fr.size:
		return nil, cut
	case p.checksum.size > 0:
		if !p.checksum.matches(data) {
			return nil, wrongChecksum
		}
	case p.sync != nil && p.isInterrupted(data):
		return nil, interrupted
	}
	return data, sound
}

// isInterrupted finds a record that lost bytes, which only a checksum would show
// otherwise: no sync word follows it, and the head of a listed record lies within it.
func (p *pass) isInterrupted(record []byte) bool {
	size := len(record)
	// Looking past the last record of a growing file holds it back, so that needs a reason.
	if p.left() < int64(size+p.headSize) && !p.mayHoldSync(record) {
		return false
	}
	data := p.peek(size + p.headSize)
	if len(data) < size || p.hasSync(data[size:]) {
		return false
	}
	var inner frame
	for at := 1; at < size; at++ {
		if p.parseHead(data[at:], &inner) == sound && inner.topic != nil {
			return true
		}
	}
	return false
}

func (f *framing) mayHoldSync(record []byte) bool {
	for at := 1; at < len(record); at++ {
		if f.hasSync(record[at:]) {
			return true
		}
	}
	return false
}

func (p *pass) left() int64 { return p.size - p.log.Offset() }
