package conformance

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op"
)

// These operators use the parts of the contract one at a time.

func switchFor[T op.Operator](operator T) op.Kind {
	return op.Kind{
		Name:  operator.Name(),
		Flags: []op.Flag{{Name: operator.Name(), Switch: true, Parse: func(string) (any, error) { return true, nil }}},
		New:   func() op.Operator { return any(new(T)).(op.Operator) },
		FromFlags: func(v op.Values) ([]op.Operator, error) {
			return slices.Repeat([]op.Operator{operator}, len(v[operator.Name()])), nil
		},
	}
}

type toy struct{}

func (toy) Check() error      { return nil }
func (toy) Traits() op.Traits { return op.Traits{Stateless: true} }
func (toy) Needs() op.Needs   { return op.Needs{} }

func (toy) Schema(in *arrow.Schema, _ []*arrow.Schema) (*arrow.Schema, error) {
	return in.AddField(in.NumFields(), arrow.Field{Name: "added", Type: arrow.PrimitiveTypes.Int64, Nullable: true})
}

// A toyStream changes each batch into the columns of another.
type toyStream struct {
	op.Stream
	schema *arrow.Schema
	change func(op.Batch) []*column.Builder
}

func (toyStream) Close() {}

func (s toyStream) Next() (op.Batch, error) {
	b, err := s.Stream.Next()
	if b.Rows == nil {
		return b, err
	}
	defer b.Rows.Release()
	var columns []arrow.Array
	for _, builder := range s.change(b) {
		columns = append(columns, builder.Finish())
		defer columns[len(columns)-1].Release()
	}
	b.Rows = array.NewRecordBatch(s.schema, columns, -1)
	return b, nil
}

func copies(rows arrow.RecordBatch, times func(row int) int) (builders []*column.Builder) {
	for _, values := range rows.Columns() {
		b := column.NewBuilder(values.DataType())
		for i := range values.Len() {
			for range times(i) {
				b.AppendRange(values, i, i+1)
			}
		}
		builders = append(builders, b)
	}
	return builders
}

func adding(env op.Env, in op.Stream, value func(b op.Batch, time int64) int64) op.Stream {
	return toyStream{in, env.Schema, func(b op.Batch) []*column.Builder {
		added := column.NewBuilder(arrow.PrimitiveTypes.Int64)
		for _, t := range b.Times() {
			column.Extend[int64](added, 1)[0] = value(b, t)
		}
		return append(copies(b.Rows, func(int) int { return 1 }), added)
	}}
}

// repeat gives each row n+1 times, whether or not n is selected.
type repeat struct{ toy }

func (repeat) Name() string      { return "repeat" }
func (repeat) Traits() op.Traits { return op.Traits{Stateless: true, RepeatsRows: true} }
func (repeat) Needs() op.Needs   { return op.Needs{Fields: []fieldpath.Path{{"n"}, {"v"}}} }

func (repeat) Schema(in *arrow.Schema, _ []*arrow.Schema) (*arrow.Schema, error) { return in, nil }

func (repeat) Start(_ context.Context, env op.Env, in op.Stream) op.Stream {
	return toyStream{in, env.Schema, func(b op.Batch) []*column.Builder {
		n := b.Rows.Column(env.Schema.FieldIndices("n")[0]).(*array.Int64)
		return copies(b.Rows, func(row int) int { return 1 + int(n.Value(row)) })
	}}
}

// ahead adds the time of the other topic's next row.
type ahead struct{ toy }

func (ahead) Name() string { return "ahead" }

func (ahead) Needs() op.Needs {
	return op.Needs{Topics: []op.Topic{{Flag: "--ahead", Name: "/other", Fields: []string{}, Reach: op.Reach{After: op.Unbounded, Nearest: true}}}}
}

func (ahead) Start(ctx context.Context, env op.Env, in op.Stream) op.Stream {
	var recording *op.Recording
	var times []int64
	return adding(env, in, func(b op.Batch, t int64) int64 {
		if b.Recording != recording {
			recording, times = b.Recording, nil
			other := env.Inputs[0].Read(ctx, recording.Name, scan.Window{Start: math.MinInt64, End: recording.End})
			defer other.Close()
			for next := must(other.Next()); next.Rows != nil; next = must(other.Next()) {
				times = append(times, next.Times()...)
				next.Rows.Release()
			}
			times = append(times, math.MaxInt64)
		}
		i, _ := slices.BinarySearch(times, t)
		return times[i]
	})
}

// counter numbers the rows, though it claims to be stateless.
type counter struct{ toy }

func (counter) Name() string { return "counter" }

func (counter) Start(_ context.Context, env op.Env, in op.Stream) op.Stream {
	var n int64
	return adding(env, in, func(op.Batch, int64) int64 { n++; return n })
}
