package catalog

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
)

const maxSampledRows = 4096

var errSampled = errors.New("the sample is complete")

// sampleRows calls take with the first rows of some columns, until it returns true. The cells are
// text, and a null is empty.
func (c *Catalog) sampleRows(ctx context.Context, p *topicFile, paths []fieldpath.Path, take func(row []string) (enough bool)) error {
	decoder, err := c.registry.Open(ctx, core.OpenRequest{URI: p.URI, Format: p.format, Topic: p.topic.Name, Options: p.options})
	if err != nil {
		return err
	}
	defer decoder.Close() //nolint:errcheck // It was only read.
	req := core.ReadRequest{
		Fields: fieldpath.Select(paths...), Rows: scan.MaskOf(scan.Range{End: maxSampledRows}),
		Clock: scan.Clock{Kind: scan.RowNumber}, Workers: 1, BatchBytes: 4 << 10,
	}
	// Damage is for the read to report, after the rows that come before it.
	if err := decoder.Read(ctx, req, &sampler{paths: paths, take: take}); !errors.Is(err, errSampled) && !errors.Is(err, fault.CorruptFile) {
		return err
	}
	return nil
}

// sampleNumbers returns the first few values of a column that are finite and not
// zero, which is what loggers write before they know the time.
func (c *Catalog) sampleNumbers(ctx context.Context, p *topicFile, path fieldpath.Path) (values []float64, _ error) {
	const enough = 16
	err := c.sampleRows(ctx, p, []fieldpath.Path{path}, func(row []string) bool {
		if v, ok := finiteNumber(row[0]); ok && v != 0 {
			values = append(values, v)
		}
		return len(values) == enough
	})
	return values, err
}

func finiteNumber(cell string) (float64, bool) {
	v, err := strconv.ParseFloat(cell, 64)
	return v, err == nil && !math.IsNaN(v) && !math.IsInf(v, 0)
}

type sampler struct {
	paths []fieldpath.Path
	take  func(row []string) (enough bool)
	rows  int
}

func (*sampler) Warn(*fault.Error) error { return nil }
func (*sampler) Credit() int64           { return 0 }

func (s *sampler) Write(b scan.Batch) error {
	defer b.Release()
	root := array.RecordToStructArray(b.Values)
	defer root.Release()
	columns := make([]arrow.Array, len(s.paths))
	for i, path := range s.paths {
		if columns[i] = columnAt(root, path); columns[i] == nil {
			return errSampled
		}
	}
	for i := range b.Len() {
		row := make([]string, len(columns))
		for k, values := range columns {
			if text := values.ValueStr(i); text != array.NullValueStr {
				row[k] = strings.Clone(text) // The batch's memory is used again.
			}
		}
		if s.rows++; s.take(row) || s.rows == maxSampledRows {
			return errSampled
		}
	}
	return nil
}

// columnAt returns nil unless the path leads through structs.
func columnAt(values arrow.Array, path fieldpath.Path) arrow.Array {
	for _, name := range path {
		parent, isStruct := values.(*array.Struct)
		if !isStruct {
			return nil
		}
		i, found := parent.DataType().(*arrow.StructType).FieldIdx(name)
		if !found {
			return nil
		}
		values = parent.Field(i)
	}
	return values
}
