package vector

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zlib"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/can/internal/bus"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/record"
)

const fileMagic = "LOGG"

const (
	fileHeaderSize      = 72 // Its fields, without the reserved bytes after them.
	containerHeaderSize = 16
	blfStateVersion     = 1
)

// The compression methods of a container.
const (
	uncompressed = 0
	deflated     = 2
)

// IsBLF reports whether head is the start of a BLF file, and not of a text such as "LOGGING".
func IsBLF(head []byte) bool {
	return len(head) >= 8 && bytes.HasPrefix(head, []byte(fileMagic)) && le.Uint16(head[6:]) == 0
}

type blfReader struct {
	log     *record.Log
	objects objectStream

	stored   bytes.Reader
	inflater io.ReadCloser
	inflated bytes.Buffer
}

// ReadBLF is the [bus.Reader] of BLF files.
func ReadBLF(log *record.Log, emit func(*bus.Frame)) error {
	header, err := log.Bytes(fileHeaderSize)
	if err != nil {
		return err
	}
	headerSize, statedSize := int(le.Uint32(header[4:])), int64(le.Uint64(header[16:]))
	if !IsBLF(header) || headerSize < fileHeaderSize {
		return errors.New("the file does not start with a BLF header")
	}
	r := &blfReader{log: log, objects: objectStream{emit: emit, warn: log.Warn}}
	start, dated := systemTime(header[40:])
	r.objects.Start = start
	log.Skip(headerSize - fileHeaderSize)
	if !dated && statedSize <= int64(headerSize) && log.Source().Size() > int64(headerSize) {
		log.Warn(fault.New(fault.AssumedClock, "the writer has not closed the file, so it has no date and its times count from zero"))
	}
	log.RestartableWith(
		func() ([]byte, error) { return sdk.MarshalState(blfStateVersion, r.objects.streamState) },
		func(state []byte) error { return sdk.UnmarshalState(blfStateVersion, state, &r.objects.streamState) })
	for log.Next() {
		if err := r.readObject(); err != nil {
			return err
		}
	}
	if end := log.Offset(); end == log.Source().Size() && (r.objects.unfinished() || end+maxPadding < statedSize) {
		return io.ErrUnexpectedEOF
	}
	return nil
}

// systemTime converts a Windows SYSTEMTIME. It names no zone, and is taken as UTC.
func systemTime(b []byte) (int64, bool) {
	field := func(i int) int { return int(le.Uint16(b[2*i:])) }
	return unixNanos(field(0), field(1), field(3), field(4), field(5), field(6), field(7)*1e6)
}

// readObject reads one object of the file itself: a container or, in old files, any other.
func (r *blfReader) readObject() error {
	base, err := r.log.Peek(baseHeaderSize)
	if err != nil {
		return err
	}
	if len(base) < baseHeaderSize {
		return io.ErrUnexpectedEOF
	}
	size, objectType, ok := objectHeader(base)
	if !ok {
		r.objects.lose(errNoObject)
		r.log.Skip(1)
		r.log.SkipTo([]byte(objectMagic))
		return nil
	}
	object, err := r.log.Bytes(size)
	if err != nil {
		return err
	}
	// Not every object is padded, nor is the last of every file.
	padding, err := r.log.Peek(size % 4)
	if err != nil {
		return err
	}
	if !bytes.HasPrefix([]byte(objectMagic), padding) {
		r.log.Skip(len(padding))
	}
	if objectType != logContainer {
		r.objects.readObject(objectType, object)
		return nil
	}
	content, err := r.unpack(object[baseHeaderSize:])
	switch {
	case errors.Is(err, fault.LimitExceeded), errors.Is(err, fault.UnsupportedEncoding):
		return err
	case err != nil:
		r.objects.lose(err)
	default:
		r.objects.write(content)
	}
	return nil
}

// unpack returns a container's content, which is valid until the next call.
func (r *blfReader) unpack(container []byte) ([]byte, error) {
	if len(container) < containerHeaderSize {
		return nil, errors.New("a container is shorter than its header")
	}
	switch method, stored := le.Uint16(container), container[containerHeaderSize:]; method {
	case uncompressed:
		return stored, nil
	case deflated:
		return r.inflate(stored, int64(le.Uint32(container[8:])))
	default:
		return nil, fault.New(fault.UnsupportedEncoding, "a container has the unknown compression %d; save the log again with zlib or none", method)
	}
}

// inflate allocates by what the stream holds, never by its stated size.
func (r *blfReader) inflate(stored []byte, statedSize int64) ([]byte, error) {
	limits := r.log.Limits().OrDefault()
	limit, flag := limits.Expanded(int64(len(stored))), "--max-expansion"
	if limits.ChunkBytes < limit {
		limit, flag = limits.ChunkBytes, "--max-chunk-size"
	}
	r.inflated.Reset()
	err := r.resetInflater(stored)
	if err == nil {
		_, err = r.inflated.ReadFrom(io.LimitReader(r.inflater, limit+1))
	}
	switch size := int64(r.inflated.Len()); {
	case size > limit:
		return nil, fault.New(fault.LimitExceeded, "a container of %d bytes expands to more than %d; raise %s", len(stored), limit, flag)
	case err == nil, errors.Is(err, io.ErrUnexpectedEOF) && size == statedSize: // A stream may be flushed but not closed.
		return r.inflated.Bytes(), nil
	}
	// The cause is not wrapped: a stream that ends early is no file that does.
	return nil, fmt.Errorf("a container does not decompress: %s", err.Error())
}

func (r *blfReader) resetInflater(stored []byte) error {
	r.stored.Reset(stored)
	if inflater, ok := r.inflater.(zlib.Resetter); ok {
		return inflater.Reset(&r.stored, nil)
	}
	inflater, err := zlib.NewReader(&r.stored)
	if err == nil {
		r.inflater = inflater
	}
	return err
}
