package interleave_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/unspool/unspool"
	"github.com/unspool/unspool/internal/mcapwrite"
)

func TestRareTopicDoesNotBufferDenseOne(t *testing.T) {
	const rows = 8000
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var file bytes.Buffer
	w, err := mcapwrite.NewWriter(&file, mcapwrite.Options{ChunkSize: 32 << 10})
	check(err)
	dense, err := w.AddChannel(mcapwrite.Channel{Topic: "/dense", MessageEncoding: "bytes"})
	check(err)
	rare, err := w.AddChannel(mcapwrite.Channel{Topic: "/rare", MessageEncoding: "bytes"})
	check(err)
	_, err = w.AddChannel(mcapwrite.Channel{Topic: "/silent", MessageEncoding: "bytes"})
	check(err)
	payload := make([]byte, 2<<10)
	for time := range uint64(rows) {
		channel := dense
		if time == 1 || time == rows-2 {
			channel = rare
		}
		check(w.WriteMessage(mcapwrite.Message{ChannelID: channel, LogTime: time, Data: payload}))
	}
	check(w.Close())
	dir := t.TempDir()
	path := filepath.Join(dir, "log.mcap")
	check(os.WriteFile(path, file.Bytes(), 0o600))

	t.Setenv("TMPDIR", filepath.Join(dir, "absent")) // Spilling would fail.
	options := &unspool.Options{Memory: 4 << 20, DecoderOptions: map[string]string{"raw": "true"}}
	// The second window starts just after a rare message, within its chunk.
	for _, start := range []int64{0, 2} {
		got := read(t.Context(), t, []string{path}, options, unspool.TopicsQuery{Start: &unspool.Instant{Nanos: start}})
		if len(got) != rows-int(start) {
			t.Fatalf("from %d: got %d rows", start, len(got))
		}
		for i, m := range got {
			if m.time != start+int64(i) {
				t.Fatalf("from %d: row %d has time %d", start, i, m.time)
			}
		}
	}
}
