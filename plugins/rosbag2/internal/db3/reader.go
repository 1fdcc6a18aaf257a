// Package db3 presents the tables of a ROS 2 bag's SQLite database as channels and
// chunks. A chunk is a range of row ids.
package db3

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/internal/container"
)

// NewReader returns the reader of a database.
func NewReader(file container.File) container.Reader { return &reader{File: file} }

type reader struct {
	container.File
	*pool
}

func (r *reader) Index(ctx context.Context) (_ *container.Index, err error) {
	db, err := openDatabase(ctx, r.File)
	if err != nil {
		return nil, err
	}
	r.pool = &pool{db: db}
	defer func() {
		if err != nil {
			_ = r.Close() // It was only read.
		}
	}()
	var index container.Builder
	var stripes []*stripe
	err = r.use(ctx, func(c *connection) (err error) {
		if c.db.isCut && r.catchUp(ctx) {
			return errChanged // It has only grown since its size was taken.
		}
		// A recorder lists a topic before its messages, so these stripes have no later topic's.
		if stripes, err = r.stripes(ctx, c); err != nil {
			return err
		}
		channels, err := c.channels()
		index = container.Builder{}
		for _, channel := range channels {
			index.AddChannel(channel)
		}
		return err
	})
	if container.IsDamage(err) && db.isCut {
		return nil, fault.New(fault.CorruptFile, "the file is cut short before its list of topics").AtOffset(r.Size)
	} else if err != nil {
		return nil, err
	}
	if err := r.scan(ctx, stripes); err != nil {
		return nil, err
	}
	for _, s := range stripes {
		for _, chunk := range s.Finish().Chunks {
			index.AddChunk(chunk)
		}
	}
	if slices.ContainsFunc(stripes, func(s *stripe) bool { return s.isCut }) {
		index.Warn(fault.New(fault.TruncatedFile, "the file is cut short; its messages are read as far as they can be reached").AtOffset(r.Size))
	}
	return index.Finish(), nil
}

// Records come as the channel, the log time and the payload's length, and then the payload.
const frameBytes = 4 + 8 + 4

func (r *reader) Records(chunk *container.Chunk) (container.Buffer, error) {
	return r.RecordsOf(chunk, func(uint32) bool { return true })
}

func (r *reader) RecordsOf(chunk *container.Chunk, isWanted func(channel uint32) bool) (container.Buffer, error) {
	// Only a chunk of one message is ever this large.
	if chunk.Size > maxChunkBytes {
		if err := r.CheckRecord(chunk.Offset, chunk.Size-frameBytes); err != nil {
			return container.Buffer{}, err
		}
	}
	records := container.NewBuffer(chunk.Size)
	query, rows := selectMessages(chunk, isWanted)
	err := r.use(context.Background(), func(c *connection) error {
		c.isBloated, records.Data = chunk.Size > 8*maxChunkBytes, records.Data[:0]
		next, left := chunk.FirstID, rows
		err := c.each(query, func(row row) error {
			id, data := row.ColumnInt64(3), row.ColumnRawBlob(2)
			if id < next || int64(len(records.Data)+frameBytes+len(data)) > chunk.Size {
				return errOtherMessages()
			}
			next, left = id+1, left-1
			b := binary.LittleEndian.AppendUint32(records.Data, channelOf(row.ColumnInt64(0)))
			b = binary.LittleEndian.AppendUint64(b, uint64(row.ColumnInt64(1)))
			records.Data = append(binary.LittleEndian.AppendUint32(b, uint32(len(data))), data...)
			return nil
		})
		if err == nil && left > 0 {
			return errOtherMessages()
		}
		return err
	})
	if err != nil {
		records.Free()
		return container.Buffer{}, err
	}
	return records, nil
}

func errOtherMessages() error {
	return container.Damaged("it holds other messages than it did when the file was opened")
}

// selectMessages leaves other topics to SQLite, which then never loads their payloads.
func selectMessages(chunk *container.Chunk, isWanted func(uint32) bool) (query string, rows uint64) {
	var wanted []string
	for _, count := range chunk.Counts {
		if isWanted(count.Channel) {
			wanted, rows = append(wanted, fmt.Sprint(count.Channel)), rows+count.Messages
		}
	}
	condition := fmt.Sprintf("id BETWEEN %d AND %d", chunk.FirstID, chunk.LastID)
	if len(wanted) < len(chunk.Counts) {
		condition += " AND topic_id IN (" + strings.Join(wanted, ",") + ")"
	}
	// The limit keeps it from looking at the row after the last, which may be broken.
	return fmt.Sprintf("SELECT topic_id, timestamp, data, id FROM messages NOT INDEXED WHERE %s ORDER BY id LIMIT %d", condition, rows), rows
}

func (*reader) Walk(records []byte, visit func(channel, sequence uint32, logTime, publishTime int64, data []byte)) error {
	for len(records) > 0 {
		end := frameBytes + int(binary.LittleEndian.Uint32(records[12:]))
		visit(binary.LittleEndian.Uint32(records), 0, int64(binary.LittleEndian.Uint64(records[4:])), 0, records[frameBytes:end])
		records = records[end:]
	}
	return nil
}
