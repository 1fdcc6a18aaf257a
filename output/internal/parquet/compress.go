package parquet

import (
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/zstd"
)

var (
	compressor = newCompressor(false)
	// matcher only finds repeats, and is quick to pass over bytes that have none.
	matcher = newCompressor(true)
)

func newCompressor(matchOnly bool) func() *zstd.Encoder {
	return sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), // fails only for bad options
			zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true), zstd.WithNoEntropyCompression(matchOnly))
		return encoder
	})
}

// A content is what is known of the values at the end of a page's body.
type content struct {
	doubles []byte
	oneBlob bool
}

// compressBody returns a page's body as a zstd frame.
func compressBody(body []byte, c content) []byte {
	dst := newBuffer(compressor().MaxEncodedSize(len(body)))
	levels := len(body) - len(c.doubles)
	if levels < min(len(c.doubles)/64, blockBytes) && isWidenedNoise(arrow.GetData[uint64](c.doubles)) {
		return appendWidened(dst, body, levels)
	}
	if looksCompressed(body) {
		return matcher().EncodeAll(body, dst)
	}
	if c.oneBlob {
		if records, ok := findRecords(body, dst); ok {
			return records.appendFrame(dst, body)
		}
	}
	return compressor().EncodeAll(body, dst)
}

// looksCompressed reports whether samples from all over b use the byte values almost evenly.
func looksCompressed(b []byte) bool {
	const samples, sampleBytes, total, minBits = 64, 64, 64 * 64, 7.8
	if len(b) < 4*total {
		return false
	}
	var counts [256]int
	for i := range samples {
		for _, c := range b[i*(len(b)/samples):][:sampleBytes] {
			counts[c]++
		}
	}
	entropy := 0.0
	for _, n := range counts {
		if p := float64(n) / total; n > 0 {
			entropy -= p * math.Log2(p)
		}
	}
	return entropy > minBits
}
