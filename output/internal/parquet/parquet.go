// Package parquet writes Parquet, with the Arrow schema in its footer.
package parquet

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/unspool/unspool/internal/encode"
	"github.com/unspool/unspool/sdk"
)

const (
	// rowGroupBytes is the size in Arrow at which a row group ends. A group is
	// held in memory until then.
	rowGroupBytes = 64 << 20
	// pageBytes is small enough for the page index to prune a narrow window.
	pageBytes = 128 << 10
)

type encoder struct {
	file    *pqarrow.FileWriter
	storage *arrow.Schema // the types that pqarrow is given
	// groupBytes is the size in Arrow of the open row group.
	groupBytes int64
	budget     *encode.Budget
}

// New returns an encoder of rows with that schema.
func New(out io.Writer, schema *arrow.Schema, o encode.Options) (encode.Encoder, error) {
	for _, f := range schema.Fields() {
		if t := unstorable(f.Type); t != nil {
			return nil, fmt.Errorf("field %q has values of type %s", f.Name, t)
		}
	}
	storage := arrow.NewSchema(mapFields(schema.Fields(), storageField), nil)
	props, err := parquetProperties(storage)
	if err != nil {
		return nil, err
	}
	file, err := pqarrow.NewFileWriter(storage, out, props, pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	// pqarrow would store the storage types, and a duration would come back as an integer.
	metadata := schema.Metadata()
	declared := arrow.NewSchema(mapFields(schema.Fields(), declaredField), &metadata)
	serialized := base64.StdEncoding.EncodeToString(flight.SerializeSchema(declared, memory.DefaultAllocator))
	for _, pair := range [][2]string{{"ARROW:schema", serialized}, {"unspool.format_version", "1"}, {sdk.TopicKey, strings.ToValidUTF8(o.Topic, "\uFFFD")}} {
		if err := file.AppendKeyValueMetadata(pair[0], pair[1]); err != nil {
			return nil, err
		}
	}
	budget := cmp.Or(o.RowGroups, encode.NewBudget(rowGroupBytes))
	budget.AddWriters(1)
	return &encoder{file: file, storage: storage, budget: budget}, nil
}

func parquetProperties(storage *arrow.Schema) (*parquet.WriterProperties, error) {
	props := []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Zstd),
		parquet.WithStats(true),
		parquet.WithPageIndexEnabled(true),
		parquet.WithDataPageSize(pageBytes),
		// Only strings get a dictionary: numbers and blobs seldom repeat, and hashing is slow.
		parquet.WithDictionaryDefault(false),
	}
	columns, err := pqarrow.ToParquet(storage, nil, pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	for i := range columns.NumColumns() {
		if c := columns.Column(i); c.LogicalType().Equals(pqschema.StringLogicalType{}) {
			props = append(props, parquet.WithDictionaryFor(c.Path(), true))
		}
	}
	return parquet.NewWriterProperties(props...), nil
}

func (e *encoder) Write(batch arrow.RecordBatch) error {
	if e.groupBytes >= rowGroupBytes || e.budget.MustFlush(e.groupBytes) {
		if err := e.file.NewBufferedRowGroupChecked(); err != nil {
			return err
		}
		e.hold(-e.groupBytes)
	}
	columns := make([]arrow.Array, batch.NumCols())
	for i, c := range batch.Columns() {
		columns[i] = toStorage(c, e.storage.Field(i).Type)
		defer columns[i].Release()
		e.hold(valueBytes(c, 0, c.Len()))
	}
	stored := array.NewRecordBatch(e.storage, columns, batch.NumRows())
	defer stored.Release()
	return e.file.WriteBuffered(stored)
}

func (e *encoder) hold(bytes int64) {
	e.groupBytes += bytes
	e.budget.AddBytes(bytes)
}

func (e *encoder) Finish() error {
	defer e.Abort()
	return e.file.Close()
}

func (e *encoder) Abort() {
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
	case interface{ ValueOffsets() []int32 }:
		offsets := a.ValueOffsets()
		return 4*n + int64(offsets[to]-offsets[from])
	}
	if t, ok := a.DataType().(arrow.FixedWidthDataType); ok {
		return n * int64(t.Bytes())
	}
	return n
}
