package parquet

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/zstd"
)

func TestShortcutsLoseNeitherBytesNorMuchRoom(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	decoder, err := zstd.NewReader(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer decoder.Close()
	for name, value := range map[string]func(int) float64{
		"noise":     func(int) float64 { return float64(float32(random.NormFloat64())) },
		"gravity":   func(int) float64 { return float64(float32(9.81 + random.NormFloat64()/50)) },
		"quantised": func(int) float64 { return float64(float32(random.IntN(2000)-1000) * 0.013) },
		"constant":  func(int) float64 { return 1 },
		"doubles":   func(int) float64 { return random.NormFloat64() },
	} {
		for _, n := range []int{1, 1024, 1026, 16384, 16386, 17000, 40000} {
			values := make([]float64, n)
			for i := range values {
				values[i] = value(i)
			}
			doubles := arrow.GetBytes(values)
			body := slices.Concat([]byte("levels."), doubles)
			frame := compressBody(body, doubles)
			if got, err := decoder.DecodeAll(frame, nil); err != nil || !bytes.Equal(got, body) {
				t.Errorf("%d of %s changed: %v", n, name, err)
			}
			if usual := len(compressor().EncodeAll(body, nil)); len(frame) > usual+usual/25 {
				t.Errorf("%d of %s take %d bytes, not %d", n, name, len(frame), usual)
			}
		}
	}
}
