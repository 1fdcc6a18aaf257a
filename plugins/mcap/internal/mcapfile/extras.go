package mcapfile

import (
	"context"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/sdk"
)

const (
	opAttachment      = 0x09
	opAttachmentIndex = 0x0a
	opMetadata        = 0x0c
	opMetadataIndex   = 0x0d
)

// A place is where a record lies.
type place struct {
	op        byte
	body, end int64
}

// Extras implements [sdk.ExtrasLister]. Without a summary that indexes them all, it steps
// from record to record, and opens no chunk.
func (r reader) Extras(ctx context.Context) (extras sdk.Extras, _ error) {
	const smallRead = 512
	cursor := r.NewCursor(ctx, tailBytes)
	defer cursor.Close()
	offsets, complete, err := indexedExtras(cursor)
	if err != nil && !container.IsDamage(err) {
		return extras, err
	}
	if !complete {
		cursor.Ahead = 4 << 10
		// The index has warned of whatever ends this walk early.
		if offsets, err = walkedExtras(cursor); err != nil && !container.IsDamage(err) {
			return extras, err
		}
	}
	cursor.Ahead = smallRead
	for _, offset := range offsets {
		if err := addExtra(&extras, cursor, offset); container.IsDamage(err) {
			extras.Warnings = append(extras.Warnings, fault.New(fault.CorruptFile, "an attachment or metadata is lost: %v", err).AtOffset(offset))
		} else if err != nil {
			return extras, err
		}
	}
	return extras, nil
}

func placeAt(cursor *container.Cursor, offset int64) (place, error) {
	if offset < magicBytes {
		return place{}, errRecord()
	}
	prefix, err := cursor.Peek(offset, prefixBytes)
	if err != nil {
		return place{}, err
	}
	f := fields{rest: prefix}
	op, length, body := byte(f.integer(1)), f.uint64(), offset+prefixBytes
	if f.short || op == 0 || length > uint64(cursor.Size-body) {
		return place{}, errRecord()
	}
	return place{op, body, body + int64(length)}, nil
}

// indexedExtras returns the offsets in the summary, and whether its statistics count no others.
func indexedExtras(cursor *container.Cursor) (offsets []int64, complete bool, _ error) {
	footer, err := readFooter(cursor)
	if err != nil || footer == nil || footer.summaryStart == 0 {
		return nil, false, err
	}
	cursor.Ahead = 256 << 10
	counted := int64(-1)
	for offset := int64(footer.summaryStart); offset < footer.offset; {
		p, err := placeAt(cursor, offset)
		if err != nil {
			return nil, false, err
		}
		start, err := cursor.Peek(p.body, min(p.end-p.body, peekBytes))
		if err != nil {
			return nil, false, err
		}
		switch f := (fields{rest: start}); p.op {
		case opAttachmentIndex, opMetadataIndex:
			offsets = append(offsets, int64(f.uint64()))
		case opStatistics:
			f.take(8 + 2 + 4) // counts of messages, schemas and channels
			counted = int64(f.uint32()) + int64(f.uint32())
		}
		offset = p.end
	}
	slices.Sort(offsets)
	offsets = slices.Compact(offsets)
	return offsets, counted >= 0 && int64(len(offsets)) >= counted, nil
}

func walkedExtras(cursor *container.Cursor) (offsets []int64, _ error) {
	for offset := magicBytes; ; {
		p, err := placeAt(cursor, offset)
		if err != nil || p.op == opDataEnd || p.op == opFooter {
			return offsets, err
		}
		if p.op == opAttachment || p.op == opMetadata {
			offsets = append(offsets, offset)
		}
		offset = p.end
	}
}

func addExtra(extras *sdk.Extras, cursor *container.Cursor, offset int64) error {
	p, err := placeAt(cursor, offset)
	switch {
	case err != nil:
		return err
	case p.op == opAttachment:
		return addAttachment(extras, cursor, p)
	case p.op != opMetadata:
		return container.Damaged("there is no such record as the index says")
	}
	body, err := cursor.Record(p.body, p.end-p.body)
	if err != nil {
		return err
	}
	f := fields{rest: body}
	if name, pairs := f.string(), f.string(); !f.short {
		extras.Metadata = append(extras.Metadata, sdk.Metadata{Name: name, Values: container.Metadata(pairs).Map()})
	}
	return f.err("metadata")
}

// addAttachment reads the fields around the content, and not the content.
func addAttachment(extras *sdk.Extras, cursor *container.Cursor, p place) error {
	const usualHead, maxHead, checksumBytes = 256, 1 << 20, 4
	for _, n := range []int64{usualHead, maxHead} {
		head, err := cursor.Peek(p.body, min(n, p.end-p.body))
		if err != nil {
			return err
		}
		f := fields{rest: head}
		a := sdk.Attachment{LogTime: int64(f.uint64()), CreateTime: int64(f.uint64()), Name: f.string(), MediaType: f.string(), Size: int64(f.uint64())}
		a.ChecksumStart, a.Offset = p.body, p.body+int64(len(head)-len(f.rest))
		if f.short || a.Size < 0 || a.Size > p.end-a.Offset-checksumBytes {
			continue
		}
		if f.rest, err = cursor.Peek(a.Offset+a.Size, checksumBytes); err != nil {
			return err
		}
		a.Checksum = f.uint32()
		extras.Attachments = append(extras.Attachments, a)
		return nil
	}
	return container.Damaged("an attachment record is too short for its fields")
}
