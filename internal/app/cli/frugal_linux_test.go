package cli

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/internal/storage/s3test"
)

// indexedLog returns an MCAP file with a summary. Message n has the time n, about 1 KiB,
// and the next topic in turn.
func indexedLog(chunks, rowsInChunk int, topics ...string) []byte {
	const magic = "\x89MCAP0\r\n"
	summary := mcapRecord(nil, 0x03, uint16(1), "test/msg/N", "ros2msg", "int32 n\nuint8[1000] filler")
	for i, topic := range topics {
		summary = mcapRecord(summary, 0x04, uint16(i), uint16(1), topic, "cdr", uint32(0))
	}
	data, filler := append(mcapRecord([]byte(magic), 0x01, "", ""), summary...), make([]byte, 1000)
	for chunk := range chunks {
		var records, offsets []byte
		entries := make([][]uint64, len(topics))
		first, last, at := uint64(chunk*rowsInChunk), uint64((chunk+1)*rowsInChunk-1), uint64(len(data))
		for n := first; n <= last; n++ {
			channel := int(n) % len(topics)
			entries[channel] = append(entries[channel], n, uint64(len(records)))
			records = mcapRecord(records, 0x05, uint16(channel), uint32(0), n, n, []byte{0, 1, 0, 0}, int32(n), filler)
		}
		size := uint64(len(records))
		data = mcapRecord(data, 0x06, first, last, size, uint32(0), "", size, records)
		end := uint64(len(data))
		for channel, index := range entries {
			offsets = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint16(offsets, uint16(channel)), uint64(len(data)))
			data = mcapRecord(data, 0x07, uint16(channel), uint32(8*len(index)), index)
		}
		summary = mcapRecord(summary, 0x08, first, last, at, end-at, string(offsets), uint64(len(data))-end, "", size, size)
	}
	rows, counts := uint64(chunks*rowsInChunk), []any{uint32(10 * len(topics))}
	for i := range topics {
		counts = append(counts, uint16(i), rows/uint64(len(topics)))
	}
	summary = mcapRecord(summary, 0x0b, append([]any{rows, uint16(1), uint32(len(topics)), uint32(0), uint32(0), uint32(chunks), uint64(0), rows - 1}, counts...)...)
	data = mcapRecord(data, 0x0f, uint32(0))
	return slices.Concat(data, summary, mcapRecord(nil, 0x02, uint64(len(data)), uint64(0), uint32(0)), []byte(magic))
}

func serveLog(t *testing.T, log []byte) (site *s3test.Proxy, address string) {
	t.Helper()
	site = s3test.NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serveBytes(w, r, "1", log) }))
	return site, site.URL + "/a.mcap"
}

func TestAWindowOverHTTPFetchesLittleMoreThanItself(t *testing.T) {
	t.Parallel()
	log := indexedLog(500, 100, "/imu")
	site, address := serveLog(t, log)
	rows := user{T: t}.run("read", address, "--fields", "n", "--start", "25050", "--end", "25549")
	if strings.Count(rows, "\n") != 500 || !strings.HasSuffix(rows, `"n":25549}`+"\n") {
		t.Errorf("got %d rows", strings.Count(rows, "\n"))
	}
	if share := float64(site.TakeCounts().Bytes) / float64(len(log)); share > 0.03 {
		t.Errorf("1%% of the rows took %.1f%% of the bytes", 100*share)
	}
}

func TestSyncReadsAnIndexedFileOnceForAllItsTopics(t *testing.T) {
	t.Parallel()
	log, f := indexedLog(100, 100, "/a", "/b", "/c", "/d"), newFleet(t)
	site, address := serveLog(t, log)
	f.src = address
	var line struct {
		Stats struct {
			BytesRead int64 `json:"bytes_read"`
		}
	}
	f.check(json.Unmarshal([]byte(f.sync(`"converted":1,`, "--fields=n", "--stats", "--log-format=json")), &line))
	for what, n := range map[string]int64{"read": line.Stats.BytesRead, "fetched": site.TakeCounts().Bytes} {
		if passes := float64(n) / float64(len(log)); passes < 0.9 || passes > 1.1 {
			t.Errorf("the file was %s %.2f times", what, passes)
		}
	}
	for name, rows := range f.outputs() {
		if len(rows) != 2500 {
			t.Errorf("%s has %d rows", name, len(rows))
		}
	}
}

func TestAnObjectAndAPrefixShareANameInS3(t *testing.T) {
	t.Parallel()
	bucket, out := s3test.Start(t), t.TempDir()
	u := user{t, bucket.Env()}
	for i, key := range []string{"logs/a.csv", "logs/a.csv/a.csv", "logs/a.csv.parquet/a.csv"} {
		bucket.Put(key, fmt.Appendf(nil, "time_s,x\n%d,%d\n", i, i))
	}
	if os.Getenv("UNSPOOL_TEST_S3_ENDPOINT") != "" && !bucket.Lists("logs/a.csv") {
		t.Skip("this server keeps keys as files and folders, and has made a folder of the object")
	}
	all := u.run("read", bucket.URI("logs"))
	for source, want := range map[string]int{"logs": 3, "logs/a.csv": 1, "logs/a.csv/": 1} {
		if got := strings.Count(u.run("read", bucket.URI(source)), "\n"); got != want {
			t.Errorf("%s has %d rows, want %d", source, got, want)
		}
	}
	u.run("sync", bucket.URI("logs"), "-o", out, "--json")
	if copied := u.run("read", filepath.Join(out, "@a")); copied != all {
		t.Errorf("the copy has %s, and the bucket %s", copied, all)
	}
}
