package csv

import (
	"context"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

func TestDateSpellings(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2021-06-15T14:30:07.327": {
			"2021/06/15/14:30:07.327000", "2021-06-15 14:30:07:327", "2021-06-15 14:30:07,327", "2021.06.15-14.30.07:327", "2021-06-15-14-30-07-327",
			"2021_06_15_14_30_07_327000", "20210615_143007.327", "20210615-14:30:07.327", "[2021-06-15 14:30:07.327]", "Jun 15, 2021 @ 14:30:07.327",
			"2021-06-15T16:30:07.327+02:00[Europe/Berlin]", "2021-06-15 14.30.07.327", "Tue Jun 15 14:30:07.327 2021",
		},
		"2021-06-15T14:30:07": {
			"15/Jun/2021:16:30:07 +0200", "2021:06:15 14:30:07", "2021_06_15-14_30_07", "2021-06-15_14-30-07", "20210615 143007", "15Jun2021 14:30:07",
			"Tue Jun 15 14:30:07 2021", "Tue Jun 15 14:30:07 UTC 2021", "2021年6月15日 14:30:07", "2021. 06. 15. 14:30:07", "15.06.2021 - 14:30:07",
			"June 15, 2021 at 2:30:07 p.m.", "06/15/2021/14:30:07", "Tue Jun 15 2021 16:30:07 GMT+0200 (Central European Summer Time)",
		},
		"2021-06-05T04:30:07": {"Sat Jun  5 04:30:07 2021"},
	} {
		for _, text := range spellings {
			wantTable(t, read(t, "time\tv\n"+text+"\t1\n"), "time:timestamp|v:int64\n"+want+"|1")
		}
	}
	for _, text := range []string{
		"10-11-12-13-14-15", "10:11:12:13:14:15", "10.11.12.13.14.15", "14:30:07", "2021-06-15 14:30:07:27", "2021-06-15 14-30",
		"Tue Jun 15 14:30:07 CEST 2021", "Jun 15 14:30:07", "20211315_143007", "[      ]",
	} {
		wantTable(t, read(t, "time\tv\n"+text+"\t1\n"), "time:utf8|v:int64\n"+text+"|1")
	}
	wantTable(t, read(t, "run,time\n20210615_143007,1\n"), "run:utf8|time:int64\n20210615_143007|1")
	wantTable(t, read(t, "time\n21/06/15 14:30\n", "date-order=ymd"), "time:timestamp\n2021-06-15T14:30:00")
	wantFault(t, read(t, "time,v\n05/06/2021/14:30:07,1\n").err, fault.InvalidRequest, "date-order")
}

func TestSpellingsOfNaNAndInfinity(t *testing.T) {
	for want, spellings := range map[string]string{
		"NaN":  "-nan(ind) nan(snan) -nan 1.#QNAN -1.#IND -1.#IND00 1.#QNAN0 1.#SNAN 1.#QNB 1.#QO 1.#R -1.#IND00e+000",
		"+Inf": "1.#INF 1.#INF00 1.#INF00E+000 1.#IO 1.#J ∞",
		"-Inf": "-1.#INF -1.#INF00 -∞",
	} {
		for text := range strings.FieldsSeq(spellings) {
			wantTable(t, read(t, "t,v\n1,"+text+"\n2,1.5\n"), "t:int64|v:float64\n1|"+want+"\n2|1.5")
			wantTable(t, read(t, "t;v\n1;1,5\n2;"+strings.Replace(text, ".", ",", 1)+"\n"), "t:int64|v:float64\n1|1.5\n2|"+want)
		}
	}
}

func TestUnsureTypesAreKeptOrDoubted(t *testing.T) {
	for _, c := range []struct{ name, cells, options, want, warning string }{
		{"v", "00000100 000001E2", "", "utf8 00000100 000001E2", ""},
		{"canID", "100 1E2 20E10", "", "utf8 100 1E2 20E10", ""},
		{"serial_no", "007 120", "", "int64 7 120", "leading zeros"},
		{"id", "0100 0200 01A0", "", "utf8 0100 0200 01A0", ""},
		{"id", "7 120", "", "int64 7 120", ""},
		{"hour", "08 10", "", "int64 8 10", ""},
		{"frame_id", "000001 000002", "", "int64 1 2", ""},
		{"lon", "01131.000 1E2", "", "float64 1131 100", ""},
		{"v", "100 1E2", "", "utf8 100 1E2", "types=v:float64"},
		{"v", "5 1E2", "", "float64 5 100", "types=v:utf8"},
		{"v", "0100 0200", "", "int64 100 200", "leading zeros"},
		{"v", "007 7", "", "int64 7 7", "leading zeros"},
		{"id", "007 120", "widen=id:utf8", "utf8 007 120", ""},
		{"id", "007 120", "types=id:int64", "int64 7 120", ""},

		{"v", "1.5 (0.75) 3.5", "", "utf8 1.5 (0.75) 3.5", `line 3 has "(0.75)" in column "v"`},
		{"v", "1,5 2.5 3.5", "", "utf8 1,5 2.5 3.5", `line 2 has "1,5"`},
		{"v", "1.5 2.5 -1.#J", "", "utf8 1.5 2.5 -1.#J", "types=v:float64"},
		{"v", "2024-01-02 never 2024-01-03", "", "utf8 2024-01-02 never 2024-01-03", "types=v:timestamp"},
		{"v", "1.5 x 3.5", "types=v:utf8", "utf8 1.5 x 3.5", ""},
		{"v", "a 1 b", "", "utf8 a 1 b", ""},
		{"v", "21/06/15", "", "timestamp 2015-06-21T00:00:00", "date-order=ymd"},
	} {
		r := read(t, "t\t"+c.name+"\n0\t"+strings.ReplaceAll(c.cells, " ", "\n0\t")+"\n", strings.Fields(c.options)...)
		if c.warning != "" && len(r.warnings) == 1 {
			wantFault(t, r.warnings[0], fault.AssumedTypes, c.warning)
			r.warnings = nil
		} else if c.warning != "" {
			t.Errorf("%s: %d warnings, want one", c.cells, len(r.warnings))
		}
		wantTable(t, r, "t:int64|"+c.name+":"+strings.ReplaceAll(c.want, " ", "\n0|"))
	}
}

func TestOnlyColumnsThatAreReadAreDoubted(t *testing.T) {
	r := readWith("t,v\n1,1\n2,x\n3,3\n", sdk.Config{}, sdk.Request{Fields: fieldpath.Select(fieldpath.Path{"t"})})
	if r.err != nil || len(r.warnings) > 0 {
		t.Error(r)
	}
}

func TestYAMLIsNoTable(t *testing.T) {
	const stamped = "header:\n  stamp:\n    sec: 40\n  frame_id: odom\nranges:\n- 0.5\n- .inf\n---\n"
	for _, text := range []string{
		stamped, stamped + "hea", "\ufeff" + strings.ReplaceAll(stamped, "\n", "\r\n"), inUTF16("\ufeff"+stamped, false),
		"data: 1.5\n---\ndata: 2.5\n---\n", "data: 1.5\n---\n", "x: 1.0\ny: 2.0\n", "data: a, b\n---\n",
		"header: \n  seq: 1\nname: \n  - a\nposition: [0.1, 0.2, 0.3]\n---\n",
		"WARNING: topic [/odom] does not appear to be published yet\nCould not determine the type\n" + stamped,
		"data:\n" + strings.Repeat("- 255\n", 20_000),
	} {
		wantFault(t, read(t, text).err, fault.UnsupportedFormat, "YAML", "--csv")
	}
	for _, preamble := range []string{"robot: r2\nrate: 100\n", "---\nrobot:\n  name: r2\n---\n"} {
		wantTable(t, read(t, preamble+"t,x,y\n1,2,3\n4,5,6\n"), "t:int64|x:int64|y:int64\n1|2|3\n4|5|6")
	}
}

func TestTrajectories(t *testing.T) {
	const poses = "1305031102.175304123 1 0.5 0 0 0 0 1\n1.305031102211214001e+09 2 0.5 0 0 0 0 1\n"
	open := func(text string) (sdk.File, error) {
		return NewTUM().Open(context.Background(), sdk.BytesSource("run.tum", []byte(text)), sdk.Config{})
	}
	for _, above := range []string{"", "# ground truth\n# timestamp tx ty tz qx qy qz qw\n", "time x y z qx qy qz qw\n"} {
		file, err := open(above + poses)
		if err != nil {
			t.Fatal(err)
		}
		topics, _ := file.Topics(context.Background())
		r := &result{topic: topics[0]}
		r.err = file.Read(context.Background(), &sdk.Request{Clock: scan.Clock{Kind: scan.FieldTime, Field: []string{"timestamp"}}}, r)
		if r.err != nil || r.schema() != strings.ReplaceAll(tumColumns, " ", ":float64|")+":float64" ||
			strings.Join(r.exact, " ") != "1305031102175304123 1305031102211214001" || !strings.HasSuffix(r.rows[1], "|2|0.5|0|0|0|0|1") {
			t.Errorf("below %q: %s\ntimes %v", above, r, r.exact)
		}
	}
	for _, text := range []string{"1 2 3\n", "# t x y z qw qx qy qz\n" + poses} {
		_, err := open(text)
		wantFault(t, err, fault.CorruptFile, "--format csv")
	}
}
