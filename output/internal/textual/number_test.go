package textual

import (
	"encoding/base64"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestNumbersAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		v := math.Float64frombits(random.Uint64())
		if got, _ := strconv.ParseFloat(string(appendFloat(nil, v, 64)), 64); got != v && !math.IsNaN(v) {
			t.Fatalf("%v reads back as %v", v, got)
		}
		value := make([]byte, 4<<random.IntN(4))
		for i := range value {
			value[i] = []byte{0, 0x80, 0xff, byte(random.Uint32())}[random.IntN(4)]
		}
		want := new(big.Int).SetBytes(value)
		if value[0] >= 0x80 {
			want.Sub(want, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
		}
		slices.Reverse(value)
		if got, want := string(appendWideInt(nil, value)), want.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for half, want := range map[uint16]float64{0x0001: 0x1p-24, 0x7bff: 65504, 0xfc00: math.Inf(-1)} {
		if got := halfToFloat(half); got != want {
			t.Errorf("%#x: got %v, want %v", half, got, want)
		}
	}
}

func TestShortcutsAgreeWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var got, want []byte
	compare := func() {
		if !slices.Equal(got, want) {
			t.Fatalf("got %s, want %s", got, want)
		}
		got, want = got[:0], want[:0]
	}
	float := func(v float64) {
		for _, v := range []float64{v, -v, math.Nextafter(v, 0), math.Nextafter(v, math.Inf(1)), float64(float32(v))} {
			got, want = appendFloat(got, v, 64), appendAnyFloat(want, v, 64)
			v = float64(float32(v))
			got, want = appendFloat(got, v, 32), appendAnyFloat(want, v, 32)
			compare()
		}
	}
	for _, v := range []float64{0, math.NaN(), math.Inf(1), math.MaxFloat64, math.SmallestNonzeroFloat64} {
		float(v)
	}
	for exponent := -70; exponent < 70; exponent++ {
		float(math.Ldexp(1, exponent))
		float(math.Pow10(exponent))
	}
	for range 100_000 {
		// Few bits make ties, and few digits make zeros to leave out.
		n := random.Uint64() >> random.IntN(64)
		mantissa, _ := math.Frexp(float64(n))
		float(math.Ldexp(mantissa, random.IntN(80)-20))
		float(float64(n) / math.Pow10(random.IntN(22)))
		got, want = appendUint(got, n), strconv.AppendUint(want, n, 10)
		got, want = appendInt(got, -int64(n)), strconv.AppendInt(want, -int64(n), 10)
		compare()
	}
	var blob []byte
	for range 200 {
		got, want = appendBase64(got, blob), base64.StdEncoding.AppendEncode(want, blob)
		compare()
		blob = append(blob, byte(random.Uint32()))
	}
}
