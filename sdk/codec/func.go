package codec

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fieldpath"
)

// Func returns the type whose payloads one function decodes, on several goroutines at once.
// It appends a value to each child of row, which are the schema's fields. If it returns an
// error, what it has appended is taken back.
func Func(schema *arrow.Schema, decode func(row *column.Builder, payload []byte) error) Type {
	return function{schema, decode}
}

type function struct {
	schema *arrow.Schema
	decode func(*column.Builder, []byte) error
}

func (f function) Schema() *arrow.Schema { return f.schema }

func (f function) Compile(fieldpath.Selection) Program { return f }

func (f function) Decode(dst *column.Table, payloads [][]byte) (int, error) {
	row := dst.Root()
	for i, payload := range payloads {
		if err := f.decode(row, payload); err != nil {
			row.Truncate(row.Len())
			return i, err
		}
		row.Advance(1)
	}
	return len(payloads), nil
}
