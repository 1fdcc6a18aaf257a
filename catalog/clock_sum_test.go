package catalog_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
)

// times stores a plan, reads it back and executes it. It returns the times, or the error's kind.
func (f *folder) times(plan *core.Plan) string {
	result, err := core.Execute(f.Context(), must(core.ParsePlan(must(json.Marshal(plan)))), f.registry, core.Options{OnWarning: f.config.OnWarning})
	if err != nil {
		return string(fault.From(err, "").Kind)
	}
	var times []string
	for batch, err := range result.Batches() {
		if err != nil {
			return string(fault.From(err, "").Kind)
		}
		for i := range int(batch.NumRows()) {
			times = append(times, batch.Column(1).ValueStr(i))
		}
		batch.Release()
	}
	return strings.Join(times, " ")
}

func TestTimesOfTables(t *testing.T) {
	const stamps, both = "\n1700000000,900000123\n1700000001,5\n", "1700000000900000123 1700000001000000005"
	const micros, bothMicros = "\n1700000000,900001\n1700000001,5\n", "1700000000900001000 1700000001000005000"
	f := newFolder(t)
	for i, c := range []struct{ csv, time, want string }{
		{"sec,nsec" + stamps, "", both},
		{"secs,nsecs" + stamps, "", both},
		{"Seconds,Nanoseconds" + stamps, "", both},
		{"stamp_sec,stamp_nanosec" + stamps, "", both},
		{"header_stamp_sec,header_stamp_nanosec" + stamps, "", both},
		{"header.stamp.sec,header.stamp.nanosec" + stamps, "", both},
		{"header.stamp.sec,header.stamp.nanosec" + stamps, "header.stamp", both},
		{"timestamp,nsec" + stamps, "", both},
		{"tv_sec,tv_usec" + micros, "", bothMicros},
		{"time.tv_sec,time.tv_usec" + micros, "", bothMicros},
		{"a,b" + stamps, "a+b", both},
		{"a,b_us" + micros, "a+b_us", bothMicros},
		{"sec,nsec" + stamps, "sec", "1700000000000000000 1700000001000000000 !assumed-clock"},
		{"sec,nsec\n12,5\n13,\n", "", "12000000005 !untimed-rows"},
		{"1700000000,900000123,map\n1700000001,5,map\n", "", both},
		{"12,900000123,map\n13,5,map\n", "", "12900000123 13000000005"},
		{"stamp_sec,stamp_nsec\n12,lost\n", "", "12000000000 !assumed-clock"},
		// These are no fractions.
		{"1700000000,21,3\n1700000001,22,4\n", "", "1700000000000000000 1700000001000000000"},
		{"time_s,time_ms\n1,1000\n2,2000\n", "", "1000000000 2000000000"},
		{"time,latency_ms\n1700000000,5\n", "", "1700000000000000000"},

		{"Date,Time\n5/14/2024,12:00:01 AM\n5/14/2024,3:09:07.10 PM\n", "", "1715644801000000000 1715699347100000000"},
		{"Time,Date\n23:59:59,2024-05-14\n00:00:00,2024-05-15\n", "", "1715731199000000000 1715731200000000000"},
		{"Date,Time\n2024-05-14,15:09:07\n", "Time", "1715699347000000000"},
		{"a,b\n2024-05-14,1.5\n", "a+b", "1715644801500000000"},
		{"Date,Time\n2024-05-14,15:09\n2024-05-14,15:10\n2024-05-14,soon\n", "", "invalid-timestamp"},
		{"Date,Time,ms\n2024-05-14,15:09:07,250\n", "", "1715699347000000000 !assumed-clock"},
		{"Date,x\n2024-05-14,1\n2024-05-14,2\n", "", "1715644800000000000 1715644800000000000 !assumed-clock"},
		{"Date,x\n2024-05-14,1\n2024-05-15,2\n", "", "1715644800000000000 1715731200000000000"},
		{"a,b\n2024-05-14,2024-05-14\n", "a+b", "unsupported-timestamp"},

		{"time(millisecond)\n61200\n", "", "61200000000"},
		{"uptimeMs\n61200\n", "uptimeMs", "61200000000"},
		{"timestamp\n1260000000\n1260004000\n", "", "1260000000000000000 1260004000000000000 !assumed-clock"},
		// At 8 kHz, at 100 kHz, and at 1 MHz.
		{"timestamp\n1600000000\n1600000125\n1600000251\n", "", "1600000000000000000 1600000125000000000 1600000251000000000 !assumed-clock"},
		{"timestamp\n1260000000\n1260000010\n", "", "1260000000000000000 1260000010000000000 !assumed-clock"},
		{"timestamp\n3000000000\n3000000001\n", "", "3000000000000000000 3000000001000000000 !assumed-clock"},
		{"timestamp\n1600000000\n1600000037\n1600000150\n", "", "1600000000000000000 1600000037000000000 1600000150000000000"},
		{"timestamp\n1260000000\n1260000001\n", "", "1260000000000000000 1260000001000000000"},
		{"timestamp\n1260000000\n1260003600\n", "", "1260000000000000000 1260003600000000000"},
	} {
		name := fmt.Sprint(i, ".csv")
		f.write(name, c.csv)
		f.expect(name, catalog.Query{Time: c.time}, f.times, c.want)
	}
}

func TestWindowOnTypedDateAndTime(t *testing.T) {
	f := newFolder(t)
	f.writeParquet("table.parquet",
		testColumn{"date", arrow.FixedWidthTypes.Date32, `"2024-05-14", "2024-05-14"`},
		testColumn{"time", arrow.FixedWidthTypes.Time64us, `"15:09:07", "15:09:08"`})
	f.expect("table.parquet", catalog.Query{Start: &catalog.Instant{Nanos: 1715699348e9}}, f.times, "1715699348000000000")
}

func TestOnlyPlansWithASumRequireIt(t *testing.T) {
	f := newFolder(t)
	for csv, want := range map[string]bool{"sec,nsec\n1,2\n": true, "time_s,x\n1,2\n": false, "Date,x\n2024-05-14,2\n": false} {
		f.write("table.csv", csv)
		plan := must(f.plan("table.csv", catalog.Query{}))
		if text := string(must(json.Marshal(plan))); slices.Contains(plan.Requires, "plus") != want || strings.Contains(text, `"plus`) != want {
			t.Errorf("%q has the plan %s", csv, text)
		}
	}
}
