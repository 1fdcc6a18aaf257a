package bagfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/internal/container"
)

const (
	magic = "#ROSBAG V2.0\n"
	// One read of this many bytes holds the magic and the fields of the bag header.
	headBytes = 512
	// An index ends in a connection and its count. More zeros than those take are not
	// a broken index, but one that never reached the disk.
	maxIndexZeros = 8
)

// Magics returns how a bag of any version starts, so that an old one is refused
// with the reason.
func Magics() []string { return []string{"#ROSBAG V", "#ROSRECORD V", "#ROSLOG V"} }

// NewReader returns the reader of a bag.
func NewReader(file container.File) container.Reader { return reader{file} }

type reader struct{ container.File }

// A bagHeader is the first record. Its numbers are zero until the bag is closed.
type bagHeader struct {
	end, indexOffset    int64
	connections, chunks uint64
}

func (r reader) Index(ctx context.Context) (*container.Index, error) {
	index, err := r.storedIndex(ctx)
	return withOneSpelling(index), err
}

func (r reader) storedIndex(ctx context.Context) (*container.Index, error) {
	cursor := r.NewCursor(ctx, headBytes)
	defer cursor.Close()
	if err := checkMagic(cursor); err != nil {
		return nil, err
	}
	header, err := readBagHeader(cursor)
	if errors.Is(err, container.ErrCut) {
		return nil, fault.New(fault.CorruptFile, "the file ends inside its header, before any message").AtOffset(r.Size)
	} else if err != nil {
		return nil, err
	}
	var indexErr error
	if header.indexOffset != 0 {
		var index *container.Index
		if index, indexErr = readIndex(cursor, header); !container.IsDamage(indexErr) && !errors.Is(indexErr, container.ErrCut) {
			return index, indexErr
		}
	}
	s := &scanner{reader: reader{cursor.Buffered()}, cursor: cursor, header: header, offset: header.end}
	if s.Tail, err = r.FindTail(ctx); err != nil {
		return nil, err
	}
	if container.IsDamage(indexErr) && s.Tail.Len() <= maxIndexZeros {
		s.closed, s.Tail = true, r.NoTail()
		s.Warn(fault.New(fault.CorruptFile, "the index is broken: %v; the messages can be found without it", indexErr).
			AtOffset(header.indexOffset))
	}
	return s.scan()
}

func checkMagic(cursor *container.Cursor) error {
	start, err := cursor.Peek(0, 20)
	if err != nil || bytes.HasPrefix(start, []byte(magic)) {
		return err
	}
	line, _, isWhole := strings.Cut(string(start), "\n")
	for _, prefix := range Magics() {
		if version, ok := strings.CutPrefix(line, prefix); ok && isWhole && len(version) == 3 && version != "2.0" {
			return fault.New(fault.UnsupportedFormat,
				"this bag has format version %q, whose records differ from those of 2.0, the only one that can be read; `rosbag fix` converts old bags",
				version)
		}
	}
	if strings.HasPrefix(magic, string(start)) {
		return fault.New(fault.CorruptFile, "the file ends after %d bytes, before any record", len(start)).AtOffset(0)
	}
	return fault.New(fault.CorruptFile, "it starts with %.13q, not as a ROS 1 bag does; if it has another format, name that with --format", start).
		AtOffset(0)
}

func readBagHeader(cursor *container.Cursor) (bagHeader, error) {
	p, err := place(cursor, int64(len(magic)))
	if err != nil && !container.IsDamage(err) {
		return bagHeader{}, err
	}
	f := fields{list: p.header}
	header := bagHeader{p.end, int64(f.integer("index_pos", 8)), f.integer("conn_count", 4), f.integer("chunk_count", 4)}
	switch encryptor, _ := f.optional("encryptor"); {
	case err != nil || p.op != opBagHeader || f.missing:
		return header, fault.New(fault.CorruptFile, "the bag's header is broken").AtOffset(int64(len(magic)))
	case len(encryptor) > 0 && string(encryptor) != "rosbag/NoEncryptor":
		return header, fault.New(fault.UnsupportedFormat, "the bag is encrypted with %.60q; `rosbag decrypt` makes it readable", encryptor)
	case p.end > cursor.Size:
		return header, container.ErrCut
	}
	return header, nil
}

func (r reader) Records(c *container.Chunk) (container.Buffer, error) {
	if c.Form == container.Loose {
		return r.ReadChunk(c)
	}
	stored, chunk, err := r.readChunk(c)
	if err != nil {
		return container.Buffer{}, err
	}
	f := fields{list: chunk.header}
	compression, size := f.string("compression"), f.integer("size", 4)
	if compression == "none" && size == uint64(len(chunk.data)) {
		stored.Data = chunk.data
		return stored, nil
	}
	defer stored.Free()
	switch {
	case f.missing:
		return container.Buffer{}, f.err("chunk")
	case compression == "none":
		return container.Buffer{}, container.Damaged("the sizes given for it disagree")
	case compression == "lz4":
		return r.Unpack(c, container.LZ4, chunk.data, size)
	case compression == "bz2":
		return r.Unpack(c, container.Bzip2, chunk.data, size)
	}
	return container.Buffer{}, container.UnknownCompression(c, compression, "lz4 and bz2")
}

func (reader) ParseHead(_ *container.Chunk, start []byte) (container.Head, error) {
	var chunk record
	header, rest, ok := split(start)
	if !ok || !chunk.setHeader(header) || chunk.op != opChunk || len(rest) < lengthBytes {
		return container.Head{}, container.Damaged("there is no chunk record where the index says")
	}
	f := fields{list: header}
	compression, size := f.string("compression"), f.integer("size", 4)
	// A message's header has its length and the fields op, conn and time; its data has a length too.
	const framing = 5*lengthBytes + len("op=") + 1 + len("conn=") + 4 + len("time=") + 8
	method := compression
	if method == "none" {
		method = ""
	}
	return container.Head{
		Compression: method, Framing: int64(framing),
		Length: int64(len(start) - len(rest) + lengthBytes), Size: int64(size),
		Plain: !f.missing && compression == "none" && size == uint64(binary.LittleEndian.Uint32(rest)),
	}, f.err("chunk")
}

func (reader) ParseMessage(start []byte) (channel uint32, length int64, ok bool) {
	var r record
	header, rest, ok := split(start)
	if !ok || !r.setHeader(header) || r.op != opMessage || len(rest) < lengthBytes {
		return 0, 0, false
	}
	return r.connection, int64(2*lengthBytes+len(header)) + int64(binary.LittleEndian.Uint32(rest)), true
}

// readChunk reads a chunk record. The length in an index is an estimate, so it
// reads again if the record turns out longer.
func (r reader) readChunk(c *container.Chunk) (stored container.Buffer, chunk record, err error) {
	if stored, err = r.ReadChunk(c); err != nil {
		return stored, chunk, err
	}
	header, rest, ok := split(stored.Data)
	if !ok || !chunk.setHeader(header) || chunk.op != opChunk || len(rest) < lengthBytes {
		stored.Free()
		return container.Buffer{}, chunk, container.Damaged("there is no chunk record where the index says")
	}
	length := int64(binary.LittleEndian.Uint32(rest))
	switch chunk.data = rest[lengthBytes:]; {
	case c.Form == container.Cut:
	case length <= int64(len(chunk.data)):
		chunk.data = chunk.data[:length]
	default:
		longer := container.Chunk{Offset: c.Offset, Length: c.Length + length - int64(len(chunk.data))}
		stored.Free()
		return r.readChunk(&longer)
	}
	return stored, chunk, nil
}

func (reader) Walk(records []byte, visit func(channel, sequence uint32, logTime, publishTime int64, data []byte)) error {
	var r record
	for len(records) > 0 {
		var ok bool
		if records, ok = r.next(records); !ok {
			return errRecord()
		}
		if r.op == opMessage {
			visit(r.connection, 0, r.time, 0, r.data)
		}
	}
	return nil
}

func (reader) WalkIndexes(records []byte, visit func(channel uint32, logTime, offset int64)) error {
	var r record
	for len(records) > 0 {
		var ok bool
		if records, ok = r.next(records); !ok || r.op != opIndexData {
			return errRecord()
		}
		for entries := r.data; len(entries) >= indexEntryBytes; entries = entries[indexEntryBytes:] {
			visit(r.connection, nanoseconds(binary.LittleEndian.Uint64(entries)), int64(binary.LittleEndian.Uint32(entries[8:])))
		}
	}
	return nil
}
