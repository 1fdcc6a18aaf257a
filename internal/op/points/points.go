// Package points is the operator of --points and --frame. It gives a row for each point of a
// point cloud or a laser scan; see docs/points.md.
package points

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/op"
)

const (
	name       = "points"
	itemColumn = "_item"
)

// Points is the operator. Bind fills in all but the frame.
type Points struct {
	// Shape is the kind of message, and Reads the fields of it that are used.
	Shape string           `json:"shape,omitempty"`
	Reads []fieldpath.Path `json:"reads,omitempty"`
	// Fields are the columns of the points.
	Fields []Field `json:"fields,omitempty"`
	// Keep names the columns that are repeated for each point, if the input has them.
	Keep []string `json:"keep,omitempty"`
	// Frame, unless it is nil, moves the points.
	Frame *Frame `json:"frame,omitempty"`
}

// Name implements [op.Operator].
func (Points) Name() string { return name }

// Check implements [op.Operator].
func (p Points) Check() error {
	for _, f := range p.Fields {
		if f.Name == "" || scalars[f.Type] == nil || f.Count < 0 || f.Count > maxCount {
			return fmt.Errorf("fields cannot have %s", describe([]Field{f}))
		}
	}
	if slices.ContainsFunc(p.Reads, func(path fieldpath.Path) bool { return len(path) == 0 }) {
		return errors.New("reads has an empty path")
	}
	switch s := shapeNamed(p.Shape); {
	case p.Shape == "":
		return nil
	case s == nil:
		return fmt.Errorf("there is no shape %q", p.Shape)
	case !s.isCloud && !slices.Equal(p.Fields, scanFields("float32")) && !slices.Equal(p.Fields, scanFields("float64")):
		return fmt.Errorf("a scan's fields are %v, all float32 or all float64", scanColumns)
	case p.Frame != nil:
		return checkAxes(p.Fields)
	}
	return nil
}

// Traits implements [op.Operator].
func (p Points) Traits() op.Traits {
	return op.Traits{Stateless: true, RepeatsRows: true, ReplacesColumns: true, NeedsWatermarks: p.Frame != nil}
}

// Needs implements [op.Operator].
func (p Points) Needs() op.Needs {
	needs := op.Needs{Fields: p.Reads}
	if p.Frame != nil {
		needs.Topics = p.Frame.Topics.Needs()
	}
	return needs
}

// Schema implements [op.Operator].
func (p Points) Schema(in *arrow.Schema, topics []*arrow.Schema) (*arrow.Schema, error) {
	if s := shapeNamed(p.Shape); s == nil || !s.fits(in) {
		return nil, errNoPoints()
	}
	if p.Frame != nil {
		if err := p.Frame.Topics.Check(topics); err != nil {
			return nil, err
		}
	}
	fields := []arrow.Field{in.Field(0), in.Field(1), {Name: itemColumn, Type: arrow.PrimitiveTypes.Int64, Nullable: true}}
	for _, f := range p.Fields {
		if p.Frame != nil && slices.Contains(axes[:], f.Name) {
			f.Type = "float64" // A float32 cannot hold a map's coordinates to the centimetre.
		}
		fields = append(fields, arrow.Field{Name: f.Name, Type: f.dataType(), Nullable: true})
	}
	for _, i := range p.kept(in) {
		fields = append(fields, in.Field(i))
	}
	out := arrow.NewSchema(fields, nil)
	for _, f := range fields {
		if len(out.FieldIndices(f.Name)) > 1 {
			return nil, fault.New(fault.InvalidRequest, "--points: the points have a column %.40q, and so has the read; give the join or the folder key another name", f.Name)
		}
	}
	return out, nil
}

func (p Points) kept(in *arrow.Schema) (columns []int) {
	for i := 2; i < in.NumFields(); i++ {
		if slices.Contains(p.Keep, in.Field(i).Name) {
			columns = append(columns, i)
		}
	}
	return columns
}

// Start implements [op.Operator].
func (p Points) Start(ctx context.Context, env op.Env, in op.Stream) op.Stream {
	return newUnpacker(ctx, p, env, in)
}

func errNoPoints() error {
	return fault.New(fault.InvalidRequest, "--points needs a topic with the fields of a PointCloud2, a foxglove.PointCloud or a LaserScan; for points in a list, use --explode")
}
