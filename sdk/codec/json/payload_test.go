package json_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec/json"
)

type misfit struct{}

func TestValues(t *testing.T) {
	bits := math.Float64bits
	for schema, cases := range map[string]map[string]any{
		`{"type":"integer"}`: {
			"9223372036854775807": int64(math.MaxInt64), "-9223372036854775808": int64(math.MinInt64),
			"1.0": int64(1), "1e3": int64(1000), "12300e-2": int64(123), "-0.0e99999999999999999999": int64(0),
			"9.007199254740993e15": int64(1<<53 + 1), "\ufeff 7\n\x00": int64(7), "null": nil,
			"9223372036854775808 }": misfit{}, "9223372036854775808.5": misfit{},
			"1.5": misfit{}, "1.00000000000000000000001": misfit{}, "NaN": misfit{}, `"1"`: misfit{},
			"01": misfit{}, "1.": misfit{}, "+1": misfit{}, "-": misfit{}, "1e": misfit{}, "1 2": misfit{}, "": misfit{},
		},
		`{"type":"number"}`: {
			"NaN": bits(math.NaN()), "Infinity": bits(math.Inf(1)), "-Infinity": bits(math.Inf(-1)), "-0": uint64(1 << 63),
			"0.1": bits(0.1), "5e-324": uint64(1), "1.7976931348623157e308": bits(math.MaxFloat64),
			"1.8e308": misfit{}, "nan": misfit{}, "true": misfit{},
		},
		`{"type":"string"}`: {
			`"\ud83d\ude00\u00e9\b\f\r\t"`: "😀é\b\f\r\t", `"\ud83d\u0041"`: "\ufffdA",
			`"\x"`: misfit{}, `"\u12"`: misfit{}, "\"a\nb\"": misfit{}, `"a`: misfit{}, `1`: misfit{},
		},
		`{"contentEncoding":"base64"}`: {
			`"+/8="`: "\xfb\xff", `"-_8"`: "\xfb\xff", `"+\/\n8=\n"`: "\xfb\xff", `""`: "", `"AAAAA"`: misfit{}, `"A=AA"`: misfit{},
		},
		`{"type":"array"}`: {
			`["a", {"b": NaN} ,null]`: []any{`"a"`, `{"b": NaN}`, nil}, `[1,]`: misfit{}, `[{"a" 1}]`: misfit{}, `[[1}]`: misfit{},
		},
	} {
		typ := parse(t, schema)
		for payload, want := range cases {
			rows, errs := decodeAll(t, typ.Compile(fieldpath.Selection{}), bytesOf(payload))
			var got any = misfit{}
			if errs[0] == nil {
				got = valueAt(rows.Field(0), 0)
			}
			if _, hasKind := errors.AsType[*fault.Error](errs[0]); hasKind || !reflect.DeepEqual(got, want) {
				t.Errorf("%q as %s: got %v, %v; want %v", payload, schema, got, errs[0], want)
			}
			if _, unselected := decodeAll(t, typ.Compile(fieldpath.Select()), bytesOf(payload)); fmt.Sprint(unselected) != fmt.Sprint(errs) {
				t.Errorf("%q as %s: got %v when selected and %v when not", payload, schema, errs, unselected)
			}
		}
	}
}

func TestIntegerBeyondInt64IsNoDamage(t *testing.T) {
	typ := parse(t, inObject(`{"type":"integer"}`))
	for _, value := range []string{"9223372036854775808", "18446744073709551615.0", "-9223372036854775809", "18446744073709551617", "1e30"} {
		for _, selected := range []fieldpath.Selection{{}, fieldpath.Select()} {
			_, errs := decodeAll(t, typ.Compile(selected), bytesOf(`{"v":`+value+`}`))
			if !errors.Is(errs[0], fault.InvalidRequest) || !strings.Contains(errs[0].Error(), "--option infer=true") {
				t.Errorf("%s: got %v", value, errs[0])
			}
		}
	}
}

func TestAnIntegerThatANumberRoundsIsPointedOut(t *testing.T) {
	program := parse(t, inObject(`{"type":"array","items":{"type":"number"}}`)).Compile(fieldpath.Selection{})
	for value, isRounded := range map[string]bool{
		"9007199254740993": true, "-1700000000123456789": true, "123456789012345678901234567890123456789": true,
		"9007199254740994": false, "1700000000123456768": false, "1700000000123456800": false, "9007199254740993.0": false,
	} {
		table := column.NewTable(program.Schema())
		_, err := program.Decode(table, bytesOf(`{"v":[1,`+value+`]}`, `{}`))
		got := table.Warning()
		if err != nil || errors.Is(got, fault.AssumedTypes) != isRounded || isRounded && !strings.Contains(got.Error(), "makes v a float64") {
			t.Errorf("%s: got %v and %v", value, got, err)
		}
	}
}

func TestKeysThatTheSchemaLacks(t *testing.T) {
	typ := parse(t, `{"properties":{"n":{"type":"integer"},"any":{},
		"pose":{"properties":{"points":{"items":{"properties":{"x":{"type":"number"}}}}}}}}`)
	for payload, key := range map[string]string{
		`{"n":1,"leak":false,"later":1}`:        "leak",
		`{"a\u0062":"\n"}`:                      "ab",
		`{"pose":{"frame":{}}}`:                 "pose.frame",
		`{"pose":{"points":[{"x":1},{"y":2}]}}`: "pose.points.y",
		`{"leak":null}`:                         "",
		`{"any":{"kept":"as text"}}`:            "",
		`{"garbage":1,`:                         "",
	} {
		for _, selected := range []fieldpath.Selection{{}, fieldpath.Select(fieldpath.Path{"pose", "points", "x"}), fieldpath.Select()} {
			program := typ.Compile(selected)
			table := column.NewTable(program.Schema())
			_, _ = program.Decode(table, bytesOf(`{}`, payload, `{}`))
			got := table.Warning()
			if key == "" && got != nil || key != "" && (!errors.Is(got, fault.UnreadFields) || !strings.Contains(got.Error(), "such as "+key+",")) {
				t.Errorf("%s: got %v, want the key %q", payload, got, key)
			}
			if table.Finish().Release(); table.Warning() != nil {
				t.Errorf("%s: the next batch has the warning too", payload)
			}
		}
	}
}

func TestUnselectedBase64TakesOnlyItsDigits(t *testing.T) {
	program := parse(t, `{"contentEncoding":"base64"}`).Compile(fieldpath.Select())
	for c := range 256 {
		payload := []byte{'"', 'A', byte(c), 'A', 'A', '"'}
		_, want := readBase64(payload)
		if _, errs := decodeAll(t, program, [][]byte{payload}); (errs[0] == nil) != want {
			t.Errorf("%q: got %v", payload, errs[0])
		}
	}
}

func TestHalfASurrogatePairCountsAsRepaired(t *testing.T) {
	program := parse(t, `{"type":"string"}`).Compile(fieldpath.Selection{})
	table := column.NewTable(program.Schema())
	if _, err := program.Decode(table, bytesOf(`"\ud83d"`, `"\ufffd"`, "\"\xff\"")); err != nil || table.Repaired() != 2 {
		t.Errorf("got %d repairs and %v, want 2", table.Repaired(), err)
	}
}

func TestPayloadLimits(t *testing.T) {
	var wide []string
	for i := range 2000 {
		wide = append(wide, fmt.Sprintf(`"%d":{"type":"boolean"}`, i))
	}
	typ, err := json.Parse([]byte(inObject(`{"items":{"properties":{`+strings.Join(wide, ",")+`}}}`)), scan.Limits{Nesting: 4, Expansion: 10})
	if err != nil {
		t.Fatal(err)
	}
	for payload, flag := range map[string]string{
		`{"v":[{"other":[]}]}`:                          "",
		`{"v":[{"other":[[]]}]}`:                        "--max-nesting",
		`{"other":` + strings.Repeat("[", 1e6):          "--max-nesting",
		`{"v":[` + strings.Repeat("{},", 1e5) + `{}]}`:  "--max-expansion",
		`{` + strings.Repeat(`"v":[],`, 1e5) + `"w":1}`: "--max-expansion",
	} {
		_, errs := decodeAll(t, typ.Compile(fieldpath.Selection{}), bytesOf(payload))
		if errors.Is(errs[0], fault.LimitExceeded) != (flag != "") || !strings.Contains(fmt.Sprint(errs[0]), flag) {
			t.Errorf("%.30s: got %v, want %q", payload, errs[0], flag)
		}
	}
}

const (
	imuSchema = `{"$defs":{"v":{"properties":{"x":{"type":"number"},"y":{"type":"number"},"z":{"type":"number"}}}},"properties":{
		"timestamp":{"properties":{"sec":{"type":"integer"},"nsec":{"type":"integer"}}},"frame_id":{"type":"string"},
		"gyro":{"$ref":"#/$defs/v"},"accel":{"$ref":"#/$defs/v"},"data":{"contentEncoding":"base64"},"tags":{}}}`
	imuMessage = `{"timestamp":{"sec":1747930377,"nsec":120000000},"frame_id":"imu_link",` +
		`"gyro":{"x":0.0012345678901234567,"y":-0.021,"z":0.5},"accel":{"x":0.12,"y":-0.034,"z":9.806650161743164}}`
)

func TestAllocatesNothingPerMessage(t *testing.T) {
	program := parse(t, imuSchema).Compile(fieldpath.Selection{})
	table := column.NewTable(program.Schema())
	var payloads [][]byte
	for range 500 {
		payloads = append(payloads, bytesOf(imuMessage, `{"tags":[{"a\n":1}],"other":[{}],"data":"+\/8=","frame_id":"\u00e9"}`)...)
	}
	allocations := testing.AllocsPerRun(5, func() {
		table.Root().Truncate(0)
		if _, err := program.Decode(table, payloads); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 5 {
		t.Errorf("%v allocations for %d messages", allocations, len(payloads))
	}
}

func BenchmarkDecode(b *testing.B) {
	image := `{"frame_id":"camera","data":"` + base64.StdEncoding.EncodeToString(make([]byte, 50_000)) + `"}`
	for name, message := range map[string]string{"imu": imuMessage, "image": image} {
		for part, selected := range map[string]fieldpath.Selection{"all": {}, "one": fieldpath.Select(fieldpath.Path{"frame_id"})} {
			b.Run(name+"/"+part, func(b *testing.B) {
				program := parse(b, imuSchema).Compile(selected)
				table := column.NewTable(program.Schema())
				payloads := make([][]byte, 64)
				for i := range payloads {
					payloads[i] = []byte(message)
				}
				b.SetBytes(int64(len(payloads) * len(message)))
				for b.Loop() {
					table.Root().Truncate(0)
					if _, err := program.Decode(table, payloads); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
