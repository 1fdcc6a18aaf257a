package layout_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/plugins/internal/logtest"
	"github.com/unspool/unspool/plugins/ulog"
)

func ulogMessage(kind byte, body ...[]byte) []byte {
	joined := slices.Concat(body...)
	return slices.Concat(le.AppendUint16(nil, uint16(len(joined))), []byte{kind}, joined)
}

// BenchmarkRead lists and reads 20 MB of the same samples, in a layout and in a ULog.
func BenchmarkRead(b *testing.B) {
	for _, values := range []int{2, 8, 16, 64} {
		sample := make([]byte, 4*values)
		n := 20_000_000 / (len(sample) + 12)
		b.Run(fmt.Sprintf("floats=%d/layout", values), func(b *testing.B) {
			decoder := decoderOf(b, strings.Replace(plain, "count", "sample", 1)+fmt.Sprintf("defines: {VALUES: %d}", values))
			logtest.Benchmark(b, decoder, file("TEST", n, func(i int) []byte { return append(head(1, len(sample), i), sample...) }), "/a")
		})
		b.Run(fmt.Sprintf("floats=%d/ulog", values), func(b *testing.B) {
			start := slices.Concat([]byte("ULog\x01\x12\x35\x01\x00\x00\x00\x00\x00\x00\x00\x00"),
				ulogMessage('F', fmt.Appendf(nil, "a:uint64_t timestamp;float first;float[%d] rest;", values-1)),
				ulogMessage('A', []byte("\x00\x00\x00a")))
			logtest.Benchmark(b, ulog.New(), file(string(start), n, func(i int) []byte {
				return ulogMessage('D', le.AppendUint64([]byte{0, 0}, uint64(i+1)), sample)
			}), "a")
		})
	}
}
