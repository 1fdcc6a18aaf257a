package parquet

import (
	"bytes"
	"encoding/binary"
	"math"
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
			frame := compressBody(body, content{doubles: doubles})
			if got, err := decoder.DecodeAll(frame, nil); err != nil || !bytes.Equal(got, body) {
				t.Errorf("%d of %s changed: %v", n, name, err)
			}
			if usual := len(compressor().EncodeAll(body, nil)); len(frame) > usual+usual/25 {
				t.Errorf("%d of %s take %d bytes, not %d", n, name, len(frame), usual)
			}
		}
	}
}

// cloud returns points of four floats, a time that 32 share, a ring and padding.
func cloud(random *rand.Rand, points, stride int) []byte {
	var data []byte
	for i := range points {
		for range 4 {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(10*random.NormFloat64())))
		}
		data = binary.LittleEndian.AppendUint32(data, uint32(i/32*97_000))
		data = append(append(data, byte(i%32)), make([]byte, stride-21)...)
	}
	return data
}

func TestOnlyRecordsGoWithoutASearch(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for name, c := range map[string]struct {
		body   []byte
		stride int
	}{
		"points":        {cloud(random, 20000, 32), 32},
		"wide points":   {cloud(random, 20000, 48), 48},
		"packed points": {cloud(random, 20000, 26), 26},
		"a row again":   {bytes.Repeat(cloud(random, 100, 32), 200), 0},
		"text":          {bytes.Repeat([]byte("the quick brown fox "), 20000), 0},
	} {
		if r, ok := findRecords(c.body, nil); ok != (c.stride > 0) || ok && r.stride != c.stride {
			t.Errorf("%s are taken for %+v: %v", name, r, ok)
		}
		size, usual := len(compressBody(c.body, content{oneBlob: true})), len(compressor().EncodeAll(c.body, nil))
		if size > usual+usual/16 {
			t.Errorf("%s take %d bytes, not %d", name, size, usual)
		}
	}
}

func TestAnyBytesSurviveAsRecords(t *testing.T) {
	decoder, err := zstd.NewReader(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer decoder.Close()
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 5))
		r := records{stride: minStride + random.IntN(maxStride-minStride+1), huffman: seed%2 == 0}
		size, longestLiterals, longestMatch := r.stride+random.IntN(1<<(8+seed%12)), 1<<random.IntN(19), 1<<random.IntN(19)
		body := make([]byte, r.stride)
		for len(body) < size {
			for range 1 + random.IntN(1+random.IntN(longestLiterals)) {
				body = append(body, byte(random.IntN(1+int(seed)*2)))
			}
			for range minMatch + random.IntN(1+random.IntN(longestMatch)) {
				body = append(body, body[len(body)-r.stride])
			}
		}
		if got, err := decoder.DecodeAll(r.appendFrame(nil, body), nil); err != nil || !bytes.Equal(got, body) {
			t.Errorf("seed %d: %d bytes as %+v changed: %v", seed, len(body), r, err)
		}
	}
}

func BenchmarkPointCloud(b *testing.B) {
	body := cloud(rand.New(rand.NewPCG(1, 2)), 32768, 32)
	for name, c := range map[string]content{"search": {}, "records": {oneBlob: true}} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				frame := compressBody(body, c)
				b.ReportMetric(float64(len(frame))/float64(len(body)), "size")
				recycle(frame)
			}
		})
	}
}
