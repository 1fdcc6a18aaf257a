package mcap_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/logtest"
	"github.com/unspool/unspool/plugins/mcap"
	"github.com/unspool/unspool/sdk"
)

func twoTopics() *builder {
	return newBuilder().channel(2, "/b", "test/msg/Sample", "ros2msg", "uint32 n")
}

func TestASensorThatDiedHasItsOwnLastTime(t *testing.T) {
	b := twoTopics()
	for start := u64(0); start < 5000; start += 100 {
		messages := []message{{1, start + 1, 0, cdr(0)}, {1, start + 99, 0, cdr(0)}}
		if start <= 500 {
			messages = append(messages, message{2, start + 5, 0, cdr(0)})
		}
		b.chunk(messages...)
	}
	data := b.close()
	broken := bytes.Replace(data, pack(u16(2), u32(16), u64(505)), pack(u16(7), u32(16), u64(505)), 1)
	plainReads := int64(0)
	for _, c := range []struct {
		data           []byte
		allowed, reads int
		want           scan.Window
		exact          bool
	}{
		{data, 0, 0, scan.Window{Start: 1, End: 599}, false},
		{data, 100, 3, scan.Window{Start: 5, End: 505}, true},
		{data, 2, 2, scan.Window{Start: 5, End: 599}, false},
		{broken, 100, 3, scan.Window{Start: 5, End: 599}, false},
	} {
		src := logtest.NewSource(c.data)
		got := logtest.OpenWith(mcap.New(), src, sdk.Config{SpanReads: c.allowed}).Topic("/b")
		if c.allowed == 0 {
			plainReads = src.Reads.Load()
		}
		if reads := int(src.Reads.Load() - plainReads); *got.LogSpan != c.want || got.ExactSpan != c.exact || reads != c.reads {
			t.Errorf("with %d reads allowed: %v, exact %t, after %d reads", c.allowed, *got.LogSpan, got.ExactSpan, reads)
		}
	}
}

func TestSpansAmongChunksThatOverlap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		b, want := twoTopics(), map[string]scan.Window{}
		for range 1 + random.IntN(8) {
			messages, start := make([]message, 1+random.IntN(4)), 1+random.Int64N(100)
			for i := range messages {
				channel, time := random.IntN(2), start+random.Int64N(60)
				messages[i] = message{u16(1 + channel), u64(time), 0, cdr(0)}
				name := []string{"/a", "/b"}[channel]
				span, known := want[name]
				if !known {
					span.Start = time
				}
				want[name] = scan.Window{Start: min(span.Start, time), End: max(span.End, time)}
			}
			b.chunk(messages...)
		}
		for _, data := range [][]byte{b.close(), b.data} {
			for _, allowed := range []int{2, 100} {
				log := logtest.OpenWith(mcap.New(), logtest.NewSource(data), sdk.Config{SpanReads: allowed})
				for name, span := range want {
					got := log.Topic(name)
					if got.ExactSpan && *got.LogSpan != span || !got.ExactSpan && allowed > 2 || !got.LogSpan.Contains(span.Start) || !got.LogSpan.Contains(span.End) {
						t.Fatalf("%s has %v, and is listed with %v, exact %t, given %d reads", name, span, *got.LogSpan, got.ExactSpan, allowed)
					}
				}
			}
		}
	}
}
