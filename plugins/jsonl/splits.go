package jsonl

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

func (f *file) Splits(_ context.Context, req *sdk.SplitRequest) ([]scan.Split, error) {
	t, err := f.topicNamed(req.Topic)
	if err != nil || len(t.index.Runs) == 0 {
		return nil, err
	}
	var splits []scan.Split
	if earlier := t.index.Runs[0].Rows.Start; earlier > 0 {
		splits = append(splits, scan.Split{Rows: scan.Range{End: earlier}})
	}
	for _, r := range t.index.Runs {
		b := f.index.Blocks[r.Block]
		split := scan.Split{Rows: r.Rows, Bytes: []scan.Range{{Start: uint64(b.Offset), End: uint64(b.Offset + b.Size)}}}
		for _, path := range req.Columns {
			split.Columns = append(split.Columns, r.boundsOf(t.Schema, path))
		}
		splits = append(splits, split)
	}
	return splits, nil
}

func (r run) boundsOf(schema *arrow.Schema, path fieldpath.Path) scan.Bounds {
	i := slices.IndexFunc(r.Bounds, func(b bound) bool { return len(path) == 1 && b.Column == path[0] })
	if i < 0 || !schema.HasField(path[0]) {
		return scan.Bounds{}
	}
	switch b := r.Bounds[i]; schema.Field(schema.FieldIndices(b.Column)[0]).Type.ID() {
	case arrow.FLOAT64:
		return scan.Bounds{Min: b.Min, Max: b.Max}
	case arrow.INT64, arrow.TIMESTAMP:
		if b.Min > math.MinInt64 && b.Max < math.MaxInt64 {
			return scan.Bounds{Min: int64(math.Floor(b.Min)), Max: int64(math.Ceil(b.Max))}
		}
	}
	return scan.Bounds{}
}
