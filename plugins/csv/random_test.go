package csv

import (
	"bytes"
	stdcsv "encoding/csv"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

func randomFloat(rng *rand.Rand) string {
	v := rng.NormFloat64() * math.Pow10(rng.IntN(8)-4)
	switch rng.IntN(6) {
	case 3:
		return strconv.FormatFloat(v*math.Pow10(rng.IntN(12)), 'f', rng.IntN(14), 64)
	case 0:
		return strconv.FormatFloat(v, 'f', 1+rng.IntN(24), 64)
	case 1:
		return fmt.Sprintf("%de%d", rng.Uint64()>>rng.IntN(64), rng.IntN(160)-80)
	case 2:
		// Next to the point halfway between two floats, or on it.
		v = math.Ldexp(1+rng.Float64(), rng.IntN(120)-40)
		half := new(big.Float).SetPrec(60).Add(big.NewFloat(v), big.NewFloat(math.Nextafter(v, math.Inf(1))))
		return half.SetMantExp(half, -1).Text('e', 16+rng.IntN(3))
	}
	return strconv.FormatFloat(v, 'g', -1, 64)
}

func TestFloatsAgreeWithStrconv(t *testing.T) {
	rng, taken := rand.New(rand.NewPCG(1, 2)), 0
	const count = 300_000
	for range count {
		text := randomFloat(rng)
		got, end, ok := powersOfTen().scanFloat([]byte(text+"\n"+strings.Repeat("7", slack)), 0, '.')
		if !ok {
			continue
		}
		taken++
		if want, _ := strconv.ParseFloat(text, 64); math.Float64bits(got) != math.Float64bits(want) || end != len(text) {
			t.Fatalf("%s is %v up to byte %d, want %v", text, got, end, want)
		}
	}
	if taken < count/2 {
		t.Errorf("the fast path takes only %d of %d", taken, count)
	}
}

func TestTablesAgreeWithEncodingCSV(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"x", "é", ",", ";", "\t", "\"", "\n", " ", "#", "12"}
	for range 150 {
		var file bytes.Buffer
		w := stdcsv.NewWriter(&file)
		w.Comma = rune(",;\t|"[rng.IntN(4)])
		records := [][]string{{"n", "x", "s", "when", "m"}}
		for range 1 + rng.IntN(60) {
			s := []byte("<")
			for range rng.IntN(8) {
				s = append(s, pieces[rng.IntN(len(pieces))]...)
			}
			when := time.Unix(0, int64(rng.Uint64())).In(time.FixedZone("", 900*(rng.IntN(96)-48)))
			records = append(records, []string{
				strconv.FormatInt(int64(rng.Uint64())>>rng.IntN(64), 10), randomFloat(rng), string(s) + ">", when.Format(time.RFC3339Nano), "0.5",
			})
		}
		if err := w.WriteAll(records); err != nil {
			t.Fatal(err)
		}
		reader := stdcsv.NewReader(strings.NewReader(file.String()))
		reader.Comma = w.Comma
		records, err := reader.ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		want := []byte("n:int64|x:float64|s:utf8|when:timestamp|m:float64")
		for _, cells := range records[1:] {
			x, _ := strconv.ParseFloat(cells[1], 64)
			when, _ := time.Parse(time.RFC3339Nano, cells[3])
			want = fmt.Appendf(want, "\n%s|%s|%s|%s|0.5", cells[0], strconv.FormatFloat(x, 'g', -1, 64), cells[2], when.UTC().Format("2006-01-02T15:04:05.999999999"))
		}
		wantTable(t, read(t, file.String()), string(want))
	}
}

func FuzzRead(f *testing.F) {
	for i, seed := range []string{
		"t,x,s\n1.5,2,\"a\n\"\"b\"\n2.5,-3,c\"d\n", "title\n\nt;x\r\n1.234,5;true\r\n2,5e3;\r\n", "# t x\n 1 2\n3 \"4 5\" 6\n",
		"a.b,a.c\r01/13/24 1:02 PM,nan\r2024-01-02T03:04:05.6+01:00,NA", "_row,_index,s\n0,1,\"\"\n", inUTF16("\ufeffa\tb\n1\té\n", false),
	} {
		f.Add(seed, uint8(i))
		f.Add(seed, uint8(0))
	}
	choices := []string{"", "nest=true", "sample=8", "quote=none", "header=false", "separator=space", "decimal=comma", "skip=1", "header=true", "types=*:float64"}
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		options := strings.Fields(choices[int(choice)%len(choices)])
		r := read(t, text, options...)
		if r.err != nil {
			kind := fault.From(r.err, "").Kind
			if !slices.Contains([]fault.Kind{fault.CorruptFile, fault.InvalidRequest, fault.LimitExceeded}, kind) || strings.Contains(r.err.Error(), "runtime error") {
				t.Fatalf("%s: %v", kind, r.err)
			}
			return
		}
		if !utf8.ValidString(r.table()) {
			t.Fatalf("invalid UTF-8 in %q", r.table())
		}
		damaged := slices.ContainsFunc(r.warnings, func(w *fault.Error) bool { return w.Kind == fault.CorruptFile })
		if r.topic.Rows != nil && !damaged && *r.topic.Rows != uint64(len(r.rows)) {
			t.Fatalf("the topic has %d rows, and the read %s", *r.topic.Rows, r)
		}
		first := fieldpath.Path{r.topic.Schema.Field(0).Name}
		req := sdk.Request{Fields: fieldpath.Select(first), Clock: scan.Clock{Kind: scan.FieldTime, Field: first}}
		if narrow := readWith(text, configOf(options...), req); narrow.err != nil || !slices.Equal(narrow.numbers, r.numbers) {
			t.Fatalf("one column: %s\nall: %s", narrow, r)
		}
	})
}

type discard struct{ result }

func (*discard) Write(batch scan.Batch) error {
	batch.Release()
	return nil
}

func BenchmarkRead(b *testing.B) {
	rng := rand.New(rand.NewPCG(5, 6))
	text := []byte("timestamp,frame,a,b,c,d,e,f,g,h,i,j\n")
	for i := range int64(100_000) {
		text = fmt.Appendf(text, `%d,"imu_link"`, 1_700_000_000_000_000_000+5_000_000*i)
		for range 10 {
			text = strconv.AppendFloat(append(text, ','), rng.NormFloat64(), 'g', -1, 64)
		}
		text = append(text, '\n')
	}
	for name, fields := range map[string]fieldpath.Selection{"all": {}, "one": fieldpath.Select(fieldpath.Path{"a"})} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				file, err := New().Open(b.Context(), sdk.BytesSource("imu.csv", text), sdk.Config{})
				if err != nil {
					b.Fatal(err)
				}
				if err := file.Read(b.Context(), &sdk.Request{Fields: fields}, &discard{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
