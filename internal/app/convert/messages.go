package convert

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/interleave"
	"github.com/unspool/unspool/internal/mcapwrite"
	"github.com/unspool/unspool/internal/util/each"
)

// writePieces writes their messages in time order.
func (c *conversion) writePieces(ctx context.Context, pieces []piece) error {
	options := interleave.Options{Options: c.Options, Wrap: func(i int, opener core.FileDecoderOpener) core.FileDecoderOpener {
		if pieces[i].copied {
			return payloadOpener{opener}
		}
		return opener
	}}
	current := make([]columns, len(pieces))
	for run, err := range interleave.Read(ctx, c.Registry, each.Map(pieces, piece.wholePlan), options) {
		if err != nil {
			return err
		}
		if run.Start == 0 {
			current[run.Plan] = pieces[run.Plan].columnsOf(run.Batch)
		}
		for row := run.Start; row < run.End; row++ {
			if err := c.writeRow(&current[run.Plan], row); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p piece) wholePlan() *core.Plan {
	plan := p.plan(p.window, p.fields...)
	if p.HasPublishTime {
		plan.Meta = []string{core.MetaPublishTime}
	}
	for _, row := range p.rows {
		plan.Rows = append(plan.Rows, []uint64{row, row + 1})
	}
	plan.Requires = plan.Requirements()
	return plan
}

// columns are those of one batch of a track.
type columns struct {
	*track
	rows  []uint64
	times []int64
	// publishTimes are nil if the log has none. They lack the offset.
	publishTimes []int64
	// An encoded track has only encode, and a copied one all but that.
	encode         mcapwrite.Appender
	data           *array.Binary
	ids, sequences []uint32
}

func (t *track) columnsOf(batch arrow.RecordBatch) columns {
	b := columns{track: t, rows: batch.Column(0).(*array.Uint64).Uint64Values(), times: batch.Column(1).(*array.Int64).Int64Values()}
	if meta := firstField + len(t.fields); meta < int(batch.NumCols()) {
		b.publishTimes = batch.Column(meta).(*array.Int64).Int64Values()
	}
	if !t.copied {
		b.encode = t.encoder.Bind(batch)
		return b
	}
	b.ids = batch.Column(firstField).(*array.Uint32).Uint32Values()
	b.data = batch.Column(firstField + 1).(*array.Binary)
	b.sequences = batch.Column(firstField + 2).(*array.Uint32).Uint32Values()
	return b
}

func (c *conversion) writeRow(b *columns, row int) error {
	logTime := b.times[row]
	m := mcapwrite.Message{LogTime: uint64(logTime), PublishTime: uint64(logTime)}
	if b.publishTimes != nil {
		m.PublishTime = shifted(uint64(b.publishTimes[row]), b.Partition.TimeOffset)
	}
	var id uint32
	if b.copied {
		id, m.Sequence, m.Data = b.ids[row], b.sequences[row], b.data.Value(row)
	} else {
		c.payload = b.encode(c.payload[:0], row)
		m.Sequence, m.Data = uint32(b.rows[row]), c.payload
	}
	to := b.channels[id]
	if to == nil {
		return fault.New(fault.PluginProtocol, "the decoder sent a message of %s on channel %d, which it does not list", b.Name, id).InFile(b.file())
	}
	if logTime < 0 { // It is the first message, and so the earliest.
		return fault.New(fault.InvalidTimestamp, "%s begins at %v, and MCAP has no time below zero; --time-offset %ds shifts all messages alike",
			to.Topic, time.Duration(logTime), mcapwrite.SecondsToZero(logTime-b.Partition.TimeOffset)).InFile(b.file())
	}
	m.ChannelID = to.id
	c.messages++
	return c.writer.WriteMessage(m)
}

// shifted adds an offset to a publish time. Zero is a time that was never set, and stays.
func shifted(nanos uint64, offset int64) uint64 {
	if nanos == 0 || offset < 0 && uint64(-offset) > nanos {
		return 0
	}
	return nanos + uint64(offset)
}
