// Package parquet writes Parquet, with the Arrow schema in its footer.
//
// Write copies each leaf column from Arrow's buffers into pages. A full page is encoded and
// compressed on any core while the caller goes on, and a row group is written, in order, when it ends.
package parquet

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/unspool/unspool/internal/encode"
	"github.com/unspool/unspool/sdk"
)

// rowGroupBytes is the size in Arrow at which a row group ends. A group is
// held in memory until then.
const rowGroupBytes = 64 << 20

type encoder struct {
	file     file
	schema   *pqschema.Schema
	metadata [][2]string
	storage  []arrow.Field
	roots    []*node
	leaves   []*leaf
	encoding sync.WaitGroup // the pages that other goroutines have

	// groupBytes is the size in Arrow of the open row group.
	groupBytes, groupRows int64
	budget                *encode.Budget
}

// New returns an encoder of rows with that schema.
func New(out io.Writer, schema *arrow.Schema, o encode.Options) (encode.Encoder, error) {
	for _, f := range schema.Fields() {
		if t := unstorable(f.Type); t != nil {
			return nil, fmt.Errorf("field %q has values of type %s", f.Name, t)
		}
	}
	e := &encoder{file: file{out: out}, storage: mapFields(schema.Fields(), storageField)}
	var err error
	if e.schema, err = pqarrow.ToParquet(arrow.NewSchema(e.storage, nil), nil, pqarrow.DefaultWriterProps()); err != nil {
		return nil, err
	}
	for _, f := range e.storage {
		root, err := newNode(f, nil, 0, 0, func(path []*node, t arrow.DataType) {
			e.leaves = append(e.leaves, newLeaf(path, t, e.schema.Column(len(e.leaves))))
		})
		if err != nil {
			return nil, err
		}
		e.roots = append(e.roots, root)
	}
	// With the storage types, a duration would come back as an integer.
	metadata := schema.Metadata()
	declared := arrow.NewSchema(mapFields(schema.Fields(), declaredField), &metadata)
	serialized := base64.StdEncoding.EncodeToString(flight.SerializeSchema(declared, memory.DefaultAllocator))
	e.metadata = [][2]string{{"ARROW:schema", serialized}, {"unspool.format_version", "1"}, {sdk.TopicKey, strings.ToValidUTF8(o.Topic, "\uFFFD")}}
	if e.file.write([]byte(magic)); e.file.err != nil {
		return nil, e.file.err
	}
	e.budget = cmp.Or(o.RowGroups, encode.NewBudget(rowGroupBytes))
	e.budget.AddWriters(1)
	return e, nil
}

func (e *encoder) Write(batch arrow.RecordBatch) error {
	for i, c := range batch.Columns() {
		stored := toStorage(c, e.storage[i].Type)
		defer stored.Release()
		e.roots[i].bind(stored)
		defer e.roots[i].bind(nil)
	}
	weigh := func(from, to int) (bytes int64) {
		for _, c := range batch.Columns() {
			bytes += valueBytes(c, from, to)
		}
		return bytes
	}
	for from, rows := 0, int(batch.NumRows()); from < rows; {
		if e.groupBytes >= rowGroupBytes || e.budget.MustFlush(e.groupBytes) {
			if err := e.endGroup(); err != nil {
				return err
			}
		}
		to := rowsToFill(from, rows, rowGroupBytes-e.groupBytes, weigh)
		e.hold(weigh(from, to))
		e.groupRows += int64(to - from)
		for _, l := range e.leaves {
			if err := l.write(from, to, &e.encoding); err != nil {
				return err
			}
		}
		from = to
	}
	return nil
}

func (e *encoder) endGroup() error {
	if e.groupRows == 0 {
		return nil
	}
	for _, l := range e.leaves {
		if l.seal(&e.encoding); l.err != nil {
			return l.err
		}
	}
	e.encoding.Wait()
	e.file.writeGroup(e.leaves, e.groupRows)
	e.groupRows = 0
	e.hold(-e.groupBytes)
	return e.file.err
}

func (e *encoder) hold(bytes int64) {
	e.groupBytes += bytes
	e.budget.AddBytes(bytes)
}

func (e *encoder) Finish() error {
	defer e.Abort()
	if err := e.endGroup(); err != nil {
		return err
	}
	return e.file.finish(e.schema, e.metadata)
}

func (e *encoder) Abort() {
	e.encoding.Wait()
	e.hold(-e.groupBytes)
	e.budget.AddWriters(-1)
}

// valueBytes returns about how many bytes some values take. The sizes of the
// buffers would count the whole of a batch for each slice of it.
func valueBytes(a arrow.Array, from, to int) int64 {
	if from == to {
		return 0
	}
	n := int64(to - from)
	switch a := a.(type) {
	case *array.Struct:
		for i := range a.NumField() {
			n += valueBytes(a.Field(i), from, to)
		}
		return n
	case array.ListLike:
		start, _ := a.ValueOffsets(from)
		_, end := a.ValueOffsets(to - 1)
		return 4*n + valueBytes(a.ListValues(), int(start), int(end))
	case byteOffsets:
		offsets := a.ValueOffsets()
		return 4*n + int64(offsets[to]-offsets[from])
	}
	if t, ok := a.DataType().(arrow.FixedWidthDataType); ok {
		return n * int64(max(t.Bytes(), 1))
	}
	return n
}
