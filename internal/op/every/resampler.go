package every

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/timeline"
	"github.com/unspool/unspool/internal/util/each"
)

// ticksAtOnce bounds the rows of a batch.
const ticksAtOnce = 16 << 10

// A resampler looks up the ticks of each recording in its rows, which come in time order.
type resampler struct {
	Period
	ctx context.Context
	env op.Env
	in  op.Stream

	// latest is the recording's latest batch, without its rows, and ahead one that is yet to be taken.
	latest, ahead op.Batch
	ended         bool
	grid          grid
	times         []int64
	// The first lookup has every column. With a tolerance, a second has those that say where a
	// row is from, since they are never null.
	lookups []*lookup
}

// A lookup finds some columns at given times.
type lookup struct {
	columns []int
	matcher *timeline.Matcher
	// waiting are the rows that the matcher has yet to take.
	waiting []*array.Struct
}

func (r *resampler) Next() (op.Batch, error) {
	for {
		if r.times = r.grid.due(r.times[:0]); len(r.times) > 0 {
			return r.sample(r.times)
		}
		switch more, err := r.take(); {
		case err != nil:
			return op.Batch{}, err
		case r.ended:
			r.Close()
			return op.Batch{}, nil
		case !more:
			r.begin(r.ahead.Recording)
		}
	}
}

// take hands the recording's next batch to the grid and the lookups, if it has one.
func (r *resampler) take() (more bool, err error) {
	if r.ahead.Rows == nil && !r.ended {
		r.ahead, err = r.in.Next()
		r.ended = r.ahead.Rows == nil
	}
	if r.ended || r.ahead.Recording != r.latest.Recording {
		return false, err
	}
	b := r.ahead
	defer b.Rows.Release()
	r.latest, r.ahead = b, op.Batch{}
	r.latest.Rows = nil
	if err := r.grid.extend(b.Times()); err != nil {
		return false, err.InFile(b.File)
	}
	for _, l := range r.lookups {
		// Rows between two ticks would otherwise pile up.
		if r.grid.hasPassed(b.Times()[0]) {
			l.dropWaiting()
		}
		l.waiting = append(l.waiting, l.project(b.Rows))
	}
	return true, nil
}

func (r *resampler) begin(recording *op.Recording) {
	r.endRecording()
	r.latest.Recording = recording
	r.grid = grid{period: r.Nanos, window: scan.Window{Start: recording.Start, End: recording.End}}
	var all, origin []int
	for i, f := range r.env.Schema.Fields() {
		if all = append(all, i); i < 2 || slices.Contains(r.env.Labels, f.Name) {
			origin = append(origin, i)
		}
	}
	if r.Tolerance == nil {
		r.addLookup(all, op.Unbounded)
		return
	}
	r.addLookup(all, uint64(*r.Tolerance))
	r.addLookup(origin, op.Unbounded)
}

func (r *resampler) addLookup(columns []int, tolerance uint64) {
	l := &lookup{columns: columns}
	config := r.env.Timeline(arrow.StructOf(l.fields(r.env.Schema)...))
	l.matcher = timeline.NewMatcher(config, r.Mode, tolerance, func() (*array.Struct, error) {
		if len(l.waiting) == 0 {
			if more, err := r.take(); !more {
				return nil, err
			}
		}
		rows := l.waiting[0]
		l.waiting = slices.Delete(l.waiting, 0, 1)
		return rows, nil
	})
	r.lookups = append(r.lookups, l)
}

// sample returns rows for the first of the times.
func (r *resampler) sample(times []int64) (op.Batch, error) {
	columns := make([]arrow.Array, r.env.Schema.NumFields())
	for i, l := range r.lookups {
		var found *array.Struct
		var err error
		if i == 0 {
			found, err = l.matcher.Match(r.ctx, times, times)
		} else {
			found, err = l.matchAll(r.ctx, times)
		}
		if err != nil {
			return op.Batch{}, r.latest.Fault(err)
		}
		defer found.Release()
		times = times[:found.Len()]
		for field, at := range l.columns {
			columns[at] = found.Field(field)
		}
	}
	index := column.NewBuilder(arrow.PrimitiveTypes.Int64)
	copy(index.Extend(len(times)), arrow.Int64Traits.CastToBytes(times))
	columns[1] = index.Finish()
	defer columns[1].Release()
	r.grid.pass(len(times))

	b, last := r.latest, times[len(times)-1]
	b.Rows = array.NewRecordBatch(r.env.Schema, columns, int64(len(times)))
	b.Watermark, b.RecordingWatermark = min(b.Watermark, last), last
	return b, nil
}

// matchAll returns a row for each of the times, however large they are together.
func (l *lookup) matchAll(ctx context.Context, times []int64) (*array.Struct, error) {
	found, err := l.matcher.Match(ctx, times, times)
	if err != nil || found.Len() == len(times) {
		return found, err
	}
	all := column.NewBuilder(found.DataType())
	defer all.Release()
	for {
		all.AppendRange(found, 0, found.Len())
		found.Release()
		rest := times[all.Len():]
		if len(rest) == 0 {
			return all.Finish().(*array.Struct), nil
		}
		if found, err = l.matcher.Match(ctx, rest, rest); err != nil {
			return nil, err
		}
	}
}

func (l *lookup) fields(schema *arrow.Schema) []arrow.Field {
	return each.Map(l.columns, schema.Field)
}

func (l *lookup) project(rows arrow.RecordBatch) *array.Struct {
	some := array.NewRecordBatch(arrow.NewSchema(l.fields(rows.Schema()), nil), each.Map(l.columns, rows.Column), rows.NumRows())
	defer some.Release()
	return array.RecordToStructArray(some)
}

func (l *lookup) dropWaiting() {
	for _, rows := range l.waiting {
		rows.Release()
	}
	l.waiting = nil
}

func (r *resampler) endRecording() {
	for _, l := range r.lookups {
		l.matcher.Close()
		l.dropWaiting()
	}
	r.lookups, r.grid = nil, grid{}
}

func (r *resampler) Close() {
	r.endRecording()
	if r.ahead.Rows != nil {
		r.ahead.Rows.Release()
		r.ahead = op.Batch{}
	}
}
