package textual

import (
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
