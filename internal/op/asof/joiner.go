package asof

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/retype"
	"github.com/unspool/unspool/internal/op/timeline"
)

// A joiner reads the other topic in time order, beside the main rows, and starts anew with
// each recording.
type joiner struct {
	ctx       context.Context
	env       op.Env
	in        op.Stream
	mode      timeline.Mode
	tolerance uint64

	// pending is the batch being joined, and done counts its rows that have left. No row from
	// the i-th on, in this batch or the rest of its recording, is earlier than watermarks[i].
	pending    op.Batch
	done       int
	watermarks []int64

	// other has the rows of the recording that times from start on could match.
	recording *op.Recording
	start     int64
	other     op.Stream
	matcher   *timeline.Matcher
}

func (j *joiner) Next() (op.Batch, error) {
	if j.pending.Rows == nil {
		if err := j.take(); err != nil || j.pending.Rows == nil {
			return op.Batch{}, err
		}
	}
	b, from := j.pending, j.done
	times := b.Times()
	matches, err := j.matcher.Match(j.ctx, times[from:], j.watermarks[from:])
	if err != nil {
		return op.Batch{}, b.Fault(err)
	}
	defer matches.Release()
	j.done += matches.Len()
	own := b.Rows.NewSlice(int64(from), int64(j.done))
	defer own.Release()
	if j.done < len(times) {
		b.Watermark, b.RecordingWatermark = min(b.Watermark, j.watermarks[j.done]), j.watermarks[j.done]
	} else {
		j.dropPending()
	}
	added := retype.As(matches, j.env.Schema.Field(int(own.NumCols())).Type)
	defer added.Release()
	b.Rows = array.NewRecordBatch(j.env.Schema, append(slices.Clip(own.Columns()), added), own.NumRows())
	return b, nil
}

func (j *joiner) take() (err error) {
	if j.pending, err = j.in.Next(); j.pending.Rows == nil {
		j.Close()
		return err
	}
	times, watermark := j.pending.Times(), j.pending.RecordingWatermark
	j.done, j.watermarks = 0, append(j.watermarks[:0], times...)
	for i, t := range slices.Backward(times) {
		watermark = min(watermark, t)
		j.watermarks[i] = watermark
	}
	if j.pending.Recording != j.recording {
		j.begin(j.pending.Recording, watermark)
	} else if watermark < j.start && slices.Min(times) < j.start {
		return j.pending.Fault(timeline.ErrTooEarly)
	}
	return nil
}

// begin turns to a recording whose rows are no earlier than start.
func (j *joiner) begin(recording *op.Recording, start int64) {
	j.endRecording()
	j.recording, j.start = recording, start
	j.other = j.env.Inputs[0].Read(j.ctx, recording.Name, scan.Window{Start: start, End: max(start, recording.End)})
	rows := arrow.StructOf(j.env.Inputs[0].Schema().Fields()...)
	j.matcher = timeline.NewMatcher(j.env.Timeline(rows), j.mode, j.tolerance, j.otherRows)
}

func (j *joiner) otherRows() (*array.Struct, error) {
	b, err := j.other.Next()
	if b.Rows == nil {
		return nil, err
	}
	defer b.Rows.Release()
	return array.RecordToStructArray(b.Rows), nil
}

func (j *joiner) endRecording() {
	if j.matcher != nil {
		j.matcher.Close()
		j.other.Close()
		j.matcher, j.other = nil, nil
	}
}

func (j *joiner) dropPending() {
	if j.pending.Rows != nil {
		j.pending.Rows.Release()
		j.pending = op.Batch{}
	}
}

func (j *joiner) Close() {
	j.endRecording()
	j.dropPending()
}
