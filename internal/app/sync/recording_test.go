package sync

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/mcap"
	"github.com/unspool/unspool/sdk"
)

// A counting decoder adds up the bytes that it reads.
type counting struct {
	sdk.Decoder
	bytes *atomic.Int64
}

func (c counting) Open(ctx context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	return c.Decoder.Open(ctx, countedSource{src, c.bytes}, config)
}

type countedSource struct {
	sdk.Source
	bytes *atomic.Int64
}

func (s countedSource) ReadAt(p []byte, offset int64) (int, error) {
	s.bytes.Add(int64(len(p)))
	return s.Source.ReadAt(p, offset)
}

func pack(values ...any) (packed []byte) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			packed = append(binary.LittleEndian.AppendUint32(packed, uint32(len(text))), text...)
		} else {
			packed = get(binary.Append(packed, binary.LittleEndian, value))
		}
	}
	return packed
}

func record(op byte, values ...any) []byte {
	body := pack(values...)
	return pack(op, uint64(len(body)), body)
}

const splitTicks, chunkTicks = 2000, 100

var bagTopics = []string{"/a", "/b", "/odom", "/sparse"}

// topicAt returns the topic of a bag's message. Its time and its field n are both the tick.
func topicAt(tick int) int {
	if tick == 7 || tick == 2*splitTicks-9 {
		return 3
	}
	return tick % 3
}

// writeSplit writes an MCAP file with an index.
func writeSplit(path string, firstTick int) {
	const magic = "\x89MCAP0\r\n"
	definitions := record(0x03, uint16(1), "test/msg/N", "ros2msg", "int64 n\nstring pad")
	for i, topic := range bagTopics {
		definitions = append(definitions, record(0x04, uint16(i), uint16(1), topic, "cdr", uint32(0))...)
	}
	data, summary, counts := pack([]byte(magic), record(0x01, "", ""), definitions), definitions, make([]uint64, len(bagTopics))
	for first := firstTick; first < firstTick+splitTicks; first += chunkTicks {
		var messages, offsets []byte
		entries := make([][]byte, len(bagTopics))
		for tick := first; tick < first+chunkTicks; tick++ {
			topic := topicAt(tick)
			entries[topic], counts[topic] = append(entries[topic], pack(uint64(tick), uint64(len(messages)))...), counts[topic]+1
			payload := pack([]byte{0, 1, 0, 0}, int64(tick), strings.Repeat("x", 400)+"\x00")
			messages = append(messages, record(0x05, uint16(topic), uint32(0), uint64(tick), uint64(tick), payload)...)
		}
		span, size, start := pack(uint64(first), uint64(first+chunkTicks-1)), uint64(len(messages)), len(data)
		data = append(data, record(0x06, span, size, uint32(0), "", size, messages)...)
		end := len(data)
		for topic, list := range entries {
			if list != nil {
				offsets = append(offsets, pack(uint16(topic), uint64(len(data)))...)
				data = append(data, record(0x07, uint16(topic), string(list))...)
			}
		}
		summary = append(summary, record(0x08, span, uint64(start), uint64(end-start), string(offsets), uint64(len(data)-end), "", size, size)...)
	}
	var perTopic []byte
	for topic, count := range counts {
		perTopic = append(perTopic, pack(uint16(topic), count)...)
	}
	summary = append(summary, record(0x0b, uint64(splitTicks), uint16(1), uint32(len(bagTopics)), uint64(0), uint32(splitTicks/chunkTicks),
		uint64(firstTick), uint64(firstTick+splitTicks-1), string(perTopic))...)
	data = append(data, record(0x0f, uint32(0))...)
	must(os.WriteFile(path, pack(data, summary, record(0x02, uint64(len(data)), uint64(0), uint32(0)), []byte(magic)), 0o666))
}

// syncBag converts a new bag, and returns the output folder and the bytes that were read.
func syncBag(t *testing.T, splits int, memory int64, q catalog.Query) (string, int64) {
	t.Helper()
	bag := filepath.Join(t.TempDir(), "bag")
	must(os.Mkdir(bag, 0o777))
	for i := range splits {
		writeSplit(filepath.Join(bag, fmt.Sprintf("bag_%d.mcap", i)), i*splitTicks)
	}
	report := func(err *fault.Error) { t.Error(err) }
	config := Config{
		Sources: []string{bag}, Dir: t.TempDir(), Query: q, Memory: memory,
		Catalog: catalog.Config{OnWarning: func(*fault.Error) {}}, OnFailure: report, OnProgress: func(int, int) {},
	}
	decoder := counting{mcap.New(), new(atomic.Int64)}
	wantSummary(t, config, Summary{Converted: splits}, decoder)
	return config.Dir, decoder.bytes.Load()
}

// joinedTicks returns each row's own tick and that of its column o, or -1.
func joinedTicks(t *testing.T, path string) (rows [][2]int64) {
	t.Helper()
	table := get(pqarrow.ReadTable(t.Context(), bytes.NewReader(get(os.ReadFile(path))), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator))
	defer table.Release()
	batches := array.NewTableReader(table, 0)
	defer batches.Release()
	for batches.Next() {
		batch := batches.RecordBatch()
		own, other := batch.Column(2).(*array.Int64), batch.Column(int(batch.NumCols())-1).(*array.Struct)
		for i := range own.Len() {
			if rows = append(rows, [2]int64{own.Value(i), -1}); other.IsValid(i) {
				rows[len(rows)-1][1] = other.Field(2).(*array.Int64).Value(i)
			}
		}
	}
	return rows
}

func wantJoined(t *testing.T, dir string, splits int, other string, from int) {
	t.Helper()
	latest := int64(-1)
	for split := range splits {
		want := make([][][2]int64, len(bagTopics))
		for tick := split * splitTicks; tick < (split+1)*splitTicks; tick++ {
			topic := topicAt(tick)
			if bagTopics[topic] == other {
				latest = int64(tick)
			}
			if tick >= from {
				want[topic] = append(want[topic], [2]int64{int64(tick), latest})
			}
		}
		for i, topic := range bagTopics {
			path := filepath.Join(dir, topic, fmt.Sprintf("bag_%d.mcap.parquet", split))
			if got := joinedTicks(t, path); !slices.Equal(got, want[i]) {
				t.Errorf("%s has %d rows that differ from the %d expected", path, len(got), len(want[i]))
			}
		}
	}
}

func TestAStepsInputsCostNoSecondRead(t *testing.T) {
	for _, splits := range []int{1, 4, 16} {
		_, plain := syncBag(t, splits, 0, catalog.Query{})
		dir, joined := syncBag(t, splits, 0, catalog.Query{With: []catalog.Join{{Name: "o", Topic: "/odom"}}})
		wantJoined(t, dir, splits, "/odom", 0)
		// A split also needs the index and the last chunk of the one before it.
		if t.Logf("%d splits: %d bytes, and %d without a join", splits, joined, plain); joined > plain*5/4 {
			t.Fail()
		}
	}
}

// A sparse input stalls every output until late in the pass, and so fills their queues.
func TestInputsGiveTheSameRowsInAnyMemory(t *testing.T) {
	for _, other := range []string{"/odom", "/sparse"} {
		for name, q := range map[string]catalog.Query{
			"all": {}, "field clock": {Time: "n", TimeUnit: "ns"}, "filter": {Where: "n >= 0"}, "window": {Start: &catalog.Instant{Nanos: splitTicks + 750}},
		} {
			t.Run(other+" "+name, func(t *testing.T) {
				q.With = []catalog.Join{{Name: "o", Topic: other}}
				from := 0
				if q.Start != nil {
					from = int(q.Start.Nanos)
				}
				dir, _ := syncBag(t, 4, 64<<10, q)
				wantJoined(t, dir, 4, other, from)
			})
		}
	}
}
