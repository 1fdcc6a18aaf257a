package catalog_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
)

func clockOf(plan *core.Plan) string {
	clock := plan.Partitions[0].Timestamp
	if clock.Field == nil {
		return string(clock.Kind)
	}
	return strings.TrimSpace(fmt.Sprint(clock.Field.Path, " ", clock.Unit))
}

func integers(name, values string) testColumn {
	return testColumn{name, arrow.PrimitiveTypes.Int64, values}
}

func floats(name, values string) testColumn {
	return testColumn{name, arrow.PrimitiveTypes.Float64, values}
}

func TestTimeColumnIsChosen(t *testing.T) {
	epoch := func(name string) testColumn { return integers(name, "1700000000") }
	typed := func(name string) testColumn { return testColumn{name, arrow.FixedWidthTypes.Timestamp_us, "1"} }
	f := newFolder(t)
	for want, columns := range map[string][]testColumn{
		"created":                   {epoch("timestamp"), typed("created"), typed("changed")},
		"Time":                      {typed("created"), typed("Time")},
		"TIMESTAMP s":               {epoch("t"), epoch("time"), epoch("TIMESTAMP")},
		"t s":                       {epoch("x"), epoch("t")},
		"__time s":                  {epoch("__time")},
		"Time Stamp s":              {epoch("Time Stamp")},
		"date_time s":               {epoch("date_time")},
		"Date/Time s":               {epoch("Date/Time")},
		"stamp s !assumed-clock":    {{"time", arrow.BinaryTypes.String, `"noon"`}, epoch("stamp")},
		"Date !assumed-clock":       {typed("Date"), {"Time", arrow.BinaryTypes.String, `"12:00:01"`}},
		"time s":                    {epoch("time"), {"t", arrow.BinaryTypes.String, `"warm"`}},
		"row_number !assumed-clock": {epoch("times"), epoch("ts"), epoch("status"), epoch("timeout_ms"), epoch("t_")},
	} {
		f.writeParquet("table.parquet", columns...)
		f.expect("table.parquet", catalog.Query{}, clockOf, want)
	}
}

func TestUnitIsGuessed(t *testing.T) {
	f := newFolder(t)
	for i, c := range []struct {
		column testColumn
		want   string
	}{
		// The name goes before the size.
		{integers("timestamp [ns]", "1700000000"), "ns"},
		{integers("time_us", "1"), "us"},
		{integers("Time (µs)", "1"), "us"},
		{integers("TimeMS", "1"), "ms"},
		{integers("time.milliseconds", "1"), "ms"},
		{integers("t/s", "1"), "s"},
		{integers("time", "1700000000"), "s"},
		{integers("time", "1700000000000"), "ms"},
		{floats("time", "1700000000000000.5"), "us"},
		{integers("time", "1700000000000000000"), "ns"},
		{floats("time", `0, null, "NaN", 1700000000000`), "ms"},
		{floats("time", "0, 0.01, 0.02"), "s"},
		{testColumn{"time", &arrow.Decimal128Type{Precision: 20, Scale: 3}, `"1700000000000.125"`}, "ms"},
		{integers("time", "0, 10, 20"), "ns !assumed-clock"},
		{integers("time", "1700000000, 1700000000000"), "ns !assumed-clock"},
		{floats("time", "5e10"), "ns !assumed-clock"},
	} {
		name := fmt.Sprint(i, ".parquet")
		f.writeParquet(name, c.column)
		f.expect(name, catalog.Query{}, clockOf, c.column.name+" "+c.want)
		if len(f.warnings) > 0 && !strings.Contains(f.warnings[0].Message, "--time-unit") {
			t.Errorf("the warning names no remedy: %v", f.warnings[0])
		}
		f.expect(name, catalog.Query{TimeUnit: "us"}, clockOf, c.column.name+" us")
	}
}

func TestMinutesAreNotSecondsInSilence(t *testing.T) {
	f := newFolder(t)
	f.writeParquet("table.parquet", floats("Time [min]", "0.5"))
	f.expect("table.parquet", catalog.Query{Time: "Time [min]"}, clockOf, "Time [min] s !assumed-clock")
}

func TestNamedClock(t *testing.T) {
	f := newFolder(t)
	for want, q := range map[string]catalog.Query{
		"message_log_time":                       {},
		"message_publish_time":                   {Time: "publish"},
		"row_number":                             {Time: "row"},
		"header.stamp":                           {Time: "header.stamp"},
		"header.stamp.sec s":                     {Time: "header.stamp.sec"},
		"field-not-in-file: nearest are header":  {Time: "heder"},
		"invalid-request: s, ms, us or ns":       {Time: "header.stamp.sec", TimeUnit: "min"},
		"invalid-request: a clock that is a fie": {TimeUnit: "ms"},
	} {
		q.Topic = "/imu"
		f.expect("drive.mcap", q, clockOf, want)
	}
}

func TestParseInstant(t *testing.T) {
	const start = 1_700_000_000_000_000_000
	for text, want := range map[string]catalog.Instant{
		"-9223372036854775808":           {Nanos: math.MinInt64},
		"1700000000000000001":            {Nanos: start + 1},
		"+12.5s":                         {Nanos: 12_500_000_000, FromStart: true},
		"-1s":                            {Nanos: -1_000_000_000, FromEnd: true},
		"1700000000.857000001s":          {Nanos: start + 857_000_001},
		"+1m1ns":                         {Nanos: 60_000_000_001, FromStart: true},
		"2023-11-14T22:13:20.000000001Z": {Nanos: start + 1},
		"2023-11-14t23:13:20+01:00":      {Nanos: start},
		"2023-11-14 22:13:20.5":          {Nanos: start + 500_000_000},
		"1970-01-02":                     {Nanos: 86_400_000_000_000},
	} {
		if got, err := catalog.ParseInstant(text); got != want || err != nil {
			t.Errorf("%s: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "+5", "12.5x", "--1s", "1700000000.5", "9223372036854775808", "14/11/2023", "2300-01-01"} {
		if got, err := catalog.ParseInstant(text); !errors.Is(err, fault.InvalidRequest) {
			t.Errorf("%q: got %v, %v; want invalid-request", text, got, err)
		}
	}
}

func TestWindowFromTheStart(t *testing.T) {
	f := newFolder(t)
	f.write("a.csv", "time_ns\n300\n200\n")
	f.write("b.csv", "time_ns\n250\n")
	after := func(nanos int64) *catalog.Instant { return &catalog.Instant{Nanos: nanos, FromStart: true} }
	window := func(plan *core.Plan) string { return fmt.Sprint(*plan.Window) }
	for want, q := range map[string]catalog.Query{
		"{210 220}":                      {Start: after(10), End: after(20)},
		"{1210 9223372036854775807}":     {Start: after(10), TimeOffset: 1000},
		"{5 9223372036854775807}":        {Start: &catalog.Instant{Nanos: 5}, End: after(math.MaxInt64)},
		"invalid-request: after its end": {Start: after(2), End: after(1)},
	} {
		f.expect("b.csv a.csv", q, window, want)
	}
	f.expect("drive.mcap", catalog.Query{Topic: "/scan", Start: after(1), End: after(2)}, window, "{1700000000000000001 1700000000000000002}")
}
