package core_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
)

// A memSpill counts its files. With room set, it is a disk that fills.
type memSpill struct{ made, open, room int }

type memSpillFile struct {
	store *memSpill
	bytes.Buffer
}

var errDiskFull = errors.New("the disk is full")

func (s *memSpill) NewSpillFile(context.Context) (core.SpillFile, error) {
	s.made, s.open = s.made+1, s.open+1
	return &memSpillFile{store: s}, nil
}

func (f *memSpillFile) Write(p []byte) (int, error) {
	if f.store.room > 0 && f.Len()+len(p) > f.store.room {
		return 0, errDiskFull
	}
	return f.Buffer.Write(p)
}

func (f *memSpillFile) ReadAt(p []byte, at int64) (int, error) {
	return bytes.NewReader(f.Bytes()).ReadAt(p, at)
}

func (f *memSpillFile) Close() error {
	f.store.open--
	return nil
}

var timedFields = []arrow.Field{
	{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	{Name: "t", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	{Name: "v", Nullable: true, Type: arrow.StructOf(
		arrow.Field{Name: "text", Type: arrow.BinaryTypes.String, Nullable: true},
		arrow.Field{Name: "flag", Type: arrow.FixedWidthTypes.Boolean, Nullable: true},
		arrow.Field{Name: "pair", Type: arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Int16), Nullable: true},
		arrow.Field{Name: "words", Type: arrow.ListOf(arrow.BinaryTypes.String), Nullable: true},
	)},
}

// timedFile has a row for each time, in the log and in the field t.
func timedFile(firstID int, times []int64) *memFile {
	f := &memFile{fields: timedFields, hasLog: true}
	for i, t := range times {
		id := firstID + i
		v := fmt.Sprintf(`{"text": %q, "flag": %t, "pair": [%d, null], "words": [%s"w"]}`, strings.Repeat("x", id%41), id%3 == 0, id%999, strings.Repeat("null,", id%3))
		if id%7 == 0 {
			v = "null"
		}
		f.rows = append(f.rows, memRow{log: t, json: fmt.Sprintf(`{"id": %d, "t": %d, "v": %s}`, id, t, v)})
	}
	return f
}

func timedPartition(name, recording string) core.Partition {
	return core.Partition{
		ID: name, Recording: recording, Timestamp: core.Timestamp{Kind: scan.LogTime},
		ScanTasks: []core.ScanTask{{Object: core.Object{ID: name}, Format: "mem"}},
	}
}

func timedPlan(partitions ...core.Partition) *core.Plan {
	return &core.Plan{
		Version: 1, Window: &scan.Window{Start: math.MinInt64, End: math.MaxInt64}, Partitions: partitions,
		Projection: core.Projection{Fields: []core.FieldRef{{Path: fieldpath.Path{"id"}}, {Path: fieldpath.Path{"t"}}, {Path: fieldpath.Path{"v"}}}},
	}
}

func rising(from, count int64) (times []int64) {
	for i := range count {
		times = append(times, from+i)
	}
	return times
}

// randomPartitions adds files whose times are sorted, nearly so or shuffled, with many equal, and
// some without the field t.
func randomPartitions(r *rand.Rand, files map[string]*memFile, clock core.Timestamp) []core.Partition {
	partitions := []core.Partition{}
	start := int64(0)
	for range r.IntN(5) {
		times, jitter := make([]int64, r.IntN(70)), []int64{1, 1, 6, 300}[r.IntN(4)]
		if r.IntN(3) == 0 {
			start = r.Int64N(100) - 50
		}
		for i := range times {
			start += r.Int64N(3)
			times[i] = start + r.Int64N(jitter)
		}
		name := fmt.Sprint("f", len(files))
		f := timedFile(1000*len(files), times)
		for i, row := range f.rows {
			if r.IntN(10) == 0 || i < 8 && len(times)%2 == 0 {
				f.rows[i].json = strings.Replace(row.json, fmt.Sprintf(`"t": %d`, row.log), `"t": null`, 1)
			}
		}
		files[name], f.uncounted = f, r.IntN(5) == 0
		p := timedPartition(name, []string{"a", "a", "b"}[r.IntN(3)])
		p.Timestamp, p.TimeOffset = clock, r.Int64N(2)*7
		partitions = append(partitions, p)
	}
	return partitions
}

type jsonRow = map[string]any

func (o *memOpener) jsonRows(t *testing.T, plan *core.Plan, options core.Options) (rows []jsonRow, err error) {
	t.Helper()
	options.OnWarning = func(*fault.Error) {}
	result, err := core.Execute(t.Context(), plan, o, options)
	if err != nil {
		return nil, err
	}
	for batch, err := range result.Batches() {
		if err != nil {
			return rows, err
		}
		var more []jsonRow
		if err := json.Unmarshal(must(batch.MarshalJSON()), &more); err != nil || !batch.Schema().Equal(result.Schema()) {
			t.Fatal(err, batch.Schema())
		}
		rows = append(rows, more...)
		batch.Release()
	}
	return rows, nil
}

func timeOf(row jsonRow) int64 { return int64(row["_index"].(float64)) }

// timelineModel joins by looking at every row, and then sorts.
func timelineModel(t *testing.T, plan *core.Plan, o *memOpener) (rows []jsonRow) {
	t.Helper()
	for _, p := range plan.Partitions {
		plain := *plan
		plain.Partitions, plain.With, plain.Order, plain.Limit = []core.Partition{p}, nil, "", nil
		own := must(o.jsonRows(t, &plain, core.Options{}))
		for _, j := range plan.With {
			related := slices.DeleteFunc(slices.Clone(j.Partitions), func(other core.Partition) bool { return other.Recording != p.Recording })
			others := must(o.jsonRows(t, timedPlan(related...), core.Options{}))
			for _, row := range own {
				var best jsonRow
				for _, other := range others {
					if timeOf(other) <= timeOf(row) && (best == nil || timeOf(other) >= timeOf(best)) {
						best = other
					}
				}
				if row[j.Name] = nil; best != nil && (j.Tolerance == nil || timeOf(row)-timeOf(best) <= *j.Tolerance) {
					row[j.Name] = best
				}
			}
		}
		rows = append(rows, own...)
	}
	if plan.Order == core.TimeOrder {
		slices.SortStableFunc(rows, func(a, b jsonRow) int { return cmp.Compare(timeOf(a), timeOf(b)) })
	}
	if plan.Limit != nil {
		rows = rows[:min(len(rows), int(*plan.Limit))]
	}
	return rows
}

func randomTimeline(r *rand.Rand, files map[string]*memFile) *core.Plan {
	clock := core.Timestamp{Kind: scan.LogTime}
	if r.IntN(2) == 0 {
		clock = core.Timestamp{Kind: scan.FieldTime, Field: &core.FieldRef{Path: fieldpath.Path{"t"}}}
	}
	plan := timedPlan(randomPartitions(r, files, clock)...)
	for i := range r.IntN(3) {
		j := core.Join{Name: fmt.Sprint("other", i), Fields: core.PlanFields(timedFields), Partitions: randomPartitions(r, files, clock)}
		if r.IntN(2) == 0 {
			j.Tolerance = new(r.Int64N(6))
		}
		plan.With = append(plan.With, j)
	}
	if plan.With == nil || r.IntN(2) == 0 {
		plan.Order = core.TimeOrder
	}
	switch r.IntN(6) {
	case 0, 1:
		start := r.Int64N(100)
		plan.Window = &scan.Window{Start: start, End: start + r.Int64N(150)}
	case 2:
		plan.Where, plan.Rows = "v.flag = true", [][]uint64{{3, 20}, {30, 60}}
	case 3:
		plan.Limit = new(1 + r.Uint64N(60))
	}
	plan.Requires = plan.Requirements()
	return must(core.ParsePlan(must(json.Marshal(plan))))
}

func sameRows(t *testing.T, what string, got, want []jsonRow) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("%s: row %d is\n%v, not\n%v", what, i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s: %d rows, not %d", what, len(got), len(want))
	}
}

func TestOrderAndJoinsEqualTheModel(t *testing.T) {
	seeds, spill, cut := 120, &memSpill{}, 0
	if testing.Short() {
		seeds = 30
	}
	for seed := range uint64(seeds) {
		r, files := rand.New(rand.NewPCG(seed, 10)), map[string]*memFile{}
		plan := randomTimeline(r, files)
		want := timelineModel(t, plan, newOpener(files, manner{maxRows: 100}))
		for _, memory := range []int64{1, 60_000, 0} {
			what := fmt.Sprintf("seed %d, memory %d", seed, memory)
			o := newOpener(files, manner{clever: r.IntN(3) > 0, maxRows: 2 + r.IntN(20), seed: seed})
			options := core.Options{Memory: memory, BatchBytes: []int{1, 400, 0}[r.IntN(3)], Spill: spill, Budget: core.NewBudget(1 << 30)}
			sameRows(t, what, must(o.jsonRows(t, plan, options)), want)
			if memory == 0 {
				_, plans, err := core.Slice(t.Context(), plan, o, options, 1500)
				var got []jsonRow
				for _, slice := range must(plans, err) {
					got = append(got, must(o.jsonRows(t, slice, options))...)
				}
				if sameRows(t, what+", in slices", got, want); plan.Order == core.TimeOrder {
					cut += len(plans) - 1
				}
			}
			if o.checkReleased(t); spill.open != 0 || options.Budget.Used() != 0 {
				t.Fatalf("%s: %d spill files and %d bytes are left", what, spill.open, options.Budget.Used())
			}
		}
	}
	if spill.made == 0 || cut == 0 {
		t.Errorf("%d files were spilled and %d ordered plans cut; the test needs some of each", spill.made, cut)
	}
}

// A watchedOpener counts the rows that its decoders send, and may change their splits.
type watchedOpener struct {
	*memOpener
	sent  map[string]*int
	alter func([]scan.Split)
}

type watchedDecoder struct {
	core.FileDecoder
	core.Sink
	sent  *int
	alter func([]scan.Split)
}

func (o watchedOpener) Open(ctx context.Context, req core.OpenRequest) (core.FileDecoder, error) {
	d, err := o.memOpener.Open(ctx, req)
	return &watchedDecoder{FileDecoder: d, sent: cmp.Or(o.sent[req.URI], new(int)), alter: o.alter}, err
}

func (d *watchedDecoder) Splits(ctx context.Context, fields fieldpath.Selection, columns []fieldpath.Path) ([]scan.Split, error) {
	splits, err := d.FileDecoder.Splits(ctx, fields, columns)
	if d.alter != nil {
		d.alter(splits)
	}
	return splits, err
}

func (d *watchedDecoder) Read(ctx context.Context, req core.ReadRequest, out core.Sink) error {
	d.Sink = out
	return d.FileDecoder.Read(ctx, req, d)
}

func (d *watchedDecoder) Write(b scan.Batch) error {
	*d.sent += b.Len()
	return d.Sink.Write(b)
}

// batchSizes returns the rows of each batch.
func batchSizes(t *testing.T, plan *core.Plan, o core.FileDecoderOpener, options core.Options) (sizes []int64, _ error) {
	t.Helper()
	for batch, err := range must(core.Execute(t.Context(), plan, o, options)).Batches() {
		if err != nil {
			return sizes, err
		}
		sizes = append(sizes, batch.NumRows())
		batch.Release()
	}
	return sizes, nil
}

func TestSortedInputPassesWholeAndEarly(t *testing.T) {
	files := map[string]*memFile{"a": timedFile(0, rising(0, 1000)), "b": timedFile(0, rising(999, 1000))}
	plan := timedPlan(timedPartition("a", ""), timedPartition("b", ""))
	o := watchedOpener{memOpener: newOpener(files, manner{clever: true, maxRows: 20}), sent: map[string]*int{"a": new(0)}}
	// There is no spill store, and little memory.
	options := core.Options{Memory: 200_000, Partitions: 1}
	stored := must(batchSizes(t, plan, o, options))
	plan.Order = core.TimeOrder
	if ordered := must(batchSizes(t, plan, o, options)); !slices.Equal(ordered, stored) {
		t.Errorf("the batches have %v rows, not %v", ordered, stored)
	}
	plan.Limit, *o.sent["a"] = new(uint64(1)), 0
	if must(batchSizes(t, plan, o, options)); *o.sent["a"] > 300 {
		t.Errorf("the first row took %d", *o.sent["a"])
	}
	o.checkReleased(t)
}

func TestJoinReadsLittleBeforeTheWindow(t *testing.T) {
	files := map[string]*memFile{"main": timedFile(0, rising(5000, 10)), "other": timedFile(0, rising(0, 1000))}
	plan := timedPlan(timedPartition("main", ""))
	plan.With = []core.Join{{Name: "other", Fields: core.PlanFields(timedFields), Partitions: []core.Partition{timedPartition("other", "")}}}
	o := watchedOpener{memOpener: newOpener(files, manner{clever: true, maxRows: 20}), sent: map[string]*int{"other": new(0)}}
	if must(batchSizes(t, plan, o, core.Options{})); *o.sent["other"] != 20 {
		t.Errorf("%d rows of the other topic were read, not its last split", *o.sent["other"])
	}
}

func TestASliceKeepsOnlyTheJoinedFilesThatItNeeds(t *testing.T) {
	files, plan := map[string]*memFile{"latched": timedFile(0, rising(0, 1)), "empty": timedFile(0, nil)}, timedPlan()
	for i := range int64(5) {
		files[fmt.Sprint(i)] = timedFile(0, rising(10*i, 10))
		plan.Partitions = append(plan.Partitions, timedPartition(fmt.Sprint(i), ""))
	}
	plan.With = []core.Join{
		{Name: "a", Fields: []core.Field{}, Partitions: plan.Partitions},
		{Name: "b", Fields: []core.Field{}, Partitions: []core.Partition{timedPartition("latched", ""), timedPartition("empty", ""), timedPartition("4", "")}},
	}
	_, plans, err := core.Slice(t.Context(), plan, newOpener(files, manner{clever: true, maxRows: 20}), core.Options{}, 1000)
	var got []string
	for _, j := range must(plans, err)[2].With {
		for _, p := range j.Partitions {
			got = append(got, p.ID)
		}
	}
	if want := "1 2 4 latched 4"; strings.Join(got, " ") != want {
		t.Errorf("the third slice joins %v, not %s", got, want)
	}
}

func TestLargeJoinedRowsMakeSmallBatches(t *testing.T) {
	files := map[string]*memFile{"main": timedFile(0, rising(0, 200)), "other": timedFile(1, rising(-100, 100))}
	files["other"].rows[99].json = fmt.Sprintf(`{"v": {"text": %q}}`, strings.Repeat("x", 50_000))
	plan := timedPlan(timedPartition("main", ""))
	plan.With = []core.Join{{Name: "other", Fields: core.PlanFields(timedFields), Partitions: []core.Partition{timedPartition("other", "")}}}
	if sizes := must(batchSizes(t, plan, newOpener(files, manner{maxRows: 1000}), core.Options{BatchBytes: 100_000})); slices.Max(sizes) > 2 {
		t.Errorf("the batches have %v rows", sizes)
	}
}

func TestFaultsOfAnOrder(t *testing.T) {
	backwards := rising(0, 300)
	slices.Reverse(backwards)
	plan := timedPlan(timedPartition("a", ""))
	plan.Order = core.TimeOrder
	for name, c := range map[string]struct {
		spill core.SpillStore
		alter func([]scan.Split)
		want  fault.Kind
	}{
		"no store":     {want: fault.LimitExceeded},
		"a full disk":  {spill: &memSpill{room: 500}, want: fault.StorageError},
		"wrong bounds": {spill: &memSpill{}, alter: func(s []scan.Split) { s[5].LogTime.Start += 3 }, want: fault.CorruptFile},
	} {
		o := watchedOpener{memOpener: newOpener(map[string]*memFile{"a": timedFile(0, backwards)}, manner{clever: true, maxRows: 20}), alter: c.alter}
		if sizes, err := batchSizes(t, plan, o, core.Options{Memory: 1000, Spill: c.spill}); !errors.Is(err, c.want) || sizes != nil {
			t.Errorf("%s: %v rows and %v, not %s", name, sizes, err, c.want)
		}
		if store, ok := c.spill.(*memSpill); ok && store.open != 0 {
			t.Errorf("%s: a spill file is left", name)
		}
		o.checkReleased(t)
	}
}

func TestInvalidTimelinePlans(t *testing.T) {
	for keys, want := range map[string]string{
		`"order": "newest"`: "order is",
		`"with": [{}]`:      "with[0].name",
		`"with": [null]`:    "null",
		`"with": [{"name": "a", "partitions": []}]`:                                                 "fields is missing",
		`"with": [{"name": "a", "fields": []}]`:                                                     "partitions is missing",
		`"with": [{"name": "a", "fields": [], "partitions": [], "tolerance_ns": -1}]`:               "negative",
		`"with": [{"name": "a", "fields": [], "partitions": [{"window": {"start": 0, "end": 1}}]}]`: "do not apply",
	} {
		_, err := core.ParsePlan([]byte(`{"plan_version": 1, "projection": {"fields": []}, "partitions": [], ` + keys + "}"))
		if !errors.Is(err, fault.InvalidPlan) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", keys, err)
		}
	}
}
