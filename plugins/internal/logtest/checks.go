package logtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// CheckSound checks a file whose topic holds want: its description, its splits, and
// that no selection or tuning changes a row or its number.
func CheckSound(t *testing.T, decoder sdk.Decoder, data []byte, topic string, want []Row) {
	t.Helper()
	log := Open(decoder, data)
	log.Read(topic).Want(t, want, "")
	described := log.Topic(topic)
	if described.Rows == nil || *described.Rows != uint64(len(want)) {
		t.Fatalf("%s is described as %+v", topic, described)
	}
	var next uint64
	for _, split := range log.Splits(t, topic) {
		if split.Rows.Start != next || split.Rows.Len() == 0 || len(split.Bytes) > 0 && split.Bytes[0].End > uint64(len(data)) {
			t.Fatalf("after row %d comes the split %+v", next, split)
		}
		next = split.Rows.End
		for _, row := range want[split.Rows.Start:next] {
			for _, span := range []*scan.Window{split.LogTime, described.LogSpan} {
				if span != nil && !span.Contains(row.LogTime) {
					t.Errorf("%v lies outside %v", row, span)
				}
			}
		}
	}
	if next != uint64(len(want)) {
		t.Errorf("the splits end at row %d of %d", next, len(want))
	}
	checkSpan(t, OpenWith(decoder, NewSource(data), sdk.Config{SpanReads: 1000}).Topic(topic), want)
	checkSelections(t, log, topic, want)
}

func checkSpan(t *testing.T, described sdk.Topic, all []Row) {
	t.Helper()
	if !described.ExactSpan {
		return
	}
	want := scan.Window{Start: all[0].LogTime, End: all[0].LogTime}
	for _, row := range all {
		want = scan.Window{Start: min(want.Start, row.LogTime), End: max(want.End, row.LogTime)}
	}
	if *described.LogSpan != want {
		t.Errorf("the span %v is said to be exact, and the rows have %v", *described.LogSpan, want)
	}
}

func checkSelections(t *testing.T, log *Log, topic string, all []Row) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	for range min(30, 3*len(all)) {
		pick := func() Row { return all[random.IntN(len(all))] }
		req := sdk.Request{Topic: topic, Workers: 1 + random.IntN(4), BatchBytes: 1 << random.IntN(21)}
		if a, b := pick().LogTime, pick().LogTime; random.IntN(3) > 0 {
			req.Clock, req.Window = scan.Clock{Kind: scan.LogTime}, &scan.Window{Start: min(a, b), End: max(a, b)}
		}
		if one := pick().Number; random.IntN(3) > 0 {
			req.Rows = scan.MaskOf(scan.Range{Start: pick().Number, End: pick().Number}, scan.Range{Start: one, End: one + 1})
		}
		want := slices.DeleteFunc(slices.Clone(all), func(r Row) bool { return !req.Wants(r.Number, r.LogTime, 0) })
		log.ReadWith(req).Want(t, want, "")
	}
}

// CheckCuts cuts a fixture at every byte. Below header bytes it must be an error,
// and from there on a growing prefix of its rows, with one warning. It returns how
// many rows of /a each length gives.
func CheckCuts(t *testing.T, decoder sdk.Decoder, data []byte, header int) []int {
	t.Helper()
	all, counts := Rows("/a"), make([]int, len(data))
	for cut := 0; cut < len(data) && !t.Failed(); cut++ {
		log := Open(decoder, data[:cut])
		got := log.Read("/a")
		switch counts[cut] = len(got.Rows); {
		case cut < header:
			got.Want(t, nil, "error:corrupt-file")
		case log.Topic("/a").Name == "":
			got.Want(t, nil, "truncated-file error:topic-not-in-file")
		default:
			got.Want(t, all[:min(max(counts[cut], counts[cut-1]), len(all))], "truncated-file")
			if !t.Failed() && *got.Warnings[0].Offset > int64(cut) {
				t.Errorf("the warning points past the end: %v", got.Warnings[0])
			}
		}
		if t.Failed() {
			t.Logf("cut at %d of %d", cut, len(data))
		}
	}
	if last := counts[len(data)-1]; last != len(all) && !t.Failed() {
		t.Errorf("without its last byte the file gives %d rows", last)
	}
	return counts
}

// CheckZeroTails puts zeros in place of a fixture's bytes from each offset on, past
// its header. That must give the rows of a plain cut there, but for one that runs
// into the zeros, with one warning.
func CheckZeroTails(t *testing.T, decoder sdk.Decoder, data []byte, header int) {
	t.Helper()
	all := Rows("/a")
	for cut := header; cut < len(data)-8 && !t.Failed(); cut++ {
		if testing.Short() && cut%7 != 0 {
			continue
		}
		least := len(Open(decoder, bytes.TrimRight(data[:cut], "\x00")).Read("/a").Rows) - 1
		for _, zeros := range []int{len(data) - cut, 5000} {
			log := Open(decoder, slices.Concat(data[:cut], make([]byte, zeros)))
			if got := log.Read("/a"); log.Topic("/a").Name == "" && least < 0 {
				got.Want(t, nil, "truncated-file error:topic-not-in-file")
			} else {
				got.Want(t, all[:min(max(len(got.Rows), least), len(all))], "truncated-file")
			}
			if t.Failed() {
				t.Logf("%d zeros from byte %d of %d", zeros, cut, len(data))
			}
		}
	}
}

// CheckFlips changes each byte, from start on, of a fixture whose messages all have
// checksums. No row may change, nor go missing in silence.
func CheckFlips(t *testing.T, decoder sdk.Decoder, data []byte, start int) {
	t.Helper()
	all := Rows("/a")
	for i := start; i < len(data); i++ {
		broken := slices.Clone(data)
		broken[i] ^= 1 << (i % 8)
		got := OpenWith(decoder, NewSource(broken), sdk.Config{Limits: scan.Limits{ChunkBytes: 1 << 20}}).Read("/a")
		isWrong := func(r Row) bool { return r.Number >= uint64(len(all)) || r != all[r.Number] }
		if slices.ContainsFunc(got.Rows, isWrong) || len(got.Rows) < len(all) && got.Kinds() == "" {
			t.Fatalf("a flip in byte %d gives %v and %q", i, got.Rows, got.Kinds())
		}
	}
}

// CheckStorageErrors fails each read of a file in turn. None may pass for damage.
func CheckStorageErrors(t *testing.T, decoder sdk.Decoder, data []byte) {
	t.Helper()
	sound := NewSource(data)
	warnings := len(OpenWith(decoder, sound, sdk.Config{}).Read("/a").Warnings)
	for _, failure := range []error{io.ErrUnexpectedEOF, fault.New(fault.StorageError, "the server hung up: %w", io.EOF)} {
		for n := range sound.Reads.Load() {
			src := NewSource(data)
			src.FailAt, src.Failure = n+1, failure
			got := OpenWith(decoder, src, sdk.Config{}).Read("/a")
			if !errors.Is(got.Err, fault.StorageError) || len(got.Warnings) > warnings {
				t.Errorf("when read %d fails with %q: %v, %v", n+1, failure, got.Warnings, got.Err)
			}
		}
	}
}

// Fuzz reads every topic of whatever it is given. Failures must have a kind, row
// numbers must rise, and no row that a topic promises may be missing in silence.
func Fuzz(f *testing.F, decoder sdk.Decoder) {
	f.Helper()
	limits := scan.Limits{RecordBytes: 1 << 18, ChunkBytes: 1 << 18, Columns: 1000}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, raw := range []bool{false, true} {
			log := OpenWith(decoder, NewSource(data), sdk.Config{Limits: limits, Options: sdk.Options{"raw": fmt.Sprint(raw)}})
			checkKind(t, log.Err)
			for _, topic := range log.Topics {
				got := log.ReadWith(sdk.Request{Topic: topic.Name, Workers: 1})
				checkKind(t, got.Err)
				if got.Err == nil && len(got.Warnings) == len(log.Warnings) && uint64(len(got.Rows)) != *topic.Rows {
					t.Fatalf("%s gives %d of %d rows", topic.Name, len(got.Rows), *topic.Rows)
				}
				for i, row := range got.Rows {
					if row.Number >= *topic.Rows || i > 0 && row.Number <= got.Rows[i-1].Number {
						t.Fatalf("%s has row %d in place %d", topic.Name, row.Number, i)
					}
				}
			}
		}
	})
}

func checkKind(t *testing.T, err error) {
	t.Helper()
	if err == nil {
		return
	}
	switch fault.From(err, "none").Kind {
	case fault.CorruptFile, fault.LimitExceeded, fault.UnsupportedEncoding, fault.UnsupportedFormat,
		fault.AmbiguousTopic, fault.InvalidTimestamp:
	default:
		t.Fatalf("an error of the wrong kind: %v", err)
	}
}

// Benchmark opens data and reads a topic of it, keeping nothing.
func Benchmark(b *testing.B, decoder sdk.Decoder, data []byte, topic string) {
	b.Helper()
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		log := Open(decoder, data)
		if log.Err != nil {
			b.Fatal(log.Err)
		}
		if err := log.File.Read(b.Context(), &sdk.Request{Topic: topic, LogTime: true}, discard{}); err != nil {
			b.Fatal(err)
		}
	}
}

type discard struct{ sink }

func (discard) Write(batch scan.Batch) error {
	batch.Release()
	return nil
}

func (discard) Warn(warning *fault.Error) error { return warning }
