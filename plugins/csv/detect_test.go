package csv

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

func inUTF16(text string, bigEndian bool) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if bigEndian {
			unit = unit<<8 | unit>>8
		}
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

func TestOneLogAsPeopleSaveIt(t *testing.T) {
	const header = "time,speed,count,ok,note\n"
	const rows = "2024-03-14T15:09:00Z,1.5,3,true,café\n2024-03-14T15:09:01Z,-0.25,1200,false,\n2024-03-15T00:00:02Z,1234.5,-7,true,left\n"
	const clean = header + rows
	const want = "time:timestamp|speed:float64|count:int64|ok:bool|note:utf8\n" +
		"2024-03-14T15:09:00|1.5|3|true|café\n2024-03-14T15:09:01|-0.25|1200|false|_\n2024-03-15T00:00:02|1234.5|-7|true|left"
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	dates := func(a, b, c string) string {
		return with("2024-03-14T15:09:00Z", a, "2024-03-14T15:09:01Z", b, "2024-03-15T00:00:02Z", c)
	}
	saved := map[string]string{
		"clean":                clean,
		"BOM":                  "\ufeff" + clean,
		"CRLF":                 with("\n", "\r\n"),
		"CR CR LF":             with("\n", "\r\r\n"),
		"CR":                   with("\n", "\r"),
		"no last newline":      strings.TrimSpace(clean),
		"end of file mark":     clean + "\x1a",
		"UTF-16LE":             inUTF16("\ufeff"+with(",", "\t", "\n", "\r\n"), false),
		"UTF-16BE":             inUTF16("\ufeff"+clean, true),
		"UTF-16 without a BOM": inUTF16(clean, false),
		"Windows-1252":         with("é", "\xe9"),
		"tabs":                 with(",", "\t"),
		"pipes":                with(",", "|"),
		"semicolons":           with(",", ";"),
		"decimal commas":       with(",", ";", ".", ","),
		"quoted decimal comma": with("1.5", `"1,5"`, "-0.25", `"-0,25"`, "1234.5", `"1234,5"`),
		"thousands":            with("1200", `"1,200"`, "1234.5", `"1,234.5"`),
		"German thousands":     with("1234.5", "1.234,5", ",", ";", ".", ","),
		"French thousands":     with("1234.5", "1\u202f234,5", "1200", "1\u202f200", ",", ";", ".", ","),
		"signs and exponents":  with("1.5", "+15E-1", "-0.25", "\u2212.25"),
		"declared separator":   "sep=;\n" + with(",", ";"),
		"padding":              with(",", " ,\u00a0 ", "\n", " \n"),
		"all quoted":           `"` + strings.TrimSuffix(with(",", `","`, "\n", "\"\n\""), `"`),
		"trailing separator":   with("\n", ",\n"),
		"blank rows":           "\n" + with("\n", "\n\n,,,,\n \n"),
		"title":                "Drive log\n" + clean,
		"padded titles":        "Drive log,,,,\nExported,2024-03-16,,,\n,,,,\n" + clean,
		"title with commas":    "Log of Monday, by Ann, v2\n\n" + with(",", ";"),
		"long preamble":        strings.Repeat("Rate,100\n", 8) + clean,
		"comments":             "# robot \"7\n% a,b,c,d,e\n" + with("false,\n", "false,\n# paused, twice\n"),
		"commented header":     "# a log\n# " + clean,
		"percent header":       "%" + clean,
		"units":                header + ",m/s,[1],,\n" + rows,
		"dashes for units":     header + ",-,-,,\n" + rows,
		"header again":         with("false,\n", "false,\n"+header),
		"letter case":          with("true", "TRUE", "false", "False"),
		"dates without a zone": with("T", " ", "Z", ""),
		"dates with offsets":   dates("2024-03-14T16:09:00+01:00", "2024-03-14 10:09:01 -0500", "2024-03-15 00:00:02.000 UTC"),
		"US dates":             dates("3/14/2024 3:09 PM", "03/14/24 03:09:01 pm", "3/15/2024 12:00:02 AM"),
		"German dates":         dates("14.03.2024 15:09", "14.03.2024 15:09:01", "15.03.2024 00:00:02"),
		"month names":          dates("14-Mar-24 15:09", `"March 14, 2024 15:09:01"`, `"Fri, 15 MAR 2024 00:00:02 GMT"`),
		"compact dates":        dates("20240314T150900Z", "2024/03/14 15:09:01", "20240315T000002"),
	}
	for name, text := range saved {
		t.Run(name, func(t *testing.T) {
			r := read(t, text)
			if wantTable(t, r, want); r.topic.Rows == nil || *r.topic.Rows != 3 || r.topic.Name != "log" {
				t.Errorf("topic %+v, want log with 3 rows", r.topic)
			}
		})
	}
}

func TestShapesAndTypes(t *testing.T) {
	for _, c := range []struct{ name, text, options, want string }{
		{"no header", "1,2.5\n3,4\n", "", "column0:int64|column1:float64\n1|2.5\n3|4"},
		{"no header, decimal commas", "1,5;2,5\n3,5;4,5\n", "", "column0:float64|column1:float64\n1.5|2.5\n3.5|4.5"},
		{"no header below a title", "My log\n1,2,3\n4,5,6\n", "", "column0:int64|column1:int64|column2:int64\n1|2|3\n4|5|6"},
		{"no header, first row dirty", "1,ERR\n2,3\n4,5\n", "", "column0:int64|column1:utf8\n1|ERR\n2|3\n4|5"},
		{"no header, first cell dirty", "ERR,1.5,2\n2,3,4\n4,5,6\n", "", "column0:utf8|column1:float64|column2:int64\nERR|1.5|2\n2|3|4\n4|5|6"},
		{"spreadsheet errors", "a,b\n#DIV/0!,1\n2,#REF!\n", "", "a:int64|b:int64\n_|1\n2|_"},
		{"runs of spaces", "# poses\n# t  x\n  1   2.5 \n 10\t-3\n", "", "t:int64|x:float64\n1|2.5\n10|-3"},
		{"quotes among spaces", "t name\n1 \"a b\"\n2 c\n", "", "t:int64|name:utf8\n1|a b\n2|c"},
		{"comment that is no header", "# one two three\n1 2\n", "", "column0:int64|column1:int64\n1|2"},
		{"one column", "v\n1\n\n2\n", "", "v:int64\n1\n2"},
		{"one column of words", "note\nturn left\nstop\n", "", "note:utf8\nturn left\nstop"},
		{"one column of dates", "2024-01-02 03:04:05\n", "", "column0:timestamp\n2024-01-02T03:04:05"},
		{"only text", "a,b\nx,y\nz,w\n", "", "a:utf8|b:utf8\nx|y\nz|w"},
		{"only a header", "time,x\n", "", "time:float64|x:float64"},
		{"only a commented header", "#time,x\n", "", "time:float64|x:float64"},
		{"dirty first row", "name,v\na,ERR\nb,1\nc,2\n", "", "name:utf8|v:utf8\na|ERR\nb|1\nc|2"},
		{"dirty first row, double spaced", "name,v\n\na,ERR\n\nb,1\n\nc,2\n", "", "name:utf8|v:utf8\na|ERR\nb|1\nc|2"},
		{"names", ", a ,a,%b,a_2\n1,2,3,4,5\n", "", "column0:int64|a:int64|a_3:int64|%b:int64|a_2:int64\n1|2|3|4|5"},
		{"numbers among names", "t,0,1\n5,6,7\n", "", "t:int64|0:int64|1:int64\n5|6|7"},
		{"cells that start with #", "color,n\n#f00,1\nred,2\n#0f0,3\n", "", "color:utf8|n:int64\n#f00|1\nred|2\n#0f0|3"},
		{"quotes", "a,b\n1,\"x,\n\"\"y\"\"\"\n2,5\" disk\n3,\"A\" side\n4, \" z \" \n", "", "a:int64|b:utf8\n1|x,\n\"y\"\n2|5\" disk\n3|\"A\" side\n4| z "},
		{"semicolons in a cell", "t,v\n1,a;b;c\n2,d;e;f\n", "", "t:int64|v:utf8\n1|a;b;c\n2|d;e;f"},
		{"nan", "a,b\n1,-inf\nNaN,Infinity\n", "", "a:float64|b:float64\n1|-Inf\nNaN|+Inf"},
		{"null words", "a,b,c\n1,NA,\n#N/A,x,\nnull,None,\n", "", "a:int64|b:utf8|c:utf8\n1|NA|_\n_|x|_\n_|None|_"},
		{"the ends of int64", "a\n-9223372036854775808\n9223372036854775807\n", "", "a:int64\n-9223372036854775808\n9223372036854775807"},
		{"beyond int64", "a\n1\n9223372036854775808\n", "", "a:utf8\n1\n9223372036854775808"},
		{"beyond float64", "a,b\n0.5,1\n9007199254740993,1e999\n", "", "a:utf8|b:utf8\n0.5|1\n9007199254740993|1e999"},
		{"not numbers", "ip,v,l,x\n192.168.100.200,1.2.10,\"1,2\",0.5\n", "", "ip:utf8|v:utf8|l:utf8|x:float64\n192.168.100.200|1.2.10|1,2|0.5"},
		{"not dates", "n,a,b\n1,2023-02-29,9999-12-31\n", "", "n:int64|a:utf8|b:utf8\n1|2023-02-29|9999-12-31"},
		{"a mark from another column", "a;b\n1,234;0,5\n", "", "a:float64|b:float64\n1.234|0.5"},
		{"an order from another column", "a,b\n01/02/2024,13/02/2024\n", "", "a:timestamp|b:timestamp\n2024-02-01T00:00:00|2024-02-13T00:00:00"},
		{"own output", "_row,_index,s\n0,5,\"\"\n1,6,\n", "", "_row:int64|_index:int64|s:utf8\n0|5|\n1|6|_"},

		{"separator", "a:b\n1:2\n", "separator=:", "a:int64|b:int64\n1|2"},
		{"quote", "a,b\n1,\"x\n2,y\n", "quote=none", "a:int64|b:utf8\n1|\"x\n2|y"},
		{"single quote", "a,b\n1,'x,y'\n", "quote=single", "a:int64|b:utf8\n1|x,y"},
		{"newline", "a\r\"x\n\n\ny\"\r", "newline=cr", "a:utf8\nx\n\n\ny"},
		{"encoding", "a\n\xe4\xe0\n", "encoding=Windows-1251", "a:utf8\nда"},
		{"skip", "1,2\na,b\n3,4\n", "skip=1", "a:int64|b:int64\n3|4"},
		{"header", "1,2\n3,4\n", "header=true", "1:int64|2:int64\n3|4"},
		{"no header", "a,b\nc,d\n", "header=false", "column0:utf8|column1:utf8\na|b\nc|d"},
		{"comment", "a,b\n// x,y\n#1,2\n", "comment=//", "a:utf8|b:int64\n#1|2"},
		{"decimal comma", "a;b\n1,234;1.234\n", "decimal=comma", "a:float64|b:int64\n1.234|1234"},
		{"decimal point", "a;b\n1,234;1.234\n", "decimal=point", "a:int64|b:float64\n1234|1.234"},
		{"date-order", "a\n01/02/2024\n", "date-order=MDY", "a:timestamp\n2024-01-02T00:00:00"},
		{"null", "a,b\n-999,?\n1,x\n", "null=-999,?", "a:int64|b:utf8\n_|_\n1|x"},
		{"types", "id,\"a,b\",c\n007,1,2\n", "types=id:utf8,a,b:bool,*:float64", "id:utf8|a,b:bool|c:float64\n007|true|2"},
		{"flat", "p.x,t\n1,2\n", "", "p.x:int64|t:int64\n1|2"},
		{"nest", "p.x,t,p.y\n1,2,3\n", "nest=true", "p:struct<x: int64 nullable, y: int64 nullable>|t:int64\n{\"x\":1,\"y\":3}|2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := read(t, c.text, strings.Fields(c.options)...)
			if (strings.Contains(c.text, "ERR") || strings.Contains(c.text, "1e999")) && len(r.warnings) > 0 {
				wantFault(t, r.warnings[0], fault.AssumedTypes, "--option null")
				r.warnings = r.warnings[1:]
			}
			wantTable(t, r, c.want)
		})
	}
}

func TestRefusalsNameTheCauseAndTheRemedy(t *testing.T) {
	for _, c := range []struct {
		text, options string
		kind          fault.Kind
		words         []string
	}{
		{"", "", fault.CorruptFile, []string{"empty"}},
		{"\ufeff \r\n", "", fault.CorruptFile, []string{"empty"}},
		{"# nothing\n", "", fault.CorruptFile, []string{"no table"}},
		{"\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x03>", "", fault.CorruptFile, []string{"binary"}},
		{"PK\x03\x04", "", fault.CorruptFile, []string{"spreadsheet"}},
		{"t,v\n01/01/2024,1\n01/02/2024,2\n", "", fault.InvalidRequest, []string{"line 3", "01/02/2024", "date-order=dmy"}},
		{"t;v\n1;1,234\n", "", fault.InvalidRequest, []string{"line 2", "1,234", "decimal=comma"}},
		{"t;v\n1;999\n2;1.000\n", "", fault.InvalidRequest, []string{"line 3", "1.000", "decimal=point"}},
		{"t;v\n0,5;1.234\n", "", fault.InvalidRequest, []string{"line 2", "1.234", "decimal=point"}},
		{"a\nx\n", "types=a:int64", fault.InvalidRequest, []string{"line 2", `"x"`, "--option types"}},
		{"a\n1\n", "types=b:int64", fault.InvalidRequest, []string{`"b"`, "no column"}},
		{"a\n1\n", "separator=ab", fault.InvalidRequest, []string{"separator", "semicolon"}},
		{"a,a.b\n1,2\n", "nest=true", fault.InvalidRequest, []string{`"a"`, "nest"}},
	} {
		t.Run(c.text, func(t *testing.T) {
			wantFault(t, read(t, c.text, strings.Fields(c.options)...).err, c.kind, c.words...)
		})
	}
}

func TestOnlyHeaderlessEpochTimesAreTheClock(t *testing.T) {
	for text, isClock := range map[string]bool{
		"1491495696.92,1\n": true, "1403715273262142976 1\n": true, "12.5,1\n": false, "a,b\n1491495696.92,1\n": false,
	} {
		var want scan.Clock
		if isClock {
			want = scan.Clock{Kind: scan.FieldTime, Field: []string{"column0"}}
		}
		if got := read(t, text).topic.Clock; fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%q has the clock %v, want %v", text, got, want)
		}
	}
}

func TestOwnOutputIsMarked(t *testing.T) {
	for text, marked := range map[string]bool{"_row,_index\n0,5\n": true, "_row,_index\n": true, "_row,_index\n0,x\n": false, "_index,_row\n0,5\n": false} {
		fields := read(t, text).topic.Schema.Fields()
		row, _ := fields[0].Metadata.GetValue("roboto.topic_data.row_number")
		index, _ := fields[1].Metadata.GetValue("roboto.topic_data.timestamp")
		if (row == "true") != marked || (index == "true") != marked {
			t.Errorf("%q has the fields %v", text, fields)
		}
	}
}
