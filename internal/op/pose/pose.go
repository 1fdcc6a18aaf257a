// Package pose is the operator of --pose. It adds struct columns with the pose of one frame in
// another at each row's stamp; see docs/transforms.md.
package pose

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/cell"
	"github.com/unspool/unspool/internal/tf"
)

const name = "pose"

// Poses is the operator. All of its columns share one reading of the transforms.
type Poses struct {
	Columns []Column  `json:"poses"`
	Topics  tf.Topics `json:"topics,omitempty"`
	// Stamp is the field with a row's time. Where it is absent or null, _index is.
	Stamp fieldpath.Path `json:"stamp,omitempty"`
}

// A Column is the pose of the frame Child in Parent.
type Column struct {
	Name   string `json:"name"`
	Parent string `json:"parent"`
	Child  string `json:"child"`
}

func (c Column) isWhole() bool { return c.Name != "" && c.Parent != "" && c.Child != "" }

// Name implements [op.Operator].
func (Poses) Name() string { return name }

// Check implements [op.Operator].
func (p Poses) Check() error {
	if len(p.Columns) == 0 || slices.ContainsFunc(p.Columns, func(c Column) bool { return !c.isWhole() }) {
		return errors.New("poses must have one or more, each with a name, a parent and a child")
	}
	return nil
}

// Traits implements [op.Operator].
func (Poses) Traits() op.Traits { return op.Traits{Stateless: true} }

// Needs implements [op.Operator].
func (p Poses) Needs() op.Needs {
	needs := op.Needs{Topics: p.Topics.Needs()}
	if len(p.Stamp) > 0 {
		needs.Fields = []fieldpath.Path{p.Stamp}
	}
	return needs
}

// Bind implements [op.Binder].
func (p Poses) Bind(_ context.Context, s op.Sources) (_ op.Operator, err error) {
	if stamp := (fieldpath.Path{"header", "stamp"}); hasStamp(s.Schema(), stamp) {
		p.Stamp = stamp
	}
	p.Topics, err = p.Topics.Bind(s.TopicNames())
	return p, err
}

func hasStamp(schema *arrow.Schema, path fieldpath.Path) bool {
	levels := fieldpath.Lookup(schema.Fields(), path)
	if len(levels) < len(path) || slices.ContainsFunc(levels[:len(path)-1], func(f arrow.Field) bool { return f.Type.ID() != arrow.STRUCT }) {
		return false
	}
	empty := array.MakeArrayOfNull(memory.DefaultAllocator, levels[len(path)-1].Type, 0)
	defer empty.Release()
	return cell.Stamps(empty) != nil
}

// Schema implements [op.Operator].
func (p Poses) Schema(in *arrow.Schema, topics []*arrow.Schema) (*arrow.Schema, error) {
	if len(p.Stamp) > 0 && !hasStamp(in, p.Stamp) {
		return nil, fault.New(fault.InvalidRequest, "--%s: the rows have no stamp at %s; make the plan again", name, p.Stamp)
	}
	fields := in.Fields()
	for _, c := range p.Columns {
		if slices.ContainsFunc(fields, func(f arrow.Field) bool { return f.Name == c.Name }) {
			return nil, fault.New(fault.InvalidRequest, "--%s %s: the read already has a column of that name; choose another", name, c.Name)
		}
		fields = append(fields, arrow.Field{Name: c.Name, Type: poseType, Nullable: true})
	}
	return arrow.NewSchema(fields, nil), p.Topics.Check(topics)
}

// Start implements [op.Operator].
func (p Poses) Start(ctx context.Context, env op.Env, in op.Stream) op.Stream {
	lookup := tf.NewLookup(ctx, env, p.Topics)
	var stamps []int64
	return lookup.Map(in, func(b op.Batch) (arrow.RecordBatch, error) {
		stamps = append(stamps[:0], b.Times()...)
		p.readStamps(b, stamps)
		builders := make([]*builder, len(p.Columns))
		for i := range builders {
			builders[i] = newBuilder(len(stamps))
		}
		// Row by row, all columns need the same stretch of transforms.
		for row, stamp := range stamps {
			for i, c := range p.Columns {
				pose, found, err := lookup.Pose(row, c.Parent, c.Child, stamp)
				if err != nil {
					return nil, err
				}
				if found {
					builders[i].set(row, pose)
				}
			}
		}
		columns := slices.Clone(b.Rows.Columns())
		for _, built := range builders {
			column := built.finish()
			defer column.Release()
			columns = append(columns, column)
		}
		return array.NewRecordBatch(env.Schema, columns, b.Rows.NumRows()), nil
	})
}

// readStamps replaces the time of each row that has a stamp.
func (p Poses) readStamps(b op.Batch, stamps []int64) {
	if len(p.Stamp) == 0 {
		return
	}
	levels := []arrow.Array{cell.Column(b.Rows, p.Stamp[0])}
	for _, field := range p.Stamp[1:] {
		levels = append(levels, cell.Child(levels[len(levels)-1], field))
	}
	stampAt := cell.Stamps(levels[len(levels)-1])
	for row, index := range stamps {
		if !slices.ContainsFunc(levels, func(level arrow.Array) bool { return level.IsNull(row) }) {
			stamps[row] = stampAt(row, index)
		}
	}
}
