package core

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op/timeline"
)

// A joiner adds the column of one [Join]. It reads the other topic in time order, beside the
// main rows, and starts anew with each recording.
type joiner struct {
	*stages
	*Join
	in         source
	schema     *arrow.Schema
	recordings map[string][]Partition

	// pending is the batch being joined, of which done rows are. No row from the i-th on,
	// in this batch or the rest of its recording, is earlier than floors[i].
	pending event
	done    int
	floors  []int64

	other   *otherTopic
	matcher *timeline.Matcher
	// The matcher serves the partitions before this one.
	served int
}

func (j *joiner) next() (event, error) {
	if j.pending.batch == nil {
		if err := j.take(); err != nil || j.pending.batch == nil {
			return event{}, err
		}
	}
	e, from := j.pending, j.done
	times := chunk(e.batch.Columns()).times()
	matches, err := j.matcher.Match(j.ctx, times[from:], j.floors[from:])
	if err != nil {
		return event{}, j.faultIn(e, err)
	}
	j.done += matches.Len()
	columns := append(chunk(e.batch.Columns()).slice(from, j.done), matches)
	defer columns.release()
	if j.done < len(times) {
		e.floor = min(e.floor, j.floors[j.done])
	} else {
		j.pending.batch.Release()
		j.pending = event{}
	}
	e.batch = array.NewRecordBatch(j.schema, columns, int64(matches.Len()))
	return e, nil
}

func (j *joiner) take() (err error) {
	if j.pending, err = j.in(); j.pending.batch == nil {
		j.close()
		return err
	}
	times := chunk(j.pending.batch.Columns()).times()
	j.done, j.floors = 0, append(j.floors[:0], times...)
	floor := min(j.pending.floor, j.laterInRecording[j.pending.partition])
	for i, t := range slices.Backward(times) {
		floor = min(floor, t)
		j.floors[i] = floor
	}
	if j.pending.partition >= j.served {
		j.begin(j.pending.partition, floor)
	} else if floor < j.other.needed.Start && slices.Min(times) < j.other.needed.Start {
		return j.faultIn(j.pending, timeline.ErrTooEarly)
	}
	return nil
}

// begin turns to the recording of a partition, whose rows are no earlier than floor.
func (j *joiner) begin(partition int, floor int64) {
	j.endRecording()
	if j.recordings == nil {
		j.recordings = j.byRecording()
	}
	partitions, needed := j.execution.plan.Partitions, scan.Window{Start: floor, End: floor}
	recording := partitions[partition].Recording
	for j.served = partition; j.served < len(partitions) && partitions[j.served].Recording == recording; j.served++ {
		if window := cmp.Or(partitions[j.served].Window, j.execution.plan.Window); window != nil {
			needed.End = max(needed.End, window.End)
		}
	}
	// The joins share as much memory again as the main topic has: to read ahead, to order and to keep.
	options := j.options
	options.Memory = max(options.Memory/int64(3*len(j.execution.plan.With)), 1)
	options.BatchBytes = int(min(int64(options.BatchBytes), max(options.Memory/16, 16<<10)))
	j.other = &otherTopic{Join: j.Join, ctx: j.ctx, opener: j.opener, options: options, partitions: j.recordings[recording], needed: needed}
	rows := j.schema.Field(j.schema.NumFields() - 1).Type.(*arrow.StructType)
	j.matcher = timeline.NewMatcher(j.config(rows, options.Memory), j.tolerance(), j.other.next)
}

func (j *joiner) endRecording() {
	if j.matcher != nil {
		j.matcher.Close()
		j.other.close()
		j.matcher, j.other = nil, nil
	}
}

func (j *joiner) close() {
	j.endRecording()
	if j.pending.batch != nil {
		j.pending.batch.Release()
		j.pending = event{}
	}
}

// An otherTopic streams, in time order, the rows of one recording that times in a window could match.
type otherTopic struct {
	*Join
	ctx        context.Context
	opener     FileDecoderOpener
	options    Options
	partitions []Partition
	needed     scan.Window
	result     *Result
}

// next returns nil at the end.
func (o *otherTopic) next() (*array.Struct, error) {
	if len(o.partitions) == 0 {
		return nil, nil
	}
	if o.result != nil {
		return o.rows()
	}
	start, earliest := o.likelyStart(), o.earliest(o.needed.Start)
	rows, err := o.readFrom(start)
	if err != nil || start == earliest || rows != nil && rows.Field(1).(*array.Int64).Value(0) <= o.needed.Start {
		return rows, err
	}
	// The split that promised an earlier row had none with a time.
	if rows != nil {
		rows.Release()
	}
	o.close()
	return o.readFrom(earliest)
}

// likelyStart returns the start of the latest split that lies wholly before the window, and so
// should hold the value that is current there.
func (o *otherTopic) likelyStart() int64 {
	earliest := o.earliest(o.needed.Start)
	if o.needed.Start == math.MinInt64 {
		return earliest
	}
	e, err := newExecution(o.ctx, o.plan(o.partitions, allTime), o.opener, o.options)
	if err != nil {
		return earliest // The read reports it.
	}
	starts := slices.Repeat([]int64{earliest}, len(o.partitions))
	e.stretchesOf(o.ctx, func(int) bool { return true }, func(i int, all stretches) {
		for _, s := range all {
			if s.span.End <= o.needed.Start {
				starts[i] = max(starts[i], min(s.span.Start, s.span.End))
			}
		}
	})
	return slices.Max(starts)
}

func (o *otherTopic) readFrom(start int64) (_ *array.Struct, err error) {
	window := scan.Window{Start: start, End: o.needed.End}
	if o.result, err = Execute(o.ctx, o.plan(o.partitions, window), o.opener, o.options); err != nil {
		return nil, err
	}
	return o.rows()
}

func (o *otherTopic) rows() (*array.Struct, error) {
	batch, err := o.result.stages.next()
	if batch == nil {
		return nil, err
	}
	defer batch.Release()
	return array.RecordToStructArray(batch), nil
}

func (o *otherTopic) close() {
	if o.result != nil {
		o.result.Close()
		o.result = nil
	}
}

// explainJoins tells what the joins would read for rows from the start of the plan's window on.
func (e *execution) explainJoins(ctx context.Context) (all []Explanation, _ error) {
	for i := range e.plan.With {
		j := &e.plan.With[i]
		for at := range j.Partitions {
			o := &otherTopic{Join: j, ctx: ctx, opener: e.opener, options: e.options, partitions: j.Partitions[at : at+1], needed: *cmp.Or(e.plan.Window, &allTime)}
			files, err := Explain(ctx, j.plan(o.partitions, scan.Window{Start: o.likelyStart(), End: o.needed.End}), e.opener, e.options)
			if err != nil {
				return nil, fault.From(err, fault.CorruptFile)
			}
			for _, f := range files {
				f.Join, f.Partition = j, at
				all = append(all, f)
			}
		}
	}
	return all, nil
}
