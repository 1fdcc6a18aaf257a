package mcapfile

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/internal/container"
)

// One read of this many bytes at the end of a file usually holds its summary.
const tailBytes = 16 << 10

// NewReader returns the reader of an MCAP file.
func NewReader(file container.File) container.Reader { return reader{file} }

type reader struct{ container.File }

func (r reader) Index(ctx context.Context) (*container.Index, error) {
	cursor := r.NewCursor(ctx, magicBytes)
	defer cursor.Close()
	if r.Size <= tailBytes {
		cursor.Ahead = r.Size
	}
	if err := checkMagic(cursor); err != nil {
		return nil, err
	}
	footer, err := readFooter(cursor)
	if err != nil {
		return nil, err
	}
	s := newScanner(cursor, footer != nil)
	if s.Tail = r.NoTail(); footer == nil {
		if s.Tail, err = r.FindTail(ctx); err != nil {
			return nil, err
		}
	}
	if footer != nil && footer.summaryStart != 0 {
		index, err := readSummary(cursor, footer)
		switch {
		case container.IsDamage(err):
			s.stopAtSummary = true
			s.Warn(fault.New(fault.CorruptFile, "the summary is broken: %v; the messages can be found without it", err).
				AtOffset(footer.offset))
		case !errors.Is(err, errIncomplete):
			return index, err
		}
	}
	return s.scan()
}

func checkMagic(cursor *container.Cursor) error {
	start, err := cursor.Peek(0, magicBytes)
	switch {
	case err != nil || string(start) == Magic:
		return err
	case len(start) < len(Magic) && string(start) == Magic[:len(start)]:
		return fault.New(fault.CorruptFile, "the file ends after %d bytes, before any record", len(start)).AtOffset(0)
	case len(start) == len(Magic) && string(start[:7]) == "\x89MCAP0\n":
		return fault.New(fault.CorruptFile, "its line ends were converted as if it were text, for instance by Git; get a binary copy").AtOffset(0)
	}
	return fault.New(fault.CorruptFile, "it starts with %q, not as an MCAP file does; if it has another format, name that with --format", start).
		AtOffset(0)
}

func (r reader) Records(c *container.Chunk) (container.Buffer, error) {
	stored, err := r.ReadChunk(c)
	if err != nil || c.Form == container.Loose {
		return stored, err
	}
	head, data, err := parseChunk(c, stored.Data)
	if err != nil {
		stored.Free()
		return container.Buffer{}, err
	}
	records := stored
	if records.Data = data; head.compression != "" {
		records, err = r.unpack(c, head, data)
		if stored.Free(); err != nil {
			return container.Buffer{}, err
		}
	}
	if c.Form == container.Whole && r.verifies(head) && head.checksum != crc32.ChecksumIEEE(records.Data) {
		records.Free()
		return container.Buffer{}, container.Damaged("its checksum is wrong")
	}
	return records, nil
}

func (r reader) verifies(head chunkHead) bool { return head.checksum != 0 && !r.Unverified }

func (r reader) ParseHead(c *container.Chunk, start []byte) (container.Head, error) {
	f := fields{rest: start}
	op, _, head := f.integer(1), f.uint64(), f.chunkHead()
	if f.short || op != opChunk || c.Size != 0 && uint64(c.Size) != head.size {
		return container.Head{}, container.Damaged("there is no such chunk record as the index says")
	}
	return container.Head{
		Length: int64(len(start) - len(f.rest)), Size: int64(head.size),
		Plain:       head.compression == "" && head.size == head.storedSize && !r.verifies(head),
		Compression: head.compression, Framing: prefixBytes + messageHeaderBytes,
	}, nil
}

func (reader) ParseMessage(start []byte) (channel uint32, length int64, ok bool) {
	f := fields{rest: start}
	op, size, channel := f.integer(1), f.uint64(), f.id()
	return channel, prefixBytes + int64(size), !f.short && op == opMessage && int64(size) >= messageHeaderBytes
}

func parseChunk(c *container.Chunk, record []byte) (head chunkHead, data []byte, err error) {
	f := fields{rest: record}
	if op := f.take(prefixBytes); op == nil || op[0] != opChunk {
		return head, nil, container.Damaged("there is no chunk record where the index says")
	}
	if head = f.chunkHead(); c.Form == container.Cut {
		// A writer that fills in the sizes last has left zero or all ones.
		if head.storedSize > 0 && head.storedSize < uint64(len(f.rest)) {
			f.rest = f.rest[:head.storedSize]
		}
		return head, f.rest, f.err("chunk")
	}
	data = f.take(head.storedSize)
	if !f.short && (c.Size != 0 && uint64(c.Size) != head.size || head.compression == "" && head.size != head.storedSize) {
		return head, nil, container.Damaged("the sizes given for it disagree")
	}
	return head, data, f.err("chunk")
}

func (r reader) unpack(c *container.Chunk, head chunkHead, data []byte) (container.Buffer, error) {
	switch head.compression {
	case "zstd":
		return r.Unpack(c, container.Zstd, data, head.size)
	case "lz4":
		return r.Unpack(c, container.LZ4, data, head.size)
	}
	return container.Buffer{}, container.UnknownCompression(c, head.compression, "zstd and lz4")
}

func (reader) Walk(records []byte, visit func(channel, sequence uint32, logTime, publishTime int64, data []byte)) error {
	le := binary.LittleEndian
	for len(records) > 0 {
		op, body, rest, err := nextRecord(records)
		if err != nil {
			return err
		}
		if records = rest; op != opMessage {
			continue
		}
		if len(body) < messageHeaderBytes {
			return errRecord()
		}
		visit(uint32(le.Uint16(body)), le.Uint32(body[2:]), int64(le.Uint64(body[6:])), int64(le.Uint64(body[14:])), body[messageHeaderBytes:])
	}
	return nil
}

func (reader) WalkIndexes(records []byte, visit func(channel uint32, logTime, offset int64)) error {
	for len(records) > 0 {
		op, body, rest, err := nextRecord(records)
		if err != nil {
			return err
		}
		if records = rest; op != opMessageIndex {
			continue
		}
		f := fields{rest: body}
		channel := f.id()
		for entries := f.bytes(); len(entries) >= indexEntryBytes; entries = entries[indexEntryBytes:] {
			visit(channel, int64(binary.LittleEndian.Uint64(entries)), int64(binary.LittleEndian.Uint64(entries[8:])))
		}
	}
	return nil
}
