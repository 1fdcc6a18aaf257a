package core_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// A terseOpener's decoders send no message time but that of the clock.
type terseOpener struct{ core.FileDecoderOpener }

type terseDecoder struct{ core.FileDecoder }

type terseSink struct {
	core.Sink
	clock scan.ClockKind
}

func (o terseOpener) Open(ctx context.Context, req core.OpenRequest) (core.FileDecoder, error) {
	d, err := o.FileDecoderOpener.Open(ctx, req)
	return terseDecoder{d}, err
}

func (d terseDecoder) Read(ctx context.Context, req core.ReadRequest, out core.Sink) error {
	return d.FileDecoder.Read(ctx, req, terseSink{out, req.Clock.Kind})
}

func (s terseSink) Write(b scan.Batch) error {
	if s.clock != scan.LogTime {
		b.LogTime.Release()
		b.LogTime = nil
	}
	if s.clock != scan.PublishTime {
		b.PublishTime.Release()
		b.PublishTime = nil
	}
	return s.Sink.Write(b)
}

func TestAddedColumnsAndAUnionLeaveTheRowsAsTheyAre(t *testing.T) {
	forSeeds(t, 80, func(t *testing.T, m *model) {
		t.Helper()
		want := m.rows()
		m.plan.Union = core.PlanFields(append(slices.Clone(m.fields), parseFields("z [{n int8}]")...))
		m.plan.Keys, m.plan.Meta = []core.Field{{Name: "zz", Type: "int64"}}, []string{"_publish_time", "_log_time"}
		m.plan.Projection.Fields = append(m.plan.Projection.Fields, core.FieldRef{Path: []string{"zz"}}, core.FieldRef{Path: []string{"z"}})
		m.plan.Where = strings.TrimSuffix("zz = 7 and z is null and _log_time is not null and "+m.plan.Where, " and ")
		for i := range m.plan.Partitions {
			m.plan.Partitions[i].Keys = map[string]string{"zz": "7"}
		}
		var first []string
		for i := range 4 {
			manner, options := randomTuning(m.random)
			opener := newOpener(m.files, manner)
			got := transcript(t.Context(), m.plan, []core.FileDecoderOpener{opener, terseOpener{opener}}[i%2], options, true)
			opener.checkReleased(t)
			got = slices.DeleteFunc(got[1:], func(line string) bool { return strings.HasPrefix(line, "warning untimed-rows") })
			if first == nil {
				first = got
			}
			starts := func(line, row string) bool { return strings.HasPrefix(line, row+" null 7 ") }
			if !slices.Equal(got, first) || !slices.EqualFunc(got, want, starts) {
				t.Fatalf("%+v, %+v: got\n%s\nwant\n%s", manner, options, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		}
	})
}

// readOne executes a plan over one row of the field "a int32", and returns its lines.
func readOne(t *testing.T, id string, change func(*core.Plan)) string {
	t.Helper()
	plan := &core.Plan{
		Version: 1, Window: &scan.Window{End: math.MaxInt64}, Schema: &core.SchemaRef{}, Projection: core.Projection{All: true},
		Partitions: []core.Partition{{
			ID: id, TimeOffset: 1, Timestamp: core.Timestamp{Kind: scan.LogTime},
			ScanTasks: []core.ScanTask{{Object: core.Object{ID: id, URI: "f"}, Format: "mem"}},
		}},
	}
	change(plan)
	plan, err := core.ParsePlan(must(json.Marshal(plan)))
	if err != nil {
		return faultText("error", err)
	}
	files := map[string]*memFile{"f": {fields: parseFields("a int32"), hasLog: true, rows: []memRow{{log: 5, json: `{"a": 1}`}}}}
	return strings.Join(transcript(t.Context(), plan, newOpener(files, manner{maxRows: 1}), core.Options{}, true), "\n")
}

func TestPlansWithAddedColumns(t *testing.T) {
	type plan = core.Plan
	one := func(name, t string) []core.Field { return []core.Field{{Name: name, Type: t}} }
	for want, change := range map[string]func(*plan){
		"0 6 1 https://logs.test/a.mcap https://logs.test/a.mcap 5": func(p *plan) { p.Meta = []string{"_file", "_partition", "_log_time"} },
		"unsupported-capability":                                    func(p *plan) { p.Meta = []string{"_publish_time"} },
		`meta has "_size"`:                                          func(p *plan) { p.Meta = []string{"_size"} },
		"a is int32, which the plan's float32 cannot hold":          func(p *plan) { p.Union = one("a", "float32") },
		`no type "list" with 0 fields`:                              func(p *plan) { p.Union = one("a", "list") },
		"is out of range":                                           func(p *plan) { p.Union = one("a", "fixed_size_binary[2000000000]") },
		"must be utf8 or int64":                                     func(p *plan) { p.Keys = one("k", "bool") },
		"do not list":                                               func(p *plan) { p.Partitions[0].Keys = map[string]string{"k": "1"} },
		`"x" for k, which is int64`:                                 func(p *plan) { p.Keys, p.Partitions[0].Keys = one("k", "int64"), map[string]string{"k": "x"} },
		"union has no field b":                                      func(p *plan) { p.Union, p.Where = one("a", "int64"), "b > 1" },
	} {
		if got := readOne(t, "https://me:word@logs.test/a.mcap?signature=secret", change); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEveryTypeSurvivesInAPlan(t *testing.T) {
	f := arrow.FixedWidthTypes
	var fields []arrow.Field
	for i, t := range []arrow.DataType{
		arrow.Null, f.Boolean, f.Float16, f.Date32, f.Time32ms, f.Time64ns, f.Duration_us, f.Timestamp_ns, f.MonthDayNanoInterval,
		&arrow.TimestampType{Unit: arrow.Second}, &arrow.TimestampType{TimeZone: "+02:00"}, &arrow.FixedSizeBinaryType{ByteWidth: 16},
		&arrow.Decimal32Type{Precision: 5, Scale: 1}, &arrow.Decimal128Type{Precision: 20, Scale: -3}, &arrow.Decimal256Type{Precision: 50},
		arrow.StructOf(), arrow.MapOf(arrow.BinaryTypes.String, arrow.FixedSizeListOf(9, arrow.ListOf(arrow.BinaryTypes.Binary))),
	} {
		fields = append(fields, arrow.Field{Name: fmt.Sprintf("f%02d", i), Type: t, Nullable: true})
	}
	plan := &core.Plan{
		Version: 1, Window: &scan.Window{}, Schema: &core.SchemaRef{}, Projection: core.Projection{All: true}, Union: core.PlanFields(fields),
		Partitions: []core.Partition{{Timestamp: core.Timestamp{Kind: scan.RowNumber}, ScanTasks: []core.ScanTask{{Object: core.Object{ID: "f"}, Format: "mem"}}}},
	}
	opener := newOpener(map[string]*memFile{"f": {}}, manner{maxRows: 1})
	result := must(core.Execute(t.Context(), must(core.ParsePlan(must(json.Marshal(plan)))), opener, core.Options{}))
	defer result.Close()
	if got := result.Schema().Fields()[2:]; !slices.EqualFunc(got, fields, arrow.Field.Equal) {
		t.Errorf("got %v, want %v", got, fields)
	}
	plan.Union = append(plan.Union, plan.Union[0])
	if _, err := core.Execute(t.Context(), plan, opener, core.Options{}); !errors.Is(err, fault.InvalidPlan) {
		t.Errorf("a repeated name gives %v", err)
	}
}
