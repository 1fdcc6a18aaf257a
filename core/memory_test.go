package core_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
)

// A memFile is a log of one topic, held as JSON.
type memFile struct {
	fields []arrow.Field
	// sends, if not nil, is what the batches have in the place of fields.
	sends []arrow.Field
	rows  []memRow
	// incidents happen before the row of their number.
	incidents             map[int]incident
	hasLog, hasPublish    bool
	uncounted, exactClock bool
	openErr               error
	// salt makes the files of one partition differ in where their batches end.
	salt     uint64
	warnings []*fault.Error
}

type memRow struct {
	log, publish int64
	json         string
	// exact is the JSON of the row's scan.Batch.ExactClock.
	exact string
}

type incident struct {
	*fault.Error
	fatal bool
}

// A manner is a way of decoding. None may change a result.
type manner struct {
	// clever decoders follow every hint and have splits; the others send everything.
	clever bool
	// maxRows bounds a batch, whose size is random below that.
	maxRows int
	seed    uint64
}

// A memOpener opens files by URI, and counts what it has handed out.
type memOpener struct {
	manner
	files  map[string]*memFile
	memory *memory.CheckedAllocator
	open   atomic.Int64
}

func newOpener(files map[string]*memFile, m manner) *memOpener {
	return &memOpener{manner: m, files: files, memory: memory.NewCheckedAllocator(memory.DefaultAllocator)}
}

func (o *memOpener) checkReleased(t *testing.T) {
	t.Helper()
	if n := o.open.Load(); n != 0 {
		t.Errorf("%d files are still open", n)
	}
	o.memory.AssertSize(t, 0)
}

func (o *memOpener) Open(_ context.Context, req core.OpenRequest) (core.FileDecoder, error) {
	switch f := o.files[req.URI]; {
	case req.Format != "mem":
		return nil, fault.New(fault.UnsupportedFormat, "there is no decoder for %s", req.Format)
	case f == nil:
		return nil, fault.New(fault.SourceNotFound, "there is nothing at %s", req.URI)
	case f.openErr != nil:
		return nil, f.openErr
	default:
		o.open.Add(1)
		return &memDecoder{o, f}, nil
	}
}

type memDecoder struct {
	*memOpener
	*memFile
}

func (d *memDecoder) Close() error {
	d.open.Add(-1)
	return nil
}

func (d *memDecoder) Stored() core.StoredTopic {
	stored := core.StoredTopic{Format: "mem", HasLogTime: d.hasLog, HasPublishTime: d.hasPublish, Warnings: d.warnings}
	for _, f := range d.fields {
		f.Type = must(column.Plain(f.Type))
		stored.Fields = append(stored.Fields, f)
	}
	if !d.uncounted {
		stored.Rows = new(uint64(len(d.rows)))
	}
	if d.clever && d.hasLog && len(d.rows) > 0 {
		stored.LogSpan = spanOf(d.rows, func(r memRow) int64 { return r.log })
	}
	return stored
}

func spanOf(rows []memRow, time func(memRow) int64) *scan.Window {
	span := scan.Window{Start: math.MaxInt64, End: math.MinInt64}
	for _, r := range rows {
		span.Start, span.End = min(span.Start, time(r)), max(span.End, time(r))
	}
	return &span
}

func (d *memDecoder) Splits(_ context.Context, fields fieldpath.Selection, columns []fieldpath.Path) ([]scan.Split, error) {
	// As in a columnar file, each field that is read adds bytes.
	width := 50 * uint64(1+len(fields.Apply(d.fields)))
	var splits []scan.Split
	for from := 0; d.clever && from < len(d.rows); from += d.maxRows {
		rows := d.rows[from:min(from+d.maxRows, len(d.rows))]
		numbers := scan.Range{Start: uint64(from), End: uint64(from + len(rows))}
		split := scan.Split{Rows: numbers, Bytes: []scan.Range{{Start: width * numbers.Start, End: width * numbers.End}}}
		split.LogTime = spanOf(rows, func(r memRow) int64 { return r.log })
		split.PublishTime = spanOf(rows, func(r memRow) int64 { return r.publish })
		for _, path := range columns {
			split.Columns = append(split.Columns, d.boundsOf(rows, path))
		}
		splits = append(splits, split)
	}
	return splits, nil
}

func (d *memDecoder) boundsOf(rows []memRow, path fieldpath.Path) scan.Bounds {
	narrow := arrow.StructOf(fieldpath.Select(path).Apply(d.fields)...)
	values := fromJSON(memory.DefaultAllocator, narrow, rows, func(r memRow) string { return r.json })
	for range path {
		values = values.(*array.Struct).Field(0)
	}
	switch values := values.(type) {
	case *array.Int64:
		return boundsOf(values.Int64Values(), values)
	case *array.Uint64:
		return boundsOf(values.Uint64Values(), values)
	case *array.Float64:
		if !d.exactClock {
			return boundsOf(values.Float64Values(), values)
		}
	}
	return scan.Bounds{}
}

func boundsOf[T int64 | uint64 | float64](all []T, nulls arrow.Array) scan.Bounds {
	var values []T
	for i, v := range all {
		if nulls.IsValid(i) && !math.IsNaN(float64(v)) {
			values = append(values, v)
		}
	}
	if len(values) == 0 {
		return scan.Bounds{OnlyNulls: nulls.NullN() == len(all)}
	}
	return scan.Bounds{Min: slices.Min(values), Max: slices.Max(values), NoNulls: nulls.NullN() == 0}
}

func (d *memDecoder) Read(ctx context.Context, req core.ReadRequest, out core.Sink) error {
	random := rand.New(rand.NewPCG(d.seed, d.salt))
	var pending []uint64
	for i := 0; i <= len(d.rows) && ctx.Err() == nil; i++ {
		incident, happens := d.incidents[i]
		// Some batches are empty.
		if happens || i == len(d.rows) || len(pending) >= d.maxRows || random.IntN(d.maxRows+3) == 0 {
			if err := out.Write(d.batch(req, pending)); err != nil {
				return err
			}
			pending = nil
		}
		if incident.fatal {
			return incident.Error
		}
		if happens {
			if err := out.Warn(incident.Error); err != nil {
				return err
			}
		}
		if i < len(d.rows) && (!d.clever || wants(req, uint64(i), d.rows[i])) {
			pending = append(pending, uint64(i))
		}
	}
	return ctx.Err()
}

func wants(req core.ReadRequest, number uint64, row memRow) bool {
	time := row.log
	if req.Clock.Kind == scan.PublishTime {
		time = row.publish
	}
	return req.Rows.Contains(number) && (req.Window == nil || req.Window.Contains(time))
}

func (d *memDecoder) batch(req core.ReadRequest, numbers []uint64) scan.Batch {
	fields := d.fields
	if d.sends != nil {
		fields = d.sends
	} else if d.clever {
		fields = req.Fields.Apply(fields)
	}
	rows := make([]memRow, len(numbers))
	rowNumbers, log, publish := array.NewUint64Builder(d.memory), array.NewInt64Builder(d.memory), array.NewInt64Builder(d.memory)
	for i, number := range numbers {
		rows[i] = d.rows[number]
		rowNumbers.Append(number)
		log.Append(rows[i].log)
		publish.Append(rows[i].publish)
	}
	values := fromJSON(d.memory, arrow.StructOf(fields...), rows, func(r memRow) string { return r.json })
	defer values.Release()
	unmask(values.Data())
	b := scan.Batch{
		Values:     array.RecordFromStructArray(values.(*array.Struct), nil),
		RowNumbers: rowNumbers.NewUint64Array(), LogTime: log.NewInt64Array(), PublishTime: publish.NewInt64Array(),
	}
	if d.exactClock {
		b.ExactClock = fromJSON(d.memory, &arrow.Decimal128Type{Precision: 38, Scale: 12}, rows, func(r memRow) string { return r.exact }).(*array.Decimal128)
	}
	return b
}

func fromJSON(mem memory.Allocator, t arrow.DataType, rows []memRow, json func(memRow) string) arrow.Array {
	texts := make([]string, len(rows))
	for i, r := range rows {
		texts[i] = json(r)
	}
	values, _, err := array.FromJSON(mem, t, strings.NewReader("["+strings.Join(texts, ",")+"]"))
	return must(values, err)
}

// unmask makes the fields of null structs valid, as Arrow allows, so that a test
// notices when only the field's own nulls are looked at.
func unmask(data arrow.ArrayData) {
	if data.DataType().ID() != arrow.STRUCT {
		return
	}
	for _, child := range data.Children() {
		unmask(child)
		if id := child.DataType().ID(); data.NullN() == 0 || id != arrow.INT64 && id != arrow.STRUCT {
			continue
		}
		for i := range data.Len() {
			if valid := child.Buffers()[0].Bytes(); !bitutil.BitIsSet(data.Buffers()[0].Bytes(), i) && !bitutil.BitIsSet(valid, i) {
				bitutil.SetBit(valid, i)
				child.(*array.Data).SetNullN(child.NullN() - 1)
			}
		}
	}
}
