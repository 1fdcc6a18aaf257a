package interleave_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/unspool/unspool"
	"github.com/unspool/unspool/internal/mcapwrite"
)

// writeLog writes a message of 2 KiB at each time below end, on the topic that choose returns, if any.
func writeLog(t *testing.T, end uint64, topics []string, choose func(time uint64) string) string {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var file bytes.Buffer
	w, err := mcapwrite.NewWriter(&file, mcapwrite.Options{ChunkSize: 32 << 10})
	check(err)
	channels := map[string]uint16{}
	for _, topic := range topics {
		channels[topic], err = w.AddChannel(mcapwrite.Channel{Topic: topic, MessageEncoding: "bytes"})
		check(err)
	}
	payload := make([]byte, 2<<10)
	for time := range end {
		if channel, ok := channels[choose(time)]; ok {
			check(w.WriteMessage(mcapwrite.Message{ChannelID: channel, LogTime: time, Data: payload}))
		}
	}
	check(w.Close())
	path := filepath.Join(t.TempDir(), "log.mcap")
	check(os.WriteFile(path, file.Bytes(), 0o600))
	return path
}

// wantEveryTime reads with less memory than the logs take.
func wantEveryTime(t *testing.T, sources []string, start int64) {
	t.Helper()
	options := &unspool.Options{Memory: 4 << 20, DecoderOptions: map[string]string{"raw": "true"}}
	got := read(t.Context(), t, sources, options, unspool.TopicsQuery{Start: &unspool.Instant{Nanos: start}})
	if len(got) != int(rows-start) {
		t.Fatalf("from %d: got %d rows", start, len(got))
	}
	for i, m := range got {
		if m.time != start+int64(i) {
			t.Fatalf("from %d: row %d has time %d", start, i, m.time)
		}
	}
}

func forbidSpilling(t *testing.T) {
	t.Helper()
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
}

const rows = 8000

func TestRareTopicDoesNotBufferDenseOne(t *testing.T) {
	path := writeLog(t, rows, []string{"/dense", "/rare", "/silent"}, func(time uint64) string {
		if time == 1 || time == rows-2 {
			return "/rare"
		}
		return "/dense"
	})
	forbidSpilling(t)
	wantEveryTime(t, []string{path}, 0)
	wantEveryTime(t, []string{path}, 2) // It starts just after a rare message, within its chunk.
}

// takingTurns writes logs of a topic each, which share the times between them.
func takingTurns(t *testing.T, files uint64) (sources []string) {
	t.Helper()
	topicAt := func(time uint64) string { return fmt.Sprint("/camera", time%files) }
	for i := range files {
		sources = append(sources, writeLog(t, rows, []string{topicAt(i)}, topicAt))
	}
	return sources
}

func TestOverlappingFilesAreReadSideBySide(t *testing.T) {
	few, tooMany := takingTurns(t, 2), takingTurns(t, 11)
	wantEveryTime(t, tooMany, 0)
	forbidSpilling(t)
	wantEveryTime(t, few, 0)
}
