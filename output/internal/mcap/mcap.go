// Package mcap writes an MCAP file of one channel, with a protobuf message for each row.
package mcap

import (
	"cmp"
	"io"
	"math"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/encode"
	"github.com/unspool/unspool/internal/mcapwrite"
)

type encoder struct {
	file    *mcapwrite.Writer
	rows    *mcapwrite.Encoder
	message mcapwrite.Message
	// The positions of _index, which is the log time, and of _row, the sequence. There may be no _row.
	index, row int
	// earliest is below zero once a row was. The rest is then only searched, so that the
	// error can name an offset that is enough.
	earliest int64
}

// New returns an encoder of rows with that schema.
func New(out io.Writer, schema *arrow.Schema, o encode.Options) (encode.Encoder, error) {
	e := &encoder{
		index: marked(schema, "roboto.topic_data.timestamp", arrow.INT64, arrow.TIMESTAMP),
		row:   marked(schema, "roboto.topic_data.row_number", arrow.UINT64),
	}
	if e.index < 0 {
		return nil, fault.New(fault.OutputError, "an MCAP message needs a time, and these rows have no _index; keep that column, or choose another format")
	}
	topic := cmp.Or(o.Topic, "data")
	var err error
	if e.rows, err = mcapwrite.NewEncoder(topic, schema, e.index, e.row); err != nil {
		return nil, err
	}
	if e.file, err = mcapwrite.NewWriter(out, mcapwrite.Options{Compression: mcapwrite.Zstd}); err != nil {
		return nil, err
	}
	id, err := e.file.AddSchema(e.rows.Schema())
	if err != nil {
		return nil, err
	}
	e.message.ChannelID, err = e.file.AddChannel(mcapwrite.Channel{SchemaID: id, Topic: topic, MessageEncoding: mcapwrite.Protobuf})
	return e, err
}

func marked(schema *arrow.Schema, marker string, types ...arrow.Type) int {
	return slices.IndexFunc(schema.Fields(), func(f arrow.Field) bool {
		value, _ := f.Metadata.GetValue(marker)
		return value == "true" && slices.Contains(types, f.Type.ID())
	})
}

func (e *encoder) Write(batch arrow.RecordBatch) error {
	index, tick := batch.Column(e.index), uint64(1)
	if t, ok := index.DataType().(*arrow.TimestampType); ok {
		tick = uint64(t.Unit.Multiplier())
	}
	if index.NullN() > 0 {
		return fault.New(fault.OutputError, "an MCAP message needs a time, and a row's _index is null; leave such rows out")
	}
	var numbers []uint64
	if e.row >= 0 {
		numbers = batch.Column(e.row).(*array.Uint64).Values()
	}
	payload, m := e.rows.Bind(batch), &e.message
	for i, ticks := range arrow.GetValues[int64](index.Data(), 1) {
		if ticks < 0 {
			e.earliest = min(e.earliest, max(ticks, math.MinInt64/int64(tick))*int64(tick))
		}
		if e.earliest < 0 {
			continue
		}
		if numbers != nil {
			m.Sequence = uint32(numbers[i])
		}
		m.LogTime, m.PublishTime, m.Data = uint64(ticks)*tick, uint64(ticks)*tick, payload(m.Data[:0], i)
		if err := e.file.WriteMessage(*m); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) Finish() error {
	if e.earliest < 0 {
		e.file.Abort()
		return fault.New(fault.OutputError, "the rows begin at %v, and MCAP has no time below zero; add %ds to all times with --time-offset",
			time.Duration(e.earliest), mcapwrite.SecondsToZero(e.earliest))
	}
	return e.file.Close()
}

func (e *encoder) Abort() { e.file.Abort() }
