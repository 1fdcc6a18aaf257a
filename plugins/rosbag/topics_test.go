package rosbag_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/plugins/internal/logtest"
	"github.com/unspool/unspool/plugins/rosbag"
	"github.com/unspool/unspool/sdk"
)

func counted(log *logtest.Log) string {
	var text []byte
	for _, t := range log.Topics {
		text = fmt.Appendf(text, "%s=%d ", t.Name, *t.Rows)
	}
	return string(text)
}

func TestANameWithAndWithoutItsSlashIsOneTopic(t *testing.T) {
	messages, rows := counting(10, 20, 30, 40)
	messages[0].connection, messages[2].connection = 2, 2
	logtest.CheckSound(t, rosbag.New(), newBuilder().named("a", 2, "test/Sample", "uint32 n").chunk(messages...).close(), "/a", rows)

	otherType := newBuilder().named("a", 2, "test/Other", "uint32 n").chunk(messages...).close()
	if got := counted(logtest.Open(rosbag.New(), otherType)); got != "/a=2 a=2 " {
		t.Errorf("with two types: %s", got)
	}
}

func TestAPositionKeepsItsNumberingOfTwoSpellings(t *testing.T) {
	messages, _ := counting(10, 20, 30, 40)
	messages[0].connection, messages[2].connection = 2, 2
	b := newBuilder().named("a", 2, "test/Sample", "uint32 n").chunk(messages[:2]...)
	open := func(from []byte) *logtest.Log {
		return logtest.OpenWith(rosbag.New(), logtest.NewSource(slices.Concat(b.header(0), b.body)), sdk.Config{Growing: true, From: from})
	}
	position, err := open(nil).File.(sdk.Resumer).Position(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	b.chunk(messages[2:]...)
	if got := counted(open(position.State)); got != "/a=4 " {
		t.Errorf("from a position that joins them: %s", got)
	}

	var state struct {
		Progress container.Progress
		Passed   []container.Chunk
	}
	if err := sdk.UnmarshalState(1, position.State, &state); err != nil {
		t.Fatal(err)
	}
	state.Progress.JoinsSpellings = false
	apart, err := sdk.MarshalState(1, state)
	if got := counted(open(apart)); err != nil || got != "/a=2 a=2 " {
		t.Errorf("from a position that counts them apart: %s, %v", got, err)
	}
}

func TestSpansComeFromTheIndexRecords(t *testing.T) {
	for _, noIndexData := range []bool{false, true} {
		b := newBuilder().named("/b", 2, "test/Sample", "uint32 n")
		b.noIndexData = noIndexData
		messages, _ := counting(1e9, 2e9+1, 3e9, 5e9+2, 30e9, 31e9)
		messages[1].connection, messages[3].connection = 2, 2
		data := b.chunk(messages[:3]...).chunk(messages[3:5]...).chunk(messages[5]).close()
		want := scan.Window{Start: 2e9 + 1, End: 5e9 + 2}
		if noIndexData {
			want = scan.Window{Start: 1e9, End: 30e9}
		}
		got := logtest.OpenWith(rosbag.New(), logtest.NewSource(data), sdk.Config{SpanReads: 10}).Topic("/b")
		if *got.LogSpan != want || got.ExactSpan == noIndexData {
			t.Errorf("got %v, exact %t, want %v", *got.LogSpan, got.ExactSpan, want)
		}
	}
}
