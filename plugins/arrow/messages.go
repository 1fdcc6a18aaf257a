package arrow

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A message is a prefix at offset, then metadata, then a body.
type message struct {
	kind                                 ipc.MessageType
	offset, metadataAt, bodyAt, bodySize int64
	// rows is empty for a dictionary.
	rows scan.Range
}

func (m message) end() int64 { return m.bodyAt + m.bodySize }

var (
	errCut       = errors.New("the file ends within a message")
	errEndMarker = errors.New("the end marker stands where a message should")
)

// A window keeps the last bytes that were read, so that small messages share a read.
type window struct {
	src    sdk.Source
	offset int64
	data   []byte
}

// read returns bytes that stay valid, and that the caller does not change.
func (w *window) read(offset, n int64) ([]byte, error) {
	const readAhead = 16 << 10
	if offset < 0 || n < 0 || n > w.src.Size()-offset {
		return nil, errCut
	}
	if offset < w.offset || offset+n > w.offset+int64(len(w.data)) {
		data := make([]byte, min(max(n, readAhead), w.src.Size()-offset))
		if err := sdk.ReadFull(w.src, data, offset); err != nil {
			return nil, err
		}
		w.offset, w.data = offset, data
	}
	return w.data[offset-w.offset:][:n:n], nil
}

// listMessages goes by the footer. Without a sound one, it follows the stream from the start.
func (f *file) listMessages(ctx context.Context) error {
	w := &window{src: f.src}
	head, err := w.read(0, min(f.src.Size(), 256))
	switch {
	case err != nil:
		return err
	case len(head) == 0:
		return errors.New("the file is empty")
	case bytes.HasPrefix(head, []byte(feather1Magic)):
		return fault.New(fault.UnsupportedFormat, "it is Feather 1; pyarrow.feather reads it, and writes Feather 2")
	case !bytes.HasPrefix(head, []byte(fileMagic)):
		return f.followStream(ctx, w, 0)
	}
	cause := f.followFooter(ctx, w)
	if !isDamage(cause) {
		return cause
	}
	*f = file{src: f.src, limits: f.limits, dictionaries: map[int64]*node{}}
	// Writers pad the magic to their alignment.
	start := len(head) - len(bytes.TrimLeft(head[len(fileMagic):], "\x00"))
	err = f.followStream(ctx, w, int64(start&^7))
	// In a file, dictionaries apply to every batch, and Polars writes them last.
	slices.SortStableFunc(f.messages, func(a, b message) int { return cmp.Compare(a.kind, b.kind) })
	if err != nil || slices.ContainsFunc(f.warnings, isLoss) {
		return err
	}
	warning := fault.New(fault.CorruptFile, "its footer is damaged (%v), so the batches were found without it", cause)
	if errors.Is(cause, errCut) {
		warning = fault.New(fault.TruncatedFile, "its footer is missing, so the batches were found without it")
	}
	f.warnings = append(f.warnings, warning)
	return nil
}

func isLoss(warning *fault.Error) bool { return warning.Kind != fault.UnreadFields }

func (f *file) followFooter(ctx context.Context, w *window) (err error) {
	defer panicAsDamage(&err)
	const tailSize, blockSize = int64(4 + len(fileMagic)), 24
	tailAt := f.src.Size() - tailSize
	tail, err := w.read(tailAt, tailSize)
	if err != nil {
		return err
	} else if string(tail[4:]) != fileMagic {
		return errCut
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	data, err := f.readMetadata(w, tailAt-size, size)
	if err != nil {
		return err
	}
	footer, listed := rootOf(data), int64(0)
	if err := f.readSchema(footer.child(footerSchema)); err != nil {
		return err
	}
	for _, slot := range []int{footerDictionaries, footerBatches} {
		for block := range slices.Chunk(footer.vector(slot, blockSize), blockSize) {
			m, metadata, err := f.readMessage(w, next(&block))
			if err := cmp.Or(canceled(ctx), err); err != nil {
				return err
			}
			if listed += m.end() - m.offset; listed > f.src.Size() {
				return errors.New("it lists batches that overlap")
			}
			if err := f.add(m, metadata); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *file) followStream(ctx context.Context, w *window, offset int64) error {
	isFile := offset > 0
	first, schema, err := f.readMessage(w, offset)
	hasMarkers := first.metadataAt-first.offset > 4
	if isFile && !hasMarkers && isDamage(err) {
		if bare := bareSchema(w, offset); bare != nil {
			first, schema, hasMarkers, err = message{bodyAt: offset + int64(len(bare))}, rootOf(bare), true, nil
		}
	}
	if err == nil {
		err = f.readSchemaMessage(schema)
	}
	if isDamage(err) {
		return fmt.Errorf("it does not start with a whole Arrow schema: %w", err)
	} else if err != nil {
		return err
	}
	return f.followMessages(ctx, w, first.end(), schema, isFile, hasMarkers)
}

// bareSchema returns the first message of a file by Polars, which leaves out its prefix, or nil.
func bareSchema(w *window, offset int64) []byte {
	const maxBytes = 1 << 20
	data, _ := w.read(offset, min(w.src.Size()-offset, maxBytes)) // The caller has an error already.
	for end := 4; end+4 <= len(data); end += 4 {
		if string(data[end:end+4]) == continuation && startsSchema(data[:end]) {
			return data[:end]
		}
	}
	return nil
}

// followMessages lists those after the schema, which joined streams repeat.
func (f *file) followMessages(ctx context.Context, w *window, offset int64, schema table, isFile, hasMarkers bool) error {
	for {
		m, metadata, err := f.readMessage(w, offset)
		switch err = cmp.Or(canceled(ctx), err); {
		case errors.Is(err, errEndMarker) && hasMarkers && m.metadataAt-m.offset == 4:
			return f.stopAtZeros(ctx, offset)
		case errors.Is(err, errEndMarker) && (isFile || m.metadataAt == f.src.Size()):
			return nil
		case errors.Is(err, errEndMarker): // Streams have been joined end to end.
			offset = m.metadataAt
			continue
		case err == nil && !bytes.Equal(metadata.Bytes, schema.Bytes):
			err = f.add(m, metadata)
		}
		if err != nil {
			return f.stop(offset, err)
		}
		offset = m.end()
	}
}

// stop ends a stream early, with a warning if its bytes are at fault.
func (f *file) stop(offset int64, cause error) error {
	if !isDamage(cause) {
		return fault.From(cause, fault.CorruptFile)
	}
	warning := fault.New(fault.CorruptFile, "what follows its first %d rows is left out: %v", f.rows, cause)
	if errors.Is(cause, errCut) {
		warning = fault.New(fault.TruncatedFile, "it is cut short or was never closed; its whole batches, with %d rows, are read", f.rows)
	}
	f.warnings = append(f.warnings, warning.AtOffset(offset))
	return nil
}

// stopAtZeros leaves out a last batch whose end may never have reached the disk.
func (f *file) stopAtZeros(ctx context.Context, offset int64) error {
	end, err := sdk.TrimZeros(ctx, f.src, f.src.Size())
	if err != nil {
		return err
	} else if end > offset {
		return f.stop(offset, errors.New("zeros stand where a message should"))
	}
	if last := len(f.messages) - 1; last >= 0 && f.messages[last].end() > end {
		f.rows, f.messages = f.rows-f.messages[last].rows.Len(), f.messages[:last]
	}
	return f.stop(offset, errCut)
}

func (f *file) readSchemaMessage(metadata table) (err error) {
	defer panicAsDamage(&err)
	if metadata.kind() != ipc.MessageSchema {
		return errors.New("its first message is of another kind")
	}
	return f.readSchema(metadata.child(messageHeader))
}

func (f *file) readMessage(w *window, offset int64) (m message, metadata table, err error) {
	defer panicAsDamage(&err)
	m.offset, m.metadataAt = offset, offset+4
	prefix, err := w.read(offset, 4)
	if string(prefix) == continuation {
		prefix, err = w.read(offset+4, 4)
		m.metadataAt += 4
	}
	if err != nil {
		return m, metadata, err
	}
	size := int64(binary.LittleEndian.Uint32(prefix))
	if size == 0 {
		return m, metadata, errEndMarker
	}
	data, err := f.readMetadata(w, m.metadataAt, size)
	if err != nil {
		return m, metadata, err
	}
	metadata = rootOf(data)
	m.kind, m.bodyAt, m.bodySize = metadata.kind(), m.metadataAt+size, metadata.int64(messageBodyLength)
	switch {
	case metadata.version() < ipc.MetadataV4:
		err = errors.New("a message is damaged, or older than Arrow 0.8")
	case m.bodySize < 0 || m.bodySize > f.src.Size()-m.bodyAt:
		err = errCut
	}
	return m, metadata, err
}

func (f *file) readMetadata(w *window, offset, size int64) ([]byte, error) {
	if size > f.limits.RecordBytes && offset >= 0 && size <= f.src.Size()-offset {
		return nil, fault.New(fault.LimitExceeded, "a message has %d bytes of metadata; raise --max-record-size", size).AtOffset(offset)
	}
	return w.read(offset, size)
}

func (f *file) add(m message, metadata table) (err error) {
	defer panicAsDamage(&err)
	switch m.kind {
	case ipc.MessageDictionaryBatch:
	case ipc.MessageRecordBatch:
		batch := metadata.child(messageHeader)
		rows, nodes := batch.int64(batchLength), batch.vector(batchNodes, 16)
		if rows < 0 || len(f.stored) > 0 && rows != next(&nodes) {
			return fmt.Errorf("a batch claims %d rows, and its first column does not", rows)
		} else if rows > f.limits.Expanded(m.end()-m.offset) {
			return f.tooExpanded().AtOffset(m.offset)
		}
		m.rows = scan.Range{Start: f.rows, End: f.rows + uint64(rows)}
		f.rows = m.rows.End
	case ipc.MessageSchema:
		return errors.New("another stream starts there, with other columns")
	default:
		return errors.New("a message is neither a record batch nor a dictionary")
	}
	f.messages = append(f.messages, m)
	return nil
}

func (f *file) tooExpanded() *fault.Error {
	return fault.New(fault.LimitExceeded, "a batch expands to over %d times its stored size; raise --max-expansion", f.limits.Expansion)
}
