package output

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/unspool/unspool/internal/encode"
)

func imuBatch(t *testing.T) arrow.RecordBatch {
	t.Helper()
	return batchOf(t, `[
		{"_index": "1700000000000000000", "angular_velocity": {"x": 0.123456789, "y": -1.5, "z": 1.23456789e-9},
		 "covariance": [0.01, 0, 0, 0, 0.01, 0, 0, 0, 0.01], "data": "AAECAwQFBgcICQ==", "frame": "温度\u001b[2J"},
		{"_index": "1700000000005000000", "angular_velocity": {"x": -12, "y": null, "z": 0},
		 "covariance": [], "data": "/w==", "frame": "imu"}]`,
		timeField(), field("angular_velocity", arrow.StructOf(field("x", f64), field("y", f64), field("z", f64))),
		field("covariance", arrow.ListOf(f64)), field("data", arrow.BinaryTypes.Binary), field("frame", str))
}

func TestTableLayout(t *testing.T) {
	expect(t, "\n"+encoded(t, Table, encode.Options{}, imuBatch(t)), `
                   _index │ angular_velocity.x │ angular_velocity.y │ angular_velocity.z │ covariance                   │ data                           │ frame
──────────────────────────┼────────────────────┼────────────────────┼────────────────────┼──────────────────────────────┼────────────────────────────────┼─────────────
 2023-11-14T22:13:20.000Z │           0.123457 │               -1.5 │          1.235e-09 │ [0.01, 0.0, 0.0, 0.0, …] (9) │ 0x0001020304050607… (10 bytes) │ 温度\x1b[2J
 2023-11-14T22:13:20.005Z │         -12.000000 │               null │                0.0 │ []                           │ 0xff                           │ imu
`)
	expect(t, "\n"+encoded(t, Table, encode.Options{Width: 80}, imuBatch(t)), `
                          │        angular_velocity
                   _index │          x │    y │         z
──────────────────────────┼────────────┼──────┼───────────
 2023-11-14T22:13:20.000Z │   0.123457 │ -1.5 │ 1.235e-09
 2023-11-14T22:13:20.005Z │ -12.000000 │ null │       0.0
… 3 more columns (see --fields): covariance, data, frame
`)
}

func TestTableFitsItsWidth(t *testing.T) {
	for width := 30; width < 180; width++ {
		if got := encoded(t, Table, encode.Options{Width: width}, imuBatch(t)); text.LongestLineLen(got) > width {
			t.Fatalf("wider than %d:\n%s", width, got)
		}
	}
}

func TestLongTextIsCutToFit(t *testing.T) {
	batch := batchOf(t, `[{"n": 1, "msg": "the left wheel's encoder has stopped counting"}]`, field("n", i64), field("msg", str))
	if got := encoded(t, Table, encode.Options{Width: 30}, batch); !strings.HasSuffix(got, " 1 │ the left wheel's encode…\n") {
		t.Errorf("got\n%s", got)
	}
}

func TestTableStopsWhenFull(t *testing.T) {
	batch := batchOf(t, `[{"_index": 1500}, {"_index": 2000}]`, timeField())
	const rows = " _index\n────────\n   1500\n   2000\n"
	expect(t, encoded(t, Table, encode.Options{MaxRows: 2}, batch), rows)

	var out bytes.Buffer
	w, err := New(&out, Table, batch.Schema(), encode.Options{MaxRows: 2}.Apply)
	check(t, err)
	check(t, w.Write(batch))
	if err := w.Write(batch); !errors.Is(err, encode.ErrFull) {
		t.Errorf("got %v", err)
	}
	check(t, w.Close())
	expect(t, out.String(), rows+"… more rows follow the first 2\n")
}

func TestLongTablesAreDrawnInPages(t *testing.T) {
	const pageRows = 1000
	batch := batchOf(t, "["+strings.Repeat(`{"x": 7},`, 2*pageRows)+`{"x": 7}]`, field("x", i64))
	got := encoded(t, Table, encode.Options{}, batch)
	if headers, rows := strings.Count(got, "x"), strings.Count(got, "7"); headers != 3 || rows != 2*pageRows+1 {
		t.Errorf("got %d headers and %d rows", headers, rows)
	}
}
