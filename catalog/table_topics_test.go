package catalog_test

import (
	"os"
	"strings"
	"testing"

	"github.com/unspool/unspool/catalog"
)

func TestTablesAnswerToTheTopicsTheyRecord(t *testing.T) {
	f := newFolder(t)
	for name, topic := range map[string]string{
		"two/a.parquet": "/imu", "two/b.parquet": "/odom", "one/a.parquet": "/imu", "one/b.parquet": "",
		"csv/a.csv.parquet": "a", "csv/b.csv.parquet": "b", "logs/copy.parquet": "/imu", "logs/gps.parquet": "/gps",
		"lake/imu/run.parquet": "/imu", "lake/odom/run.parquet": "/odom",
	} {
		f.export(name, topic, integers("time_ns", "1, 2"))
	}
	f.write("logs/drive.bag", string(must(os.ReadFile("drive.bag"))))
	for _, c := range [][3]string{
		{"two", "/odom", "two/b.parquet"},
		{"two", "b", "two/b.parquet"},
		{"two", "/nonsense", "topic-not-in-file: the nearest are"},
		{"two", "", "ambiguous-topic: /imu, /odom"},
		{"lake", "run", "ambiguous-topic: /imu, /odom"},
		{"lake/imu", "run", "lake/imu/run.parquet"},
		{"two/a.parquet two/b.parquet", "/imu", "two/a.parquet"},
		{"two/a.parquet two/b.parquet", "", "two/a.parquet two/b.parquet !assumed-topic"},
		{"two one", "/imu", "two/a.parquet one/a.parquet !skipped-files"},
		{"two one/b.parquet", "/imu", "two/a.parquet one/b.parquet !assumed-topic"},
		// Tables of one topic answer to any name, also those that record none.
		{"one", "/imu", "one/a.parquet one/b.parquet"},
		{"one", "/nonsense", "one/a.parquet one/b.parquet"},
		// A lake of tables reads like the tables.
		{"csv", "", "csv/a.csv.parquet csv/b.csv.parquet"},
		{"csv", "b", "csv/b.csv.parquet"},
		// An export does not double the rows of its log.
		{"logs", "/imu", "logs/drive.bag !skipped-files"},
		{"logs", "/gps", "logs/gps.parquet"},
		{"drive.bag logs/copy.parquet", "/imu", "logs/copy.parquet drive.bag"},
		{"drive.bag logs/gps.parquet", "/imu", "logs/gps.parquet drive.bag !assumed-topic"},
	} {
		f.expect(c[0], catalog.Query{Topic: c[1], Fields: []string{}}, filesOf, c[2])
	}
	joined := catalog.Query{Topic: "/imu", With: []catalog.Join{{Name: "c", Topic: "copy.parquet"}}}
	f.expect("drive.bag logs/copy.parquet", joined, filesOf, "drive.bag")
	if got := strings.Join(must(f.open("two logs")).TopicNames(), " "); got != "/gps /imu /odom a copy" {
		t.Errorf("the topics are %s", got)
	}
}

func TestABareTimeInAnotherUnitIsPointedOut(t *testing.T) {
	f := newFolder(t)
	f.write("uptime.csv", "time_s\n0\n50\n100\n")
	f.write("ticks.csv", "time_ns\n0\n50\n100\n")
	for _, c := range []struct {
		source string
		start  int64
		want   string
	}{
		{"drive.bag", 1700000002, "seconds, write 1700000002000000000"},
		{"drive.bag", 1700000002000, "milliseconds, write 1700000002000000000"},
		{"drive.bag", 2, "write +2s"},
		{"drive.bag", 0, ""},
		{"drive.bag", 1600000000000000000, ""},
		{"uptime.csv", 50, "seconds, write 50000000000"},
		{"uptime.csv", 50_000_000, ""},
		{"ticks.csv", 50, ""},
	} {
		must(f.plan(c.source, catalog.Query{Start: &catalog.Instant{Nanos: c.start}}))
		if (len(f.warnings) == 0) != (c.want == "") || c.want != "" && !strings.Contains(f.warnings[0].Message, c.want) {
			t.Errorf("%s from %d: got %v, want %q", c.source, c.start, f.warnings, c.want)
		}
	}
	q := catalog.Query{Topic: "/imu", With: []catalog.Join{{Name: "o", Topic: "/odom"}}, Tolerance: new(int64(2))}
	f.expect("drive.mcap", q, filesOf, "drive.mcap !assumed-clock")
	q.Tolerance = new(int64(2e6))
	f.expect("drive.mcap", q, filesOf, "drive.mcap")
	f.expect("drive.bag", catalog.Query{Time: "row", End: &catalog.Instant{Nanos: 2}}, filesOf, "drive.bag")
}
