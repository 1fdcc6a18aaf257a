package catalog_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/each"
)

func fieldsText(fields []arrow.Field) string {
	text := strings.Join(each.Map(fields, func(f arrow.Field) string { return f.Name + " " + f.Type.String() }), ", ")
	return strings.ReplaceAll(text, ", nullable", "")
}

// execute returns the value fields, and then a line for each row.
func (f *folder) execute(plan *core.Plan) (lines []string, _ error) {
	result, err := core.Execute(f.Context(), plan, f.registry, core.Options{})
	if err != nil {
		return nil, err
	}
	lines = append(lines, fieldsText(result.Schema().Fields()[2:]))
	for batch, err := range result.Batches() {
		if err != nil {
			return nil, err
		}
		for i := range int(batch.NumRows()) {
			cells := each.Map(batch.Columns()[2:], func(c arrow.Array) string { return string(must(json.Marshal(c.GetOneForMarshal(i)))) })
			lines = append(lines, strings.ReplaceAll(strings.Join(cells, " "), `"`, ""))
		}
		batch.Release()
	}
	return lines, nil
}

// read executes a query through its plan's JSON, whole and a partition at a time.
func (f *folder) read(sources string, q catalog.Query) ([]string, error) {
	f.Helper()
	files, err := catalog.OpenFor(f.Context(), f.registry, strings.Fields(sources), f.config, q)
	if err != nil {
		return nil, err
	}
	plan, err := files.Plan(f.Context(), q)
	if err != nil {
		return nil, err
	}
	plan = must(core.ParsePlan(must(json.Marshal(plan))))
	whole := must(f.execute(plan))
	pieces := whole[:1:1]
	for i := range plan.Partitions {
		slice := *plan
		slice.Partitions = plan.Partitions[i : i+1]
		lines := must(f.execute(&slice))
		if pieces = append(pieces, lines[1:]...); lines[0] != whole[0] {
			f.Errorf("%+v: partition %d alone has %s, not %s", q, i, lines[0], whole[0])
		}
	}
	if !slices.Equal(pieces, whole) {
		f.Errorf("%+v: the partitions alone give %q, not %q", q, pieces, whole)
	}
	return whole, nil
}

// expectRows takes lines between " | ", or an error's kind and a part of its text.
func (f *folder) expectRows(sources string, q catalog.Query, want string) {
	f.Helper()
	lines, err := f.read(sources, q)
	if kind, text, _ := strings.Cut(want, ": "); err != nil && (!errors.Is(err, fault.Kind(kind)) || !strings.Contains(err.Error(), text)) {
		f.Errorf("%+v: got %s: %v, want %s", q, fault.From(err, "").Kind, err, want)
	} else if got := strings.Join(lines, " | "); err == nil && got != want {
		f.Errorf("%+v:\ngot  %s\nwant %s", q, got, want)
	}
}

func newFleet(t *testing.T) *folder {
	t.Helper()
	f := newFolder(t)
	for i, name := range []string{"robot=a/run=1", "robot=a/run=10", "robot=b%2Fc/run=2", "robot=__HIVE_DEFAULT_PARTITION__/run=3", "loose"} {
		f.write("fleet/"+name+"/log.csv", fmt.Sprintf("time_s,x\n%d,%d\n", i+1, i+1))
	}
	return f
}

func TestFoldersAreColumns(t *testing.T) {
	f := newFleet(t)
	f.expectRows("fleet", catalog.Query{Exclude: split("time_s")}, "robot utf8, run int64, x int64 | a 1 1 | a 10 2 | b/c 2 3 | null 3 4 | null null 5")
	f.expectRows("fleet", catalog.Query{OmitKeys: true, Where: "run = 2"}, "time_s int64, x int64 | 3 3")
	f.expectRows("fleet/robot=a/run=1/log.csv", catalog.Query{Fields: split("run")}, "run int64 | 1")
	f.expectRows("fleet", catalog.Query{Fields: split("run"), Where: "robot = 'nobody'"}, "run int64")

	f.write("fleet/robot=z/log.csv", "time_s,x,y\n9,9,9\n")
	f.expectRows("fleet", catalog.Query{Fields: split("y"), Where: "robot = 'a'", SchemaMode: catalog.Union}, "y int64 | null | null")

	// One value that is no plain integer makes text of all, even if its folder is skipped.
	f.write("fleet/robot=a/run=007/log.csv", "time_s,x\n6,6\n")
	f.expectRows("fleet", catalog.Query{Fields: split("run"), Where: "run = '10'"}, "run utf8 | 10")
	f.expectRows("fleet", catalog.Query{Where: "run = 10"}, "invalid-request: run is utf8")
}

func TestSkippingFoldersNeverChangesTheRows(t *testing.T) {
	f := newFleet(t)
	for where, want := range map[string]string{
		"robot = 'a'":                      "1 2",
		"robot != 'a'":                     "3",
		"not robot = 'a'":                  "3",
		"robot is null":                    "4 5",
		"run > 2":                          "2 4",
		"run between 1.5 and 3":            "3 4",
		"robot = 'a' or x = 4":             "1 2 4",
		"robot = 'a' and x > 1":            "2",
		"not (robot = 'a' and x > 4)":      "1 2 3 4",
		"not (robot = 'a' or x = 9)":       "3",
		"robot not in ('a') or run = 3":    "3 4",
		"run = x":                          "1",
		"(x = 1 or x = 3) and run in (2) ": "3",
	} {
		q := catalog.Query{Fields: split("x"), Where: where}
		want = "x int64 | " + strings.ReplaceAll(want, " ", " | ")
		f.expectRows("fleet", q, want)
		if got := strings.Join(must(f.execute(must(f.plan("fleet", q)))), " | "); got != want {
			t.Errorf("%s, with every folder listed: got %s, want %s", where, got, want)
		}
	}
}

func TestSkippedFoldersAreNotListed(t *testing.T) {
	f := newFleet(t)
	f.write("fleet/robot=a/run=1/broken.bag", "no bag")
	watched := &watchedLister{Lister: f.registry.Lister()}
	f.config.Lister = watched
	q := catalog.Query{Fields: split("x"), Where: "robot = 'a' and run > 1 and x > 0"}
	f.expectRows("fleet", q, "x int64 | 2")
	got := each.Map(watched.prefixes, func(prefix string) string { return prefix[strings.LastIndex(prefix, "fleet/"):] })
	if want := []string{"fleet/", "fleet/loose/", "fleet/robot=a/", "fleet/robot=a/run=10/"}; !slices.Equal(got, want) {
		t.Errorf("listed %q, want %q", got, want)
	}
	files := must(catalog.OpenFor(t.Context(), f.registry, []string{"fleet"}, f.config, q))
	if _, err := files.Plan(t.Context(), catalog.Query{}); !errors.Is(err, fault.InvalidRequest) {
		t.Errorf("planning another filter gives %v", err)
	}
}

func TestAStoredFieldHidesAFolderAndAMetadataColumn(t *testing.T) {
	f := newFolder(t)
	f.write("d/x=1/log.csv", "time_s,x,_file\n1,2,one\n")
	f.write("d/x=2/log.csv", "time_s,x,_file\n2,1,two\n")
	f.expectRows("d", catalog.Query{Fields: split("x"), Where: "x = 1", Meta: split("_file")}, "_file utf8, x int64 | two 1")
	f.write("e/x=1/log.csv", "time_s,x\n1,7\n")
	f.expectRows("e", catalog.Query{Fields: split("x"), Where: "x = 7"}, "x int64 | 7")
}

func TestMetadataColumns(t *testing.T) {
	f := newFleet(t)
	f.expectRows("fleet", catalog.Query{Fields: split("x"), Meta: split("_partition,_file"), Where: "_file > 'fleet/robot=b'"},
		"x int64, _partition utf8, _file utf8 | 3 fleet/robot=b%2Fc/run=2/log.csv fleet/robot=b%2Fc/run=2/log.csv")
	q := catalog.Query{Topic: "/imu", Fields: []string{}, Meta: split("_log_time"), Time: "row", TimeOffset: 5, Where: "_log_time > 1700000004975000000"}
	f.expectRows("drive.bag", q, "_log_time int64 | 1700000004980000000 | 1700000004990000000")
	f.expectRows("drive.bag imu.parquet", q, "unsupported-capability: imu.parquet: this read needs log-time")
	f.expectRows("drive.bag", catalog.Query{Meta: split("_publish_time")}, "unsupported-capability: publish-time")
	f.expectRows("drive.bag", catalog.Query{Meta: split("_flie")}, "invalid-request: there are _file, _partition")
}

func TestUnion(t *testing.T) {
	f := newFolder(t)
	p := arrow.PrimitiveTypes
	field := func(name string, t arrow.DataType) arrow.Field {
		return arrow.Field{Name: name, Type: t, Nullable: true}
	}
	f.writeParquet("u/old.parquet", integers("time_s", "1, 2"), integers("id", "1, 2"), testColumn{"v", p.Float32, "0.5, null"},
		testColumn{"l", arrow.ListOf(arrow.StructOf(field("a", p.Uint8))), `[{"a": 255}, null], null`})
	f.writeParquet("u/new.parquet", integers("time_s", "3"), floats("id", "3"), floats("v", "0.1"), integers("extra", "7"),
		testColumn{"l", arrow.ListOf(arrow.StructOf(field("b", p.Int8), field("a", p.Int8))), `[{"a": -1, "b": 2}]`})
	union := func(fields, where string) catalog.Query {
		return catalog.Query{SchemaMode: catalog.Union, Fields: split(fields), Exclude: split("id,time_s"), Where: where}
	}
	f.expectRows("u", union("", ""),
		"extra int64, l list<item: struct<a: int16 nullable, b: int8 nullable>>, v float64 | null [{a:255,b:null},null] 0.5 | null null null | 7 [{a:-1,b:2}] 0.1")
	f.expectRows("u", union("l.b", ""), "l list<item: struct<b: int8 nullable>> | [{b:null},null] | null | [{b:2}]")
	f.expectRows("u", union("v", "extra is null and v > 0"), "v float64 | 0.5")
	f.expectRows("u", union("extra", "not extra = 1"), "extra int64 | 7")
	f.expectRows("u", union("v", "id > 1"), "partition-schema-mismatch: id is float64 here and int64 in u/old.parquet")
	f.expectRows("u", catalog.Query{SchemaMode: catalog.Union}, "partition-schema-mismatch: --exclude it")

	// A file outside the window lends its fields, unless they are in conflict.
	early := catalog.Query{SchemaMode: catalog.Union, End: &catalog.Instant{Nanos: 1e9}, Fields: split("extra,v")}
	f.expectRows("u", early, "extra int64, v float64 | null 0.5")
	early.Fields = split("id")
	f.expectRows("u", early, "id int64 | 1")

	f.expectRows("u", catalog.Query{}, "partition-schema-mismatch: v is float64, not float32; l.a is int8, not uint8; l.b is new; extra is new. Read across them with --schema-mode union")
	f.expectRows("u", catalog.Query{Fields: split("v")}, "partition-schema-mismatch: v is float64")
	f.expectRows("u", catalog.Query{Fields: split("extra")}, "field-not-in-file: u/new.parquet has it, and --schema-mode union")
	f.expectRows("u", catalog.Query{SchemaMode: "loose"}, "invalid-request: strict or union")
}

func TestTable(t *testing.T) {
	f := newFleet(t)
	f.config.Options = map[string]string{"Nest": "true"}
	describe := func(t *catalog.Table) string {
		return fmt.Sprint(t.Name, "; ", fieldsText(t.Keys), "; ", fieldsText(t.Meta), "; ", t.Capabilities)
	}
	table := must(must(f.open("fleet")).Table("", catalog.Strict))
	if got, want := describe(table), "log; robot utf8, run int64; _file utf8, _partition utf8; [resume]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if value, _ := table.Option("NEST"); value != "true" || table.Schema.NumFields() != 4 {
		t.Errorf("the option is %q, and the schema %s", value, table.Schema)
	}
	f.config.Options = nil
	table = must(must(f.open("drive.mcap drive.bag")).Table("/imu", catalog.Union))
	if got, want := describe(table), "/imu; ; _file utf8, _partition utf8, _log_time int64; [exact-spans index log-time mixed-payloads resume splits traffic]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if err := table.Require(catalog.HasPublishTime); !errors.Is(err, fault.UnsupportedCapability) || !strings.Contains(err.Error(), "drive.bag") {
		t.Errorf("got %v", err)
	}
}

func TestSerialDatesAreNotTakenAsSecondsInSilence(t *testing.T) {
	f := newFolder(t)
	for i, c := range [][3]string{
		{"Date/Time", "45000.5, 45001.5", " !assumed-clock"},
		{"time", "45000.5, 45000.50001157, 45000.50002315", " !assumed-clock"},
		{"time", "45000.5, 45000.50694, 45000.51389", " !assumed-clock"},
		{"time", "45000.5, 45000.54167, 45000.58333", " !assumed-clock"},
		{"timestamp", "45000.25, 45000.5, 45000.75", " !assumed-clock"},
		{"t", "45000.5, 45001.5", " !assumed-clock"},
		{"time", "45000.5", " !assumed-clock"},
		{"time", "30000.5, 30001.5", ""},
		{"time", "45000.5, 45000.501, 45000.502", ""},
		{"datetime", "0.5, 1.5", ""},
	} {
		name := fmt.Sprint(i, ".parquet")
		f.writeParquet(name, floats(c[0], c[1]))
		f.expect(name, catalog.Query{}, clockOf, c[0]+" s"+c[2])
	}
}
