// Package timestamps is the operator of --timestamps. It gives the time of a row, and every
// other timestamp, the timestamp type of one unit; see docs/reshaping.md.
package timestamps

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op"
)

const name = "timestamps"

var (
	units   = map[string]arrow.TimeUnit{"ns": arrow.Nanosecond, "us": arrow.Microsecond}
	errUnit = errors.New("unit must be ns or us")
)

// Kind describes the operator.
var Kind = op.Kind{
	Name: name,
	Flags: []op.Flag{{
		Name: name, Placeholder: "ns|us", Help: "make _index and other times timestamps of this unit; Spark needs us",
		Parse: func(text string) (any, error) { return timestamps{text}, timestamps{text}.Check() },
	}},
	New: func() op.Operator { return new(timestamps) },
	FromFlags: func(v op.Values) ([]op.Operator, error) {
		if wanted := op.Last[timestamps](v, name); wanted != nil {
			return []op.Operator{*wanted}, nil
		}
		return nil, nil
	},
}

type timestamps struct {
	Unit string `json:"unit"`
}

func (timestamps) Name() string      { return name }
func (timestamps) Traits() op.Traits { return op.Traits{Stateless: true} }
func (timestamps) Needs() op.Needs   { return op.Needs{} }

func (t timestamps) Check() error {
	if _, known := units[t.Unit]; !known {
		return errUnit
	}
	return nil
}

func (t timestamps) Schema(in *arrow.Schema, _ []*arrow.Schema) (*arrow.Schema, error) {
	return arrow.NewSchema(t.retypeFields(arrow.StructOf(in.Fields()...), false), nil), nil
}

func (t timestamps) retypeFields(parent *arrow.StructType, nested bool) []arrow.Field {
	fields := parent.Fields()
	for i, f := range fields {
		if fields[i].Type = t.retype(f.Type); op.IsTime(f, parent, nested) {
			fields[i].Type = &arrow.TimestampType{Unit: units[t.Unit], TimeZone: "UTC"}
		}
	}
	return fields
}

func (t timestamps) retypeItem(item arrow.Field) arrow.Field {
	item.Type = t.retype(item.Type)
	return item
}

func (t timestamps) retype(old arrow.DataType) arrow.DataType {
	switch old := old.(type) {
	case *arrow.TimestampType:
		return &arrow.TimestampType{Unit: units[t.Unit], TimeZone: old.TimeZone}
	case *arrow.StructType:
		return arrow.StructOf(t.retypeFields(old, true)...)
	case *arrow.MapType:
		return arrow.MapOf(t.retype(old.KeyType()), t.retype(old.ItemType()))
	case *arrow.ListType:
		return arrow.ListOfField(t.retypeItem(old.ElemField()))
	case *arrow.FixedSizeListType:
		return arrow.FixedSizeListOfField(old.Len(), t.retypeItem(old.ElemField()))
	}
	return old
}

func (timestamps) Start(_ context.Context, env op.Env, in op.Stream) op.Stream {
	return op.Map(in, func(b op.Batch) (arrow.RecordBatch, error) {
		columns := make([]arrow.Array, 0, env.Schema.NumFields())
		defer func() {
			for _, values := range columns {
				values.Release()
			}
		}()
		for i, values := range b.Rows.Columns() {
			f := env.Schema.Field(i)
			data, err := convert(values.Data(), f.Type)
			if err != nil {
				return nil, fault.New(fault.InvalidRequest, "--%s: %s %w", name, f.Name, err).InFile(b.File)
			}
			columns = append(columns, array.MakeFromData(data))
			data.Release()
		}
		return array.NewRecordBatch(env.Schema, columns, b.Rows.NumRows()), nil
	})
}

func outOfRange(value int64, from, to arrow.TimeUnit) error {
	remedy := "leave it out with --exclude"
	if to == arrow.Nanosecond {
		remedy = "those reach from 1677 to 2262, so use us, or " + remedy
	}
	return fmt.Errorf("has the time %d %s, which a timestamp in %s cannot hold; %s", value, from, to, remedy)
}
