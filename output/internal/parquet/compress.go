package parquet

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/zstd"
)

var (
	compressor = newCompressor(false)
	// matcher only finds repeats, and is quick to pass over bytes that have none.
	matcher = newCompressor(true)

	huffmanCoders = sync.Pool{New: func() any { return &huff0.Scratch{Reuse: huff0.ReusePolicyNone} }}
)

func newCompressor(matchOnly bool) func() *zstd.Encoder {
	return sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), // fails only for bad options
			zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true), zstd.WithNoEntropyCompression(matchOnly))
		return encoder
	})
}

// compressBody returns a page's body as a zstd frame. The body ends in doubles, if there are any.
func compressBody(body, doubles []byte) []byte {
	dst := newBuffer(compressor().MaxEncodedSize(len(body)))
	if levels := len(body) - len(doubles); levels < len(doubles)/64 && isWidenedNoise(arrow.GetData[uint64](doubles)) {
		if frame, ok := appendWidenedFrame(dst, body, levels); ok {
			return frame
		}
	}
	if looksCompressed(body) {
		return matcher().EncodeAll(body, dst)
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

// isWidenedNoise reports whether doubles all start with three zero bytes, as a sensor's
// float32 values do once widened, and have little else that a search for repeats would find.
func isWidenedNoise(doubles []uint64) bool {
	const minValues, tableBits = 1024, 13
	if len(doubles) < minValues {
		return false
	}
	var seen [1 << tableBits]uint32
	var last uint64
	allowance := len(doubles) / 16
	for _, v := range doubles {
		key := uint32(v >> 29)
		slot := &seen[key*0x9e3779b1>>(32-tableBits)]
		if *slot == key || v>>48 == last>>48 {
			allowance--
		}
		if v<<40 != 0 || allowance < 0 {
			return false
		}
		*slot, last = key, v
	}
	return true
}

// appendWidenedFrame compresses levels and widened floats without a search (RFC 8878). Each
// value is the same sequence, five literals and then three bytes from eight back, which takes no bits.
func appendWidenedFrame(dst, body []byte, levels int) (frame []byte, ok bool) {
	const (
		zeros, literals, stride = 3, 5, 8
		maxBlock                = 128 << 10
		raw, compressed         = 0, 2 << 1 // block types
		lastBlock               = 1
		repeatedCodes           = 0b01_01_01_00 // one code each for all literal lengths, offsets and match lengths
	)
	if levels+zeros > maxBlock {
		return nil, false
	}
	block := func(kind int, parts ...[]byte) {
		start := len(dst)
		dst = append(dst, 0, 0, 0)
		for _, part := range parts {
			dst = append(dst, part...)
		}
		header := (len(dst)-start-3)<<3 | kind
		dst[start], dst[start+1], dst[start+2] = byte(header), byte(header>>8), byte(header>>16)
	}
	// One segment, with a size of four bytes and a checksum.
	dst = binary.LittleEndian.AppendUint32(append(dst, 0x28, 0xb5, 0x2f, 0xfd, 0b1010_0100), uint32(len(body)))
	block(raw, body[:levels+zeros])
	rest := body[levels+zeros:]
	// The first sequence picks the third of the initial offsets, which is 8. The others repeat it.
	block(compressed, []byte{literals << 3}, rest[:literals], []byte{1, repeatedCodes, literals, 1, 0, 0b11})
	rest = rest[stride:]

	coder := huffmanCoders.Get().(*huff0.Scratch)
	defer huffmanCoders.Put(coder)
	scratch := newBuffer(maxBlock)[:maxBlock]
	defer recycle(scratch)
	for len(rest) >= 1024*stride {
		n := min(len(rest), maxBlock) / stride
		for i := range n {
			binary.LittleEndian.PutUint64(scratch[i*literals:], binary.LittleEndian.Uint64(rest[i*stride:]))
		}
		coded, _, err := huff0.Compress4X(scratch[:n*literals], coder)
		if err != nil {
			return nil, false
		}
		const huffmanInFourStreams = 0b11_10
		header := binary.LittleEndian.AppendUint64(nil, huffmanInFourStreams|uint64(n*literals)<<4|uint64(len(coded))<<22)
		block(compressed, header[:5], coded, []byte{byte(n>>8) | 0x80, byte(n), repeatedCodes, literals, 0, 0, 1})
		rest = rest[n*stride:]
	}
	if len(rest) > len(body)/32 { // too much to leave as it is
		return nil, false
	}
	block(raw|lastBlock, rest)
	return binary.LittleEndian.AppendUint32(dst, uint32(xxhash.Sum64(body))), true
}
