package catalog_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
)

func filesOf(plan *core.Plan) string {
	var names []string
	for _, p := range plan.Partitions {
		names = append(names, filepath.ToSlash(p.ScanTasks[0].Object.ID))
	}
	return strings.Join(names, " ")
}

func projectionOf(plan *core.Plan) string {
	if plan.Projection.All {
		return fmt.Sprint("all of ", plan.Schema.FieldPaths)
	}
	var paths []string
	for _, field := range plan.Projection.Fields {
		paths = append(paths, strings.Join(field.Path, "/"))
	}
	return strings.Join(paths, " ")
}

func TestSources(t *testing.T) {
	f := newFolder(t)
	f.write("runs/a.csv", "time_s\n1\n")
	f.write("runs/day2/b.CSV", "time_s\n2\n")
	f.write("runs/._a.csv", "time_s\n3\n")
	f.write("runs/notes.md", "# Notes\n")
	f.write("odd/run[1].csv", "time_s\n4\n")
	f.write("empty/.keep", "")
	for sources, want := range map[string]string{
		"runs":                       "runs/a.csv runs/day2/b.CSV !skipped-files",
		"runs/*.csv":                 "runs/a.csv",
		"runs/.*.csv":                "runs/._a.csv",
		"runs/day?":                  "runs/day2/b.CSV",
		"odd/run[1].csv":             "odd/run[1].csv",
		"runs/a.csv ./runs/a.csv":    "runs/a.csv",
		"runs/a.csv runs/notes.md":   "unsupported-format: notes.md: no decoder knows",
		"runs/a.csv runs/*.mcap":     "source-not-found: runs/*.mcap: there are no files",
		"runs/a.csv runs/absent.csv": "source-not-found: runs/absent.csv",
		"empty":                      "source-not-found: empty",
		"runs/[":                     "invalid-request: as a glob",
		"":                           "invalid-request: at least one",
	} {
		f.expect(sources, catalog.Query{}, filesOf, want)
	}
	if os.Symlink("..", "runs/day2/loop") == nil && os.Symlink("a.csv", "runs/latest.csv") == nil {
		f.expect("runs", catalog.Query{}, filesOf, "runs/a.csv runs/day2/b.CSV !skipped-files")
	}
}

func TestFilesGoInTheOrderOfTheirData(t *testing.T) {
	f := newFolder(t)
	f.writeParquet("t/1.parquet", integers("time_ns", "30, 40"))
	f.writeParquet("t/2.parquet", integers("time_ns", "10, 20"))
	f.write("t/3.csv", "time_ns\n25\n26\n")
	f.writeParquet("t/4.parquet", integers("time_ns", "10, 35"))
	at := func(nanos int64) *catalog.Instant { return &catalog.Instant{Nanos: nanos} }
	f.expect("t", catalog.Query{}, filesOf, "t/2.parquet t/4.parquet t/3.csv t/1.parquet")
	f.expect("t", catalog.Query{Time: "row"}, filesOf, "t/1.parquet t/2.parquet t/3.csv t/4.parquet")
	f.expect("t/*.parquet", catalog.Query{Start: at(21), End: at(29)}, filesOf, "t/4.parquet")
	f.expect("t/*.parquet", catalog.Query{Start: at(140), TimeOffset: 100}, filesOf, "t/1.parquet")
	// One stays, for the schema.
	f.expect("t/*.parquet", catalog.Query{Start: at(99)}, filesOf, "t/2.parquet")
}

func TestWhichFilesHaveATopic(t *testing.T) {
	f := newFolder(t)
	f.write("tables/imu.csv", "time_s\n1\n")
	f.write("tables/gps.csv", "time_s\n2\n")
	for _, c := range [][3]string{
		{"drive.bag", "", "drive.bag"},
		{"drive.mcap", "", "ambiguous-topic: /imu, /odom, /scan, /tf"},
		{"drive.mcap", "/odmo", "topic-not-in-file: the nearest are /odom"},
		{"drive.bag drive.mcap", "/odom", "drive.mcap"},
		{"imu.parquet", "/anything", "imu.parquet"},
		{"drive.bag imu.parquet", "/imu", "drive.bag imu.parquet !assumed-topic"},
		{"drive.bag imu.parquet", "imu", "imu.parquet"},
		{"drive.bag", "imu", "drive.bag"},
		{"drive.mcap", "imu", "topic-not-in-file: the nearest are /imu"},
		// A table must not turn a misspelt topic into a read of only itself.
		{"drive.bag imu.parquet", "/imuu", "topic-not-in-file: the nearest are /imu"},
		{"drive.bag tables", "/imu", "drive.bag"},
		{"tables", "gps", "tables/gps.csv"},
		{"tables", "", "tables/imu.csv tables/gps.csv"},
	} {
		f.expect(c[0], catalog.Query{Topic: c[1], Fields: []string{}}, filesOf, c[2])
	}
}

func TestProjection(t *testing.T) {
	f := newFolder(t)
	for _, c := range [][3]string{
		{"twist.twist,header.stamp.sec", "", "header/stamp/sec twist/twist"},
		{"pose,pose.pose.position", "", "pose"},
		{"child_frame_id, header", "", "header child_frame_id"},
		{"_row,_index,header", " header.stamp", "header/frame_id"},
		{"", "pose.pose.position,twist,header.stamp.sec", "header/stamp/nanosec header/frame_id child_frame_id pose/pose/orientation pose/covariance"},
		{"pose.pose", "pose", ""},
		{"pose.pose.positon.x", "", "field-not-in-file: the nearest are pose.pose.position"},
		{"child_frame_id.x", "", "field-not-in-file: has no fields of its own"},
		{"", "twits", "field-not-in-file: the nearest are twist"},
		{"", "", "all of [header child_frame_id pose twist]"},
	} {
		q := catalog.Query{Topic: "/odom", Fields: split(c[0]), Exclude: split(c[1])}
		f.expect("drive.mcap", q, projectionOf, c[2])
	}
	f.expect("drive.mcap", catalog.Query{Topic: "/tf", Exclude: split("transforms.header")}, projectionOf, "transforms/child_frame_id transforms/transform")
	f.expect("imu.csv", catalog.Query{Fields: split("orientation.w")}, projectionOf, "orientation.w")
}

func split(list string) []string {
	if list == "" {
		return nil
	}
	return strings.Split(list, ",")
}

func TestFilesThatDiffer(t *testing.T) {
	f := newFolder(t)
	f.writeParquet("a.parquet", integers("time_s", "1"), integers("x", "1"))
	f.writeParquet("wider.parquet", integers("x", "1"), integers("extra", "1"), integers("time_s", "2"))
	f.writeParquet("float.parquet", integers("time_s", "2"), floats("x", "1"))
	f.expect("a.parquet wider.parquet", catalog.Query{}, projectionOf, "partition-schema-mismatch: wider.parquet: its fields differ from those of a.parquet: extra is new")
	f.expect("a.parquet wider.parquet", catalog.Query{Exclude: split("x")}, projectionOf, "partition-schema-mismatch: extra is new")
	f.expect("a.parquet wider.parquet", catalog.Query{Exclude: split("extra")}, projectionOf, "time_s x")
	f.expect("a.parquet wider.parquet", catalog.Query{Fields: split("x")}, projectionOf, "x")
	f.expect("a.parquet float.parquet", catalog.Query{}, projectionOf, "partition-schema-mismatch: x is float64, not int64")
}

func TestOptionsGoToTheDecodersThatKnowThem(t *testing.T) {
	f := newFolder(t)
	options := func(plan *core.Plan) string {
		return fmt.Sprint(plan.Partitions[0].ScanTasks[0].Options, plan.Partitions[1].ScanTasks[0].Options)
	}
	f.config.Options = map[string]string{"Nest": "true"}
	f.expect("imu.parquet imu.csv", catalog.Query{Fields: split("angular_velocity")}, options, "map[] map[nest:true]")
	f.config.Options = map[string]string{"nset": "true"}
	f.expect("imu.csv", catalog.Query{}, options, `invalid-request: no option "nset"`)
}

func TestDamagedFiles(t *testing.T) {
	f := newFolder(t)
	whole := string(must(os.ReadFile("drive.bag")))
	f.write("runs/cut.bag", whole[:40_000])
	f.write("runs/junk.bag", "not a bag")
	f.expect("runs/cut.bag", catalog.Query{}, filesOf, "runs/cut.bag !truncated-file")
	f.expect("runs", catalog.Query{}, filesOf, "corrupt-file: junk.bag")

	f.config.OnDamage = core.SkipDamage
	f.expect("runs", catalog.Query{}, filesOf, "runs/cut.bag !corrupt-file !truncated-file")
	f.expect("runs/junk.bag", catalog.Query{}, filesOf, " !corrupt-file")
	// A skipped file is still an input, which no output may replace.
	if paths := must(f.open("runs")).Paths(); !slices.Contains(paths, must(filepath.Abs("runs/junk.bag"))) {
		t.Errorf("the paths are %q", paths)
	}

	f.config.OnWarning = nil
	f.expect("runs/cut.bag", catalog.Query{}, filesOf, "corrupt-file: cut short")
}

func TestTopics(t *testing.T) {
	f := newFolder(t)
	f.write("gaps.csv", "time_s,x\n2,1\n1,2\n,3\n")
	f.write("untimed.csv", "x,y\n1,2\n")
	var got []string
	for _, topic := range must(must(f.open("drive.bag drive.mcap imu.parquet gaps.csv untimed.csv")).Topics(t.Context())) {
		got = append(got, fmt.Sprint(topic.Name, " ", topic.Files, topic.Rows, topic.Span, topic.Err))
	}
	until := func(millis int64) string {
		return fmt.Sprintf(" &{1700000000000000000 %d} <nil>", 1700000000000000000+millis*1e6)
	}
	want := []string{
		"/imu 2 1000" + until(4990), "/odom 1 100" + until(4950), "/scan 1 25" + until(4800), "/tf 1 100" + until(4950),
		"gaps 1 3 &{1000000000 2000000000} <nil>", "imu 1 500" + until(4990), "untimed 1 1 <nil> <nil>",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestAPlanReadsBackAsItWasMade(t *testing.T) {
	plan := must(newFolder(t).plan("drive.bag drive.mcap", catalog.Query{
		Topic: "/imu", Exclude: split("header.seq"), Time: "header.stamp", TimeOffset: -5,
		Rows: must(catalog.ParseRows("0:10,20")), Where: "angular_velocity.z > 0", Limit: new(uint64(3)),
	}))
	stored := must(json.Marshal(plan))
	if again := must(json.Marshal(must(core.ParsePlan(stored)))); string(again) != string(stored) {
		t.Errorf("got\n%s\nwant\n%s", again, stored)
	}
	if want := []string{"rows", "where", "limit"}; !reflect.DeepEqual(plan.Requires, want) {
		t.Errorf("the plan requires %q, want %q", plan.Requires, want)
	}
}
