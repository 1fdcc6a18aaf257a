package catalog_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
)

func selecting(list string) map[string][]string { return map[string][]string{"select": {list}} }

func scanOf(plan *core.Plan) string {
	parts := []string{plan.Where}
	if plan.Rows != nil {
		parts = append(parts, fmt.Sprint("rows ", plan.Rows))
	}
	if w := plan.Window; w.Start > math.MinInt64 || w.End < math.MaxInt64 {
		parts = append(parts, fmt.Sprint("window ", *w))
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

func TestWhatTheScanAppliesOfAnExpression(t *testing.T) {
	f := newFolder(t)
	for where, want := range map[string]string{
		"range_max > 1 and len(ranges) > 2 and (angle_min < 0 or angle_max > 0)":    "range_max > 1 and (angle_min < 0 or angle_max > 0)",
		"range_max > 1 and len(ranges) > 2 or not (angle_min < 0 or ranges[0] > 1)": "(range_max > 1 or not angle_min < 0)",
		"range_max > 1 or len(ranges) > 2":                                          "",
		"o.child_frame_id = 'a' and range_max > 1":                                  "range_max > 1",
		"_row in (3, 7) and range_max > 1":                                          "range_max > 1 rows [[3 8]]",
		"not (_index <= -5.5 or _index > 9)":                                        "window {-5 9}",
		"_index > 5 and _index < 3 and _row < 0":                                    "window {6 6}",
		"_row < 3 or _index > 5":                                                    "",
	} {
		f.expect("drive.mcap", catalog.Query{Topic: "/scan", Where: where, With: []catalog.Join{{Name: "o", Topic: "/odom"}}}, scanOf, want)
	}
	explode := map[string][]string{"explode": {"pose.covariance"}}
	f.expect("drive.mcap", catalog.Query{Topic: "/odom", Where: "pose.pose.position.x > 1 and pose.covariance is null", Flags: explode}, scanOf, "pose.pose.position.x > 1")
	every := map[string][]string{"every": {"1s"}}
	f.expect("drive.mcap", catalog.Query{Topic: "/scan", Where: "range_max > 1 and _row < 3", Flags: every}, scanOf, "")
}

func TestExpressionsSkipFolders(t *testing.T) {
	f := newFleet(t)
	f.write("fleet/robot=z/run=5/broken.bag", "no bag")
	for where, want := range map[string]string{
		"robot = 'a' and x + 1 > 2":                 "2",
		"robot = 'a' and _row = 0 and _index > 1e9": "2",
		"robot like 'b%'":                           "3",
		"run % 2 = 0":                               "2 3",
		"run like '1%'":                             "1 2",
		"run = '10' and x * 2 = 4 or run = '2'":     "2 3",
	} {
		f.expectRows("fleet", catalog.Query{Where: where, Flags: selecting("x")}, "x int64 | "+strings.ReplaceAll(want, " ", " | "))
	}
	f.write("other/robot=a/log.csv", "time_s,x\n1,1\n")
	f.write("other/robot=b/log.csv", "time_s,y\n2,2\n")
	f.expectRows("other", catalog.Query{Where: "robot = 'a'", SchemaMode: catalog.Union, Flags: selecting("y")}, "y int64 | null")
}

func TestExpressionsSeeTheFilesThatAreRead(t *testing.T) {
	f := newFolder(t)
	f.writeParquet("e/a.parquet", integers("time_s", "1"), integers("x", "1"))
	f.writeParquet("e/b.parquet", integers("time_s", "2"), floats("x", "1.5"), integers("y", "7"))
	later := catalog.Query{Start: &catalog.Instant{Nanos: 2e9}, Where: "y + 1 > 0", Flags: selecting("x * y as z")}
	f.expectRows("e", later, "z float64 | 10.5")
	f.expectRows("e", catalog.Query{Flags: selecting("x + 1")}, "partition-schema-mismatch: x is float64, not int64")
}

func TestAFilterStillNamesAFieldThatAJoinHides(t *testing.T) {
	q := catalog.Query{Topic: "/scan", Fields: []string{}, Where: "range_max > 1", With: []catalog.Join{{Name: "range_max", Topic: "/odom"}}}
	newFolder(t).expect("drive.mcap", q, scanOf, "range_max > 1")
}
