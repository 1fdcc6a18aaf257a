// Package project is the operator of --select. It gives each row's number and time, and then
// a column for each expression.
package project

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/annotation"
	"github.com/unspool/unspool/internal/expr"
	"github.com/unspool/unspool/internal/filter"
	"github.com/unspool/unspool/internal/op"
)

const name = "select"

// Kind describes the operator.
var Kind = op.Kind{
	Name: name,
	Flags: []op.Flag{{
		Name: name, Placeholder: "EXPR [as NAME],...", Help: "give these columns, computed from each row", Repeatable: true,
		Parse: func(text string) (any, error) { return text, nil },
	}},
	New: func() op.Operator { return new(project) },
	FromFlags: func(v op.Values) ([]op.Operator, error) {
		var p project
		for _, text := range op.All[string](v, name) {
			columns, err := expr.ParseColumns(text)
			if err != nil {
				return nil, err
			}
			for _, c := range columns {
				p.Columns = append(p.Columns, column{c.Name, c.String()})
			}
		}
		if p.Columns == nil {
			return nil, nil
		}
		return []op.Operator{p}, nil
	},
}

type column struct {
	Name string `json:"name"`
	Expr string `json:"expr"`
}

type project struct {
	Columns []column         `json:"columns"`
	Fields  []fieldpath.Path `json:"fields,omitempty"`
}

// marks counts the columns that always pass: the row number and the time.
const marks = 2

func (project) Name() string      { return name }
func (project) Traits() op.Traits { return op.Traits{Stateless: true, ReplacesColumns: true} }
func (p project) Needs() op.Needs { return op.Needs{Fields: p.Fields} }

func (p project) Check() error {
	if p.Columns == nil {
		return errors.New("columns is missing")
	}
	for i, c := range p.Columns {
		if _, err := expr.Parse(c.Expr); err != nil {
			return fmt.Errorf("columns[%d].expr: %s", i, fault.From(err, fault.InvalidRequest).Message)
		}
	}
	return nil
}

func (p project) Bind(_ context.Context, s op.Sources) (op.Operator, error) {
	bound, schema := project{Columns: []column{}}, s.Schema()
	scope := expr.NewScope(schema)
	for _, c := range p.Columns {
		typed, err := expr.Parse(c.Expr)
		if err != nil {
			return nil, err
		}
		if c.Expr, err = typed.Resolve(scope, s.Resolve); err != nil {
			return nil, err
		}
		isMark := c.Name == schema.Field(0).Name || c.Name == schema.Field(1).Name
		if !isMark || c.Expr != filter.Quote(fieldpath.Path{c.Name}) {
			bound.Columns = append(bound.Columns, c)
		}
	}
	programs, _, err := bound.compile(schema)
	if err != nil {
		return nil, err
	}
	for _, program := range programs {
		bound.Fields = append(bound.Fields, program.Paths...)
	}
	slices.SortFunc(bound.Fields, fieldpath.Compare)
	bound.Fields = slices.CompactFunc(bound.Fields, slices.Equal)
	return bound, nil
}

func (p project) compile(in *arrow.Schema) (programs []*expr.Program, out *arrow.Schema, _ error) {
	fields := []arrow.Field{in.Field(0), in.Field(1)}
	scope, row := expr.NewScope(in), arrow.StructOf(in.Fields()...)
	taken := map[string]bool{fields[0].Name: true, fields[1].Name: true}
	for _, c := range p.Columns {
		if taken[c.Name] {
			return nil, nil, fault.New(fault.InvalidRequest, "--select would give two columns named %q; give one another name with as", c.Name)
		}
		parsed, err := expr.Parse(c.Expr)
		if err != nil {
			return nil, nil, err
		}
		program, err := parsed.Compile(scope)
		if err != nil {
			return nil, nil, err
		}
		field := program.Field
		// A copy of _row or _index must not be taken for the column itself.
		field.Name, field.Metadata, taken[c.Name] = c.Name, annotation.Only(field.Metadata), true
		if isTime(row, program.Copied) {
			field.Metadata = arrow.NewMetadata(append(field.Metadata.Keys(), op.TimeMarker), append(field.Metadata.Values(), "true"))
		}
		programs, fields = append(programs, program), append(fields, field)
	}
	return programs, arrow.NewSchema(fields, nil), nil
}

func isTime(parent *arrow.StructType, path fieldpath.Path) bool {
	for depth, name := range path {
		f, _ := parent.FieldByName(name)
		inner, isStruct := f.Type.(*arrow.StructType)
		if !isStruct {
			return op.IsTime(f, parent, depth > 0)
		}
		parent = inner
	}
	return false
}

func (p project) Schema(in *arrow.Schema, _ []*arrow.Schema) (*arrow.Schema, error) {
	_, out, err := p.compile(in)
	return out, err
}

func (p project) Start(_ context.Context, env op.Env, in op.Stream) op.Stream {
	programs, _, err := p.compile(env.In)
	return op.Map(in, func(b op.Batch) (arrow.RecordBatch, error) {
		if err != nil {
			return nil, err
		}
		columns := slices.Clone(b.Rows.Columns()[:marks])
		defer func() {
			for _, values := range columns[marks:] {
				values.Release()
			}
		}()
		for _, program := range programs {
			values, err := program.Evaluate(b.Rows)
			if err != nil {
				return nil, fault.From(err, fault.InvalidRequest).InFile(b.File)
			}
			columns = append(columns, values)
		}
		return array.NewRecordBatch(env.Schema, columns, b.Rows.NumRows()), nil
	})
}
