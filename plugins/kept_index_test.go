package plugins_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/plugins/internal/logtest"
	"github.com/unspool/unspool/plugins/mcap"
	"github.com/unspool/unspool/plugins/rosbag"
	"github.com/unspool/unspool/plugins/ulog"
	"github.com/unspool/unspool/sdk"
)

// allOutput returns every row, warning and error of a log as text.
func allOutput(log *logtest.Log) string {
	var text strings.Builder
	fmt.Fprintln(&text, log.Warnings, log.Err)
	for _, topic := range log.Topics {
		fmt.Fprintln(&text, topic.Name, topic.Schema, topic.LogSpan, topic.ExactSpan, topic.Err)
		if topic.HasLogTime {
			fmt.Fprintln(&text, *log.Read(topic.Name))
		}
	}
	return text.String()
}

func TestAKeptIndexChangesNothingInACutOrDamagedLog(t *testing.T) {
	for pattern, decoder := range map[string]sdk.Decoder{
		"mcap/testdata/*.mcap": mcap.New(), "rosbag/testdata/*.bag": rosbag.New(), "ulog/testdata/*.ulg": ulog.New(),
	} {
		paths, _ := filepath.Glob(pattern)
		random, compared := rand.New(rand.NewPCG(1, 2)), 0
		for _, path := range paths {
			whole, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for attempt := range 20 {
				data := slices.Clone(whole[:len(whole)-random.IntN(len(whole)/2)])
				for range attempt % 3 {
					data[random.IntN(len(data))] ^= 0xff
				}
				if compareWithKeptIndex(t, fmt.Sprint(path, ", attempt ", attempt), decoder, data) {
					compared++
				}
			}
		}
		if compared < 10 {
			t.Errorf("only %d of %s have an index", compared, pattern)
		}
	}
}

func compareWithKeptIndex(t *testing.T, name string, decoder sdk.Decoder, data []byte) (hasIndex bool) {
	t.Helper()
	plain := logtest.Open(decoder, data)
	if plain.Err != nil {
		return false
	}
	index, err := plain.File.(sdk.Indexer).Index(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if len(index) == 0 {
		return false
	}
	const headerBytes = 64
	src := logtest.NewSource(data)
	if _, err := decoder.Open(t.Context(), src, sdk.Config{Index: index}); err != nil || src.Bytes.Load() > headerBytes {
		t.Fatalf("%s: opening it with its index reads %d bytes, and gives %v", name, src.Bytes.Load(), err)
	}
	if got, want := allOutput(logtest.OpenWith(decoder, src, sdk.Config{Index: index})), allOutput(plain); got != want {
		t.Fatalf("%s gives with its index\n%s\nand without\n%s", name, got, want)
	}
	return true
}
