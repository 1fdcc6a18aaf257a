// Package flatbuffer decodes FlatBuffers, described by a binary schema, straight
// into Arrow columns.
//
// Every offset is checked, so payloads need not be trusted.
// docs/protobuf-and-flatbuffers.md has the type mapping.
package flatbuffer

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
)

// Parse returns the type of payloads whose root is the table with the given full
// name. binarySchema is the .bfbs file that `flatc --binary --schema` writes. Its
// root_type is also found without its namespace, or by the empty name.
//
// A schema that is malformed is unsupported-encoding, and a type beyond the limits
// is limit-exceeded.
func Parse(tableName string, binarySchema []byte, limits scan.Limits) (codec.Type, error) {
	limits = limits.OrDefault()
	if int64(len(binarySchema)) > limits.RecordBytes {
		return nil, fault.New(fault.LimitExceeded,
			"the schema of %s is longer than %d bytes; raise --max-record-size", tableName, limits.RecordBytes)
	}
	root, err := expand(tableName, binarySchema, limits)
	if err != nil {
		return nil, err
	}
	return &tableType{root, arrow.NewSchema(root.dtype.(*arrow.StructType).Fields(), nil), limits}, nil
}

type tableType struct {
	root   *node
	schema *arrow.Schema
	limits scan.Limits
}

func (t *tableType) Schema() *arrow.Schema { return t.schema }

func (t *tableType) Compile(fields fieldpath.Selection) codec.Program {
	return &program{t.root.selecting(fields), arrow.NewSchema(fields.Apply(t.schema.Fields()), nil), t.limits}
}

type program struct {
	root   *node
	schema *arrow.Schema
	limits scan.Limits
}

func (p *program) Schema() *arrow.Schema { return p.schema }

func (p *program) Decode(dst *column.Table, payloads [][]byte) (int, error) {
	rows := dst.Root()
	size := int64(rows.Size()) // never less than the table's, and cheaper to keep
	for i, payload := range payloads {
		room := min(p.limits.Expanded(int64(len(payload))), math.MaxInt32)
		d := decoder{buffer: withoutSizePrefix(payload), room: room}
		before := rows.Len()
		err := d.root(p.root, rows)
		if size += room - d.room; err == nil && size > math.MaxInt32 {
			if size = int64(rows.Size()); size > math.MaxInt32 {
				err = tooLarge()
			}
		}
		if err != nil {
			rows.Truncate(before)
			return i, err
		}
	}
	return len(payloads), nil
}

func tooLarge() error {
	return fault.New(fault.LimitExceeded,
		"one batch would hold more than %d bytes or items; leave out the largest field with --exclude", math.MaxInt32)
}
