package main

import (
	"os"
	"strings"
	"testing"

	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/decodertest"
)

const sample = "testdata/drive.framed"

func TestConformance(t *testing.T) { decodertest.Run(t, decoder, sample) }

func TestTopics(t *testing.T) {
	file, err := decoder.Open(t.Context(), sdk.BytesSource(sample, []byte(read(t, sample))), sdk.Config{})
	if err != nil {
		t.Fatal(err)
	}
	topics, err := file.Topics(t.Context())
	if err != nil || len(topics) != 2 {
		t.Fatalf("got %d topics and the error %v", len(topics), err)
	}
	for i, want := range []struct {
		name, typeName, field string
		rows                  uint64
	}{{"/odom", "rover.Odometry", "position", 50}, {"/battery", "rover.Battery", "cell_volts", 4}} {
		got := topics[i]
		if got.Err != nil || got.Name != want.name || got.Type != want.typeName || *got.Rows != want.rows || !got.Schema.HasField(want.field) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestTutorialShowsThisDecoder(t *testing.T) {
	source := read(t, "main.go")
	if !strings.Contains(read(t, "../../../docs/writing-a-decoder.md"), "```go\n"+source+"```\n") {
		t.Error("docs/writing-a-decoder.md has no code block that is main.go")
	}
	if lines := strings.Count(source, "\n"); lines > 75 {
		t.Errorf("main.go has %d lines, and the tutorial promises at most 75", lines)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
