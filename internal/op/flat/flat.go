// Package flat is the operator of --flat. It makes a column of each field of a struct and each
// item of a fixed-size list; see docs/reshaping.md.
package flat

import (
	"cmp"
	"context"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op"
)

const (
	name = "flat"
	// maxColumns bounds the columns that are made: a fixed-size list may hold a whole image.
	maxColumns = 1 << 16
)

// Kind describes the operator.
var Kind = op.Kind{
	Name: name,
	Flags: []op.Flag{{
		Name: name, Switch: true, Help: "make columns of structs and fixed-size lists, such as pose.position.x and q[0]",
		Parse: func(text string) (any, error) { return strconv.ParseBool(text) },
	}},
	New: func() op.Operator { return new(flat) },
	FromFlags: func(v op.Values) ([]op.Operator, error) {
		if wanted := op.Last[bool](v, name); wanted == nil || !*wanted {
			return nil, nil
		}
		return []op.Operator{flat{}}, nil
	},
}

type flat struct{}

func (flat) Name() string      { return name }
func (flat) Check() error      { return nil }
func (flat) Traits() op.Traits { return op.Traits{Stateless: true} }
func (flat) Needs() op.Needs   { return op.Needs{} }

// Schema lets a column that stays as it is keep its name. One that is made gains underscores
// until its name is free.
func (flat) Schema(in *arrow.Schema, _ []*arrow.Schema) (*arrow.Schema, error) {
	taken, made := map[string]bool{}, 0
	for _, f := range in.Fields() {
		if width(f.Type) == 0 {
			taken[f.Name] = true
		} else if made += countLeaves(f.Type); made > maxColumns {
			return nil, fault.New(fault.LimitExceeded, "--%s: with %s it would make more than %d columns; leave that out with --exclude, or use --explode for a long list", name, f.Name, maxColumns)
		}
	}
	var fields []arrow.Field
	for _, f := range in.Fields() {
		if width(f.Type) == 0 {
			fields = append(fields, f)
			continue
		}
		for _, leaf := range appendLeaves(nil, f) {
			for taken[leaf.Name] {
				leaf.Name += "_"
			}
			fields, taken[leaf.Name] = append(fields, leaf), true
		}
	}
	return arrow.NewSchema(fields, nil), nil
}

// width returns how many members a value is taken apart into, or 0 if it stays whole.
func width(t arrow.DataType) int {
	switch t := t.(type) {
	case *arrow.StructType:
		return t.NumFields()
	case *arrow.FixedSizeListType:
		return int(t.Len())
	}
	return 0
}

// countLeaves stops counting just past maxColumns.
func countLeaves(t arrow.DataType) (n int) {
	switch t := t.(type) {
	case *arrow.StructType:
		for _, f := range t.Fields() {
			n += countLeaves(f.Type)
		}
	case *arrow.FixedSizeListType:
		n = int(t.Len()) * countLeaves(t.Elem())
	}
	return min(max(n, 1), maxColumns+1)
}

func appendLeaves(leaves []arrow.Field, f arrow.Field) []arrow.Field {
	if width(f.Type) == 0 {
		return append(leaves, f)
	}
	switch t := f.Type.(type) {
	case *arrow.StructType:
		outer := column.AnnotationOf(f)
		for _, member := range t.Fields() {
			member.Name, member.Nullable = f.Name+"."+member.Name, true
			leaves = appendLeaves(leaves, inherit(member, outer))
		}
	case *arrow.FixedSizeListType:
		for i := range int(t.Len()) {
			leaves = appendLeaves(leaves, arrow.Field{Name: f.Name + "[" + strconv.Itoa(i) + "]", Type: t.Elem(), Nullable: true, Metadata: f.Metadata})
		}
	}
	return leaves
}

// inherit keeps what was said of a struct, as that a vector is in m/s, with its members.
func inherit(member arrow.Field, outer column.Annotation) arrow.Field {
	own := column.AnnotationOf(member)
	own.Description = cmp.Or(own.Description, outer.Description)
	if id := member.Type.ID(); arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsNested(id) {
		own.Unit = cmp.Or(own.Unit, outer.Unit)
	}
	return column.Annotate(member, own)
}

func (flat) Start(_ context.Context, env op.Env, in op.Stream) op.Stream {
	return op.Map(in, func(b op.Batch) (arrow.RecordBatch, error) {
		columns := make([]arrow.Array, 0, env.Schema.NumFields())
		for _, values := range b.Rows.Columns() {
			values.Retain()
			columns = appendColumns(columns, values)
		}
		rows := array.NewRecordBatch(env.Schema, columns, b.Rows.NumRows())
		for _, values := range columns {
			values.Release()
		}
		return rows, nil
	})
}
