package mcapwrite

import (
	"hash/crc32"
	"runtime"
	"slices"
	"sync"
)

const (
	// directSize is the payload that is worth ending an uncompressed chunk for, so that it
	// is written from the caller's memory.
	directSize = 128 << 10
	// maxQueued bounds the bytes that await compression, beyond one chunk.
	maxQueued = 64 << 20
)

// A chunk is a run of messages. Its buffers are used again.
type chunk struct {
	records fields
	times   span
	indexes fields // the message index records
	starts  []indexStart

	compressing sync.WaitGroup // guards the rest
	compressor  compressor
	compressed  []byte
	crc         uint32
	err         error
}

// An indexStart is where a channel's record is in chunk.indexes.
type indexStart struct {
	channel uint16
	offset  uint64
}

// A span counts times, and keeps the least and the greatest.
type span struct{ count, start, end uint64 }

func (s *span) add(t uint64) {
	if s.count == 0 || t < s.start {
		s.start = t
	}
	s.end = max(s.end, t)
	s.count++
}

// endChunk writes or queues the open chunk. Without compression, tail is the rest of its records.
func (w *Writer) endChunk(tail []byte) {
	c := w.open
	slices.Sort(w.touched)
	for _, id := range w.touched {
		ch := &w.channels[id-1]
		c.starts = append(c.starts, indexStart{id, uint64(len(c.indexes))})
		c.indexes = c.indexes.begin(opMessageIndex, uint64(2+4+len(ch.index))).u16(id).sized(ch.index)
		ch.index = ch.index[:0]
	}
	w.touched = w.touched[:0]

	if w.options.Compression == None {
		c.crc = crc32.Update(crc32.ChecksumIEEE(c.records), crc32.IEEETable, tail)
		w.writeChunk(c, tail)
		return
	}
	c.compressing.Go(func() {
		c.crc = crc32.ChecksumIEEE(c.records)
		c.compressed, c.err = c.compressor.compress(w.options.Compression, c.compressed[:0], c.records)
	})
	w.queue, w.queued = append(w.queue, c), w.queued+len(c.records)
	for len(w.queue) > runtime.GOMAXPROCS(0) || w.queued > maxQueued {
		w.writeOldest()
	}
	if last := len(w.spare) - 1; last >= 0 {
		w.open, w.spare = w.spare[last], w.spare[:last]
	} else {
		w.open = new(chunk)
	}
}

func (w *Writer) writeOldest() {
	c := w.queue[0]
	c.compressing.Wait()
	w.queue, w.queued = slices.Delete(w.queue, 0, 1), w.queued-len(c.records)
	if w.out.fail(c.err) == nil {
		w.writeChunk(c, nil)
	}
	// In time every buffer would grow to the largest message, so large ones are let go.
	if cap(c.records) <= max(maxQueued/runtime.GOMAXPROCS(0), 2*w.options.ChunkSize) {
		w.spare = append(w.spare, c)
	}
}

// writeChunk writes a chunk and its indexes, notes them in the summary, and empties it.
func (w *Writer) writeChunk(c *chunk, tail []byte) {
	start, size := w.out.offset, uint64(len(c.records)+len(tail))
	compression, stored := "", size
	if w.options.Compression != None {
		compression, stored = string(w.options.Compression), uint64(len(c.compressed))
	}
	head := fields{}.u64(c.times.start).u64(c.times.end).u64(size).u32(c.crc).text(compression).u64(stored)
	w.out.write(append(fields{}.begin(opChunk, uint64(len(head))+stored), head...))
	if compression == "" {
		w.out.writeSummed(c.records, tail, c.crc)
	} else {
		w.out.write(c.compressed)
	}
	end := w.out.offset
	w.out.write(c.indexes)

	var offsets fields
	for _, s := range c.starts {
		offsets = offsets.u16(s.channel).u64(end + s.offset)
	}
	s := &w.summary
	s.chunkIndexes = s.chunkIndexes.record(opChunkIndex, fields{}.u64(c.times.start).u64(c.times.end).u64(start).u64(end-start).
		sized(offsets).u64(uint64(len(c.indexes))).text(compression).u64(stored).u64(size))
	s.chunks++
	c.records, c.indexes, c.starts, c.times = c.records[:0], c.indexes[:0], c.starts[:0], span{}
}
