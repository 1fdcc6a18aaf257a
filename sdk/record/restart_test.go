package record_test

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/decodertest"
	"github.com/unspool/unspool/sdk/record"
)

var restartable = sdk.Descriptor{
	Name: "frames", Version: "1", Summary: "frames", Extensions: []string{".frames"}, Capabilities: []sdk.Capability{sdk.CanResume},
}

// tagged decodes a payload as its tag and then its bytes, which shows the codec that a row got.
type tagged struct {
	codec.Type
	tag string
}

func (c tagged) Compile(fields fieldpath.Selection) codec.Program {
	return taggedProgram{c.Type.Compile(fields), c.tag}
}

type taggedProgram struct {
	codec.Program
	tag string
}

func (p taggedProgram) Decode(dst *column.Table, payloads [][]byte) (int, error) {
	var withTags [][]byte
	for _, payload := range payloads {
		withTags = append(withTags, append([]byte(p.tag), payload...))
	}
	return p.Program.Decode(dst, withTags)
}

// The kinds of frame in a mixed log.
const (
	sumFrame     = iota // adds its time to a running sum, which is a row of "sum"
	retagFrame          // sets the codec of "tagged"
	taggedFrame         // is a row of "tagged"
	lateFrame           // is a row of "late", whose codec is set when the loop ends
	lateTagFrame        // gives that codec's tag
	rareFrame           // is a row of a topic that is declared there
)

type mixedState struct {
	Sum     int64
	LateTag string
}

// readMixed has each way to declare a topic. forget spoils what it saves.
func readMixed(forget func(*mixedState)) func(*record.Log) error {
	return func(log *record.Log) error {
		var state mixedState
		sums := record.Structs[int64](log, "sum")
		log.Payloads("tagged").SetCodec(tagged{codec.Raw(), "header"}, nil)
		defer func() {
			if state.LateTag != "" {
				log.Payloads("late").SetCodec(tagged{codec.Raw(), state.LateTag}, nil)
			}
		}()
		log.Skip(len("HEAD"))
		log.RestartableWith(func() ([]byte, error) {
			saved := state
			forget(&saved)
			return stdjson.Marshal(saved)
		}, func(saved []byte) error { return stdjson.Unmarshal(saved, &state) })
		for log.Next() {
			header, err := log.Bytes(headerSize)
			if err != nil {
				return err
			}
			time := int64(le.Uint64(header[1:]))
			if header[0] == sumFrame { // The state and the rows change before the record is known to be whole.
				state.Sum += time
				sums.Add(time, state.Sum)
			}
			payload, err := log.Bytes(int(le.Uint32(header[9:])))
			if err != nil {
				return err
			}
			switch header[0] {
			case retagFrame:
				log.Payloads("tagged").SetCodec(tagged{codec.Raw(), string(payload)}, nil)
			case taggedFrame:
				log.Payloads("tagged").Add(time, payload)
			case lateFrame:
				log.Payloads("late").Add(time, payload)
			case lateTagFrame:
				state.LateTag = string(payload)
			case rareFrame:
				record.Structs[string](log, "rare").Add(time, string(payload))
			}
		}
		return nil
	}
}

var mixed = record.New(restartable, readMixed(func(*mixedState) {}))

func mixedLog(frames int) []byte {
	random, data := rand.New(rand.NewPCG(5, 6)), []byte("HEAD")
	for i := range frames {
		kind := []byte{sumFrame, taggedFrame, lateFrame}[random.IntN(3)]
		switch {
		case i == frames*2/3:
			kind = lateTagFrame
		case i%(frames/5) == frames/7:
			kind = retagFrame
		case i > frames/2 && i%(frames/9) == 0:
			kind = rareFrame
		}
		data = appendFrame(data, kind, int64(10*i+random.IntN(30)), fmt.Append(nil, i))
	}
	return data
}

func sampleOf(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sample.frames")
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

type countedSource struct {
	sdk.Source
	bytes atomic.Int64
}

func (s *countedSource) ReadAt(p []byte, offset int64) (int, error) {
	s.bytes.Add(int64(len(p)))
	return s.Source.ReadAt(p, offset)
}

func openAs(t *testing.T, d sdk.Decoder, data []byte, config sdk.Config) (*openFile, *countedSource) {
	t.Helper()
	f, src := &openFile{t: t}, &countedSource{Source: sdk.BytesSource("test", data)}
	config.OnWarning = func(w *fault.Error) { f.warnings = append(f.warnings, w) }
	var err error
	f.File, err = d.Open(t.Context(), src, config)
	must(t, err)
	return f, src
}

func (f *openFile) index() []byte {
	f.t.Helper()
	index, err := f.File.(sdk.Indexer).Index(f.t.Context())
	must(f.t, err)
	return index
}

func TestRestartableConformance(t *testing.T) { decodertest.Run(t, mixed, sampleOf(t, mixedLog(900))) }

func TestIncompleteStateIsCaught(t *testing.T) {
	forgetful := record.New(restartable, readMixed(func(s *mixedState) { s.Sum = 0 }))
	report, err := decodertest.Check(t.Context(), forgetful, sampleOf(t, mixedLog(60)), decodertest.Config{})
	must(t, err)
	if got := report.Failures(); len(got) != 1 || got[0].Rule != "restart-points" || !strings.Contains(got[0].Remedy, "RestartableWith") {
		t.Errorf("got %v", got)
	}
}

// The reference is a read by one worker, which is one pass from the top.
func TestKeptIndexGivesTheSameRows(t *testing.T) {
	data := mixedLog(900)
	first, _ := openAs(t, mixed, data, sdk.Config{})
	for _, topic := range first.topics() {
		want := first.read(sdk.Request{Topic: topic.Name, Workers: 1})
		must(t, want.err)
		for _, row := range []uint64{0, *topic.Rows / 3, *topic.Rows / 2, *topic.Rows - 1} {
			kept, _ := openAs(t, mixed, data, sdk.Config{Index: first.index()})
			got := kept.read(sdk.Request{Topic: topic.Name, Rows: scan.MaskOf(scan.Range{Start: row, End: *topic.Rows})})
			if got.err != nil || !slices.Equal(got.values, want.values[row:]) || !slices.Equal(got.rows, want.rows[row:]) {
				t.Errorf("%s from row %d: got %d other rows and %v", topic.Name, row, len(got.rows), got.err)
			}
		}
	}
}

func TestAKeptIndexHasTheWarningsAndErrors(t *testing.T) {
	data := slices.Concat(textFrames(2), appendFrame(nil, 9, 0, nil))
	plain := record.New(sdk.Descriptor{}, func(log *record.Log) error {
		log.Payloads("bad").SetCodec(nil, errors.New("no schema"))
		log.Warn(errors.New("odd header"))
		return readTexts(log)
	})
	first, _ := openAs(t, plain, data, sdk.Config{})
	kept, _ := openAs(t, plain, data, sdk.Config{Index: first.index()})
	show := func(f *openFile) string {
		read := f.read(sdk.Request{Topic: "t"})
		return fmt.Sprint(f.topics()[0].Err, read.values, read.warnings, read.err, f.warnings)
	}
	if got, want := show(kept), show(first); got != want || len(kept.warnings) != 2 {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAnIndexThatDoesNotFitIsIgnored(t *testing.T) {
	data := mixedLog(90)
	first, _ := openAs(t, mixed, data, sdk.Config{})
	other, _ := openAs(t, mixed, mixedLog(80), sdk.Config{})
	garbled := first.index()
	garbled[len(garbled)/2]++
	for _, index := range [][]byte{other.index(), garbled, garbled[:9], {99}} {
		if f, _ := openAs(t, mixed, data, sdk.Config{Index: index}); !reflect.DeepEqual(f.topics(), first.topics()) {
			t.Errorf("an index of %d bytes was believed", len(index))
		}
	}
}

type discard struct{ rowCounter }

func (*discard) Credit() int64 { return 1 << 20 }

func TestBytesRead(t *testing.T) {
	const frames = 16_000
	var data []byte
	for i := range frames {
		data = appendFrame(data, 0, int64(i), make([]byte, 1000))
	}
	for name, isRestartable := range map[string]bool{"with restart points": true, "without": false} {
		d := record.New(restartable, func(log *record.Log) error {
			topic := rawTopic(log, "t")
			if isRestartable {
				log.RestartableWith(func() ([]byte, error) { return randomState, nil }, func([]byte) error { return nil })
			}
			return eachFrame(log, func(_ byte, time int64, payload []byte) { topic.Add(time, payload) })
		})
		var index []byte
		read := func(req sdk.Request, rows int, share float64) {
			t.Helper()
			f, src := openAs(t, d, data, sdk.Config{Index: index})
			var out discard
			req.Topic, req.Workers = "t", 3
			must(t, f.Read(t.Context(), &req, &out))
			if got := float64(src.bytes.Load()) / float64(len(data)); got > share || int(out.rowCounter) != rows {
				t.Errorf("%s: %d rows took %.3f of the file; want %d for %.3f", name, out.rowCounter, got, rows, share)
			}
			index = f.index()
		}
		read(sdk.Request{}, frames, 2)
		read(sdk.Request{}, frames, 1.001)
		read(sdk.Request{Rows: scan.MaskOf(scan.Range{End: 1})}, 1, 0.02)
		if isRestartable {
			read(sdk.Request{Window: &scan.Window{Start: frames - 10, End: frames}}, 10, 0.04)
		}
		if len(index) > 2*len(randomState) {
			t.Errorf("%s: the index has %d bytes", name, len(index))
		}
	}
}

var randomState = func() []byte {
	state := make([]byte, 4000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(state)
	return state
}()

func TestParallelReadsKeepTheOrder(t *testing.T) {
	var data []byte
	for i := range 600 {
		data = appendFrame(data, byte(i%7/6), int64(i), make([]byte, 10_000))
	}
	f, _ := openAs(t, record.New(restartable, func(log *record.Log) error {
		log.Restartable()
		return eachFrame(log, func(kind byte, time int64, _ []byte) { record.Structs[int64](log, fmt.Sprint(kind)).Add(time, time) })
	}), data, sdk.Config{})
	got := []*collector{{}, {}}
	reqs := []*sdk.Request{{Topic: "0", LogTime: true, Workers: 3}, {Topic: "1", LogTime: true, Workers: 3}}
	must(t, sdk.ReadTopics(t.Context(), f.File, reqs, []sdk.Sink{got[0], got[1]}))
	for i, c := range got {
		want := f.read(sdk.Request{Topic: reqs[i].Topic, Workers: 1})
		if !slices.Equal(c.values, want.values) || !slices.Equal(c.rows, want.rows) || c.batches < 3 {
			t.Errorf("topic %d has %d rows in %d batches, and should have %d", i, len(c.rows), c.batches, len(want.rows))
		}
	}
}

// follow reads a file that grows by step bytes at a time, and returns each topic's rows.
func follow(t *testing.T, d sdk.Decoder, data []byte, step int) (rows map[string][]string, warnings []*fault.Error) {
	t.Helper()
	rows = map[string][]string{}
	var position sdk.Position
	for size := 0; size < len(data)+step; size += step {
		f, _ := openAs(t, d, data[:min(size, len(data))], sdk.Config{Growing: true, From: position.State})
		for _, topic := range f.topics() {
			c := f.read(sdk.Request{Topic: topic.Name})
			if must(t, c.err); len(c.rows) > 0 && c.rows[0] != uint64(len(rows[topic.Name])) {
				t.Fatalf("at %d bytes, %s goes on with row %d after %d rows", size, topic.Name, c.rows[0], len(rows[topic.Name]))
			}
			rows[topic.Name] = append(rows[topic.Name], c.values...)
		}
		var err error
		position, err = f.File.(sdk.Resumer).Position(t.Context())
		must(t, err)
		warnings = append(warnings, f.warnings...)
	}
	return rows, warnings
}

func TestResume(t *testing.T) {
	data := mixedLog(60)
	whole, _ := openAs(t, mixed, data, sdk.Config{})
	for _, step := range []int{1, 37, 400} {
		got, warnings := follow(t, mixed, data, step)
		for _, topic := range whole.topics() {
			if want := whole.read(sdk.Request{Topic: topic.Name}).values; !slices.Equal(got[topic.Name], want) || warnings != nil {
				t.Errorf("%s in steps of %d:\ngot  %v and %v\nwant %v", topic.Name, step, got[topic.Name], warnings, want)
			}
		}
	}
}

func TestMisuseOfRestartable(t *testing.T) {
	for name, loop := range map[string]func(*record.Log) error{
		"never": readTexts,
		"twice": func(log *record.Log) error { log.Restartable(); log.Restartable(); return nil },
	} {
		f, _ := openAs(t, record.New(restartable, loop), textFrames(2), sdk.Config{Growing: true})
		if _, err := f.Topics(t.Context()); !errors.Is(err, fault.PluginProtocol) || !strings.Contains(err.Error(), "Restartable") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestSkipToFindsTheNextSyncWord(t *testing.T) {
	sync := []byte("<>")
	d := record.New(restartable, func(log *record.Log) error {
		log.Restartable()
		for log.Next() {
			if ahead, _ := log.Peek(2); !bytes.Equal(ahead, sync) {
				log.Warn(errors.New("no sync word"))
				log.SkipTo(sync)
				continue
			}
			frame, err := log.Bytes(3)
			if err != nil {
				return err
			}
			record.Structs[string](log, "t").Add(0, string(frame[2:]))
		}
		return nil
	})
	// The second sync word straddles the end of the first window on the file.
	data := []byte("<>a" + strings.Repeat("<", 4092) + "<>b" + strings.Repeat("x", 600_000) + "<>c")
	want := []string{`{"value":"a"}`, `{"value":"b"}`, `{"value":"c"}`}
	f, _ := openAs(t, d, slices.Concat(data, []byte("xyz")), sdk.Config{})
	if got := f.read(sdk.Request{Topic: "t"}); !slices.Equal(got.values, want) || len(f.warnings) != 3 {
		t.Errorf("got %v, %v and %v", got.values, got.err, f.warnings)
	}
	if got, warnings := follow(t, d, data, 50_000); !slices.Equal(got["t"], want) || len(warnings) != 2 {
		t.Errorf("following gave %v and %v", got, warnings)
	}
}

func TestALastLineWithoutItsEnd(t *testing.T) {
	d := record.New(restartable, func(log *record.Log) error {
		topic := record.Structs[string](log, "t")
		topic.OmitLogTime()
		log.Restartable()
		for log.Next() {
			line, ended, err := log.LineOrRest()
			if err != nil {
				return err
			} else if !ended && !bytes.HasSuffix(line, []byte(".")) {
				return io.ErrUnexpectedEOF
			}
			topic.Add(0, string(line))
		}
		return nil
	})
	for _, c := range []struct {
		text           string
		config         sdk.Config
		rows, warnings int
	}{
		{"a.\r\nb.", sdk.Config{}, 2, 0},
		{"a.\nb", sdk.Config{}, 1, 1},
		{"a.\nb.", sdk.Config{CutShort: true}, 1, 1},
		{"a.\nb.", sdk.Config{Growing: true}, 1, 0},
	} {
		f, _ := openAs(t, d, []byte(c.text), c.config)
		if got := f.topics()[0]; int(*got.Rows) != c.rows || len(f.warnings) != c.warnings || got.HasLogTime || got.LogSpan != nil {
			t.Errorf("%q: got %d rows in %v, and %v", c.text, *got.Rows, got.LogSpan, f.warnings)
		}
	}
}

func TestRestartPointsAllocateNothingPerRecord(t *testing.T) {
	const frames = 200_000
	data := textFrames(frames)
	d := record.New(restartable, func(log *record.Log) error {
		topic := record.Structs[int64](log, "t")
		log.Restartable()
		return eachFrame(log, func(_ byte, time int64, _ []byte) { topic.Add(time, time) })
	})
	allocations := testing.AllocsPerRun(1, func() {
		f, _ := openAs(t, d, data, sdk.Config{})
		must(t, f.Read(t.Context(), &sdk.Request{Topic: "t"}, new(discard)))
	})
	if allocations > frames/100 {
		t.Errorf("%d records took %v allocations", frames, allocations)
	}
}
