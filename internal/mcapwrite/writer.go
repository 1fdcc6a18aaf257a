// Package mcapwrite writes MCAP files, as https://mcap.dev/spec describes them.
//
// A [Writer] makes a chunked, indexed file with every checksum, and never seeks.
// An [Encoder] turns Arrow rows into protobuf messages for it.
package mcapwrite

import (
	"cmp"
	"hash/crc32"
	"io"
	"math"

	"github.com/unspool/unspool/core/fault"
)

// Options adjust a [Writer].
type Options struct {
	// Profile is "ros1", "ros2" or empty.
	Profile string
	// Compression is that of chunks; the zero value is None.
	Compression Compression
	// ChunkSize is the uncompressed size at which a chunk ends; 0 is 1 MiB.
	ChunkSize int
}

// A Writer writes one file, and ends with Close or Abort. It holds a chunk for each core,
// and the summary's entry of each chunk written. After a failure every call returns that
// failure. It is not safe for concurrent use.
type Writer struct {
	out     sink
	options Options

	schemaIDs map[string]uint16 // by the record's content
	channels  []channel         // by ID, less one
	summary   summary

	open    *chunk
	touched []uint16 // the channels that have messages in the open chunk
	queue   []*chunk // being compressed, oldest first
	queued  int      // the bytes in queue
	spare   []*chunk
}

type channel struct {
	messages uint64
	index    fields // of the open chunk
}

var errEnded = fault.New(fault.OutputError, "the MCAP file has ended; write everything before Close or Abort")

// NewWriter starts a file. Errors of out are returned as they are.
func NewWriter(out io.Writer, options Options) (*Writer, error) {
	var err error
	if options.Compression, err = ParseCompression(string(cmp.Or(options.Compression, None))); err != nil {
		return nil, err
	}
	options.ChunkSize = cmp.Or(options.ChunkSize, 1<<20)
	w := &Writer{out: sink{w: out}, options: options, schemaIDs: map[string]uint16{}, open: new(chunk)}
	w.out.write(fields(magic).record(opHeader, fields{}.text(options.Profile).text("unspool")))
	if w.out.err != nil {
		return nil, w.out.err
	}
	return w, nil
}

// AddSchema returns the ID of a schema. Equal schemas share one.
func (w *Writer) AddSchema(s Schema) (uint16, error) {
	content := fields{}.text(s.Name).text(s.Encoding).sized(s.Data)
	if id, ok := w.schemaIDs[string(content)]; ok {
		return id, w.out.err
	}
	if len(w.schemaIDs) == math.MaxUint16 {
		return 0, w.out.fail(tooMany("schemas"))
	}
	id := uint16(len(w.schemaIDs) + 1)
	w.schemaIDs[string(content)] = id
	return id, w.declare(&w.summary.schemas, opSchema, append(fields{}.u16(id), content...))
}

// AddChannel returns the ID of a new channel, which the file has even without messages.
func (w *Writer) AddChannel(c Channel) (uint16, error) {
	switch {
	case int(c.SchemaID) > len(w.schemaIDs):
		return 0, w.out.fail(fault.New(fault.OutputError, "topic %q has the schema %d, which was not added", c.Topic, c.SchemaID))
	case len(w.channels) == math.MaxUint16:
		return 0, w.out.fail(tooMany("channels"))
	}
	w.channels = append(w.channels, channel{})
	id := uint16(len(w.channels))
	content := fields{}.u16(id).u16(c.SchemaID).text(c.Topic).text(c.MessageEncoding).pairs(c.Metadata)
	return id, w.declare(&w.summary.channels, opChannel, content)
}

func tooMany(what string) error {
	return fault.New(fault.LimitExceeded, "an MCAP file holds at most %d %s; choose fewer topics", math.MaxUint16, what)
}

// declare writes a record outside any chunk, and repeats it in a group of the summary.
func (w *Writer) declare(group *fields, op byte, content fields) error {
	start := len(*group)
	*group = group.record(op, content)
	w.out.write((*group)[start:])
	return w.out.err
}

// WriteMessage adds a message, whose data it borrows until it returns. Messages are stored
// in the order given.
func (w *Writer) WriteMessage(m Message) error {
	if w.out.err != nil {
		return w.out.err
	}
	if m.ChannelID == 0 || int(m.ChannelID) > len(w.channels) {
		return w.out.fail(fault.New(fault.OutputError, "a message has the channel %d, which was not added", m.ChannelID))
	}
	c, ch := w.open, &w.channels[m.ChannelID-1]
	if len(ch.index) == 0 {
		w.touched = append(w.touched, m.ChannelID)
	}
	ch.messages++
	ch.index = ch.index.u64(m.LogTime).u64(uint64(len(c.records)))
	c.times.add(m.LogTime)
	w.summary.times.add(m.LogTime)

	const headSize = 2 + 4 + 8 + 8
	c.records = c.records.begin(opMessage, headSize+uint64(len(m.Data))).u16(m.ChannelID).u32(m.Sequence).u64(m.LogTime).u64(m.PublishTime)
	if w.options.Compression == None && len(m.Data) >= directSize {
		w.endChunk(m.Data)
	} else if c.records = append(c.records, m.Data...); len(c.records) >= w.options.ChunkSize {
		w.endChunk(nil)
	}
	return w.out.err
}

// WriteMetadata adds a named set of values.
func (w *Writer) WriteMetadata(name string, values map[string]string) error {
	s, record := &w.summary, fields{}.record(opMetadata, fields{}.text(name).pairs(values))
	s.metadataIndexes = s.metadataIndexes.record(opMetadataIndex, fields{}.u64(w.out.offset).u64(uint64(len(record))).text(name))
	s.metadata++
	w.out.write(record)
	return w.out.err
}

// WriteAttachment copies an attachment, without holding it in memory.
func (w *Writer) WriteAttachment(a Attachment) error {
	start, size := w.out.offset, uint64(a.Size)
	head := fields{}.u64(a.LogTime).u64(a.CreateTime).text(a.Name).text(a.MediaType).u64(size)
	w.out.write(fields{}.begin(opAttachment, uint64(len(head))+size+crc32.Size))
	sum := crc32.NewIEEE()
	out := io.MultiWriter(&w.out, sum)
	if _, err := out.Write(head); err != nil {
		return err
	}
	switch n, err := io.Copy(out, io.LimitReader(a.Data, a.Size+1)); {
	case err != nil:
		return w.out.fail(err)
	case n != a.Size:
		return w.out.fail(fault.New(fault.OutputError, "attachment %q does not have the %d bytes that its log declares; check the log for damage", a.Name, a.Size))
	}
	w.out.write(fields{}.u32(sum.Sum32()))
	s := &w.summary
	s.attachmentIndexes = s.attachmentIndexes.record(opAttachmentIndex,
		fields{}.u64(start).u64(w.out.offset-start).u64(a.LogTime).u64(a.CreateTime).u64(size).text(a.Name).text(a.MediaType))
	s.attachments++
	return w.out.err
}

// Close writes the last chunks and the summary. It does not close the underlying writer.
func (w *Writer) Close() error {
	defer w.Abort()
	if w.out.err == nil && len(w.touched) > 0 {
		w.endChunk(nil)
	}
	for len(w.queue) > 0 {
		w.writeOldest()
	}
	w.out.write(fields{}.record(opDataEnd, fields{}.u32(w.out.crc)))
	w.writeSummary()
	return w.out.err
}

// Abort leaves the file without its end. It does nothing after Close, so it can be deferred.
func (w *Writer) Abort() {
	for _, c := range w.queue {
		c.compressing.Wait()
	}
	w.queue, w.spare = nil, nil
	w.out.err = cmp.Or(w.out.err, error(errEnded))
}
