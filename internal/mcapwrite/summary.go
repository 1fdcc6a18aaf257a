package mcapwrite

// A summary gathers the records that follow the data, in their groups.
type summary struct {
	schemas, channels                                fields
	chunkIndexes, attachmentIndexes, metadataIndexes fields

	times                         span
	chunks, attachments, metadata uint32
}

func (w *Writer) writeSummary() {
	s, start := &w.summary, w.out.offset
	w.out.crc = 0
	var offsets fields
	for _, group := range []fields{s.schemas, s.channels, w.statistics(), s.chunkIndexes, s.attachmentIndexes, s.metadataIndexes} {
		if len(group) > 0 {
			op := group[0]
			offsets = offsets.record(opSummaryOffset, fields{op}.u64(w.out.offset).u64(uint64(len(group))))
			w.out.write(group)
		}
	}
	// The footer's checksum covers the footer's own start.
	w.out.write(offsets.begin(opFooter, 8+8+4).u64(start).u64(w.out.offset))
	w.out.write(append(fields{}.u32(w.out.crc), magic...))
}

func (w *Writer) statistics() fields {
	var counts fields
	for i, ch := range w.channels {
		counts = counts.u16(uint16(i + 1)).u64(ch.messages)
	}
	s := &w.summary
	return fields{}.record(opStatistics, fields{}.u64(s.times.count).u16(uint16(len(w.schemaIDs))).u32(uint32(len(w.channels))).
		u32(s.attachments).u32(s.metadata).u32(s.chunks).u64(s.times.start).u64(s.times.end).sized(counts))
}
