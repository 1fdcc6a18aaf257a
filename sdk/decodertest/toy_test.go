package decodertest_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A toy file is the magic and then records, with no end marker.
const (
	toyMagic   = "TOY\x00"
	recordSize = 32
	splitRows  = 10
)

type record struct{ topic, logTime, publishTime, value int64 }

// toySample writes times that repeat and go backwards.
func toySample(tb testing.TB, topics, rows int) string {
	tb.Helper()
	data := []byte(toyMagic)
	for i := range int64(topics * rows) {
		row := i / int64(topics)
		for _, n := range []int64{i % int64(topics), 1000 + row/2*10 - row%7*9, 9000 - row*3, row<<40 + i + 1} {
			data = binary.LittleEndian.AppendUint64(data, uint64(n))
		}
	}
	return writeSample(tb, "sample.toy", data)
}

func writeSample(tb testing.TB, name string, data []byte) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func toyFields() []arrow.Field {
	number := func(name string) arrow.Field { return arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64} }
	return []arrow.Field{
		{Name: "speed", Type: arrow.PrimitiveTypes.Float64, Nullable: true},
		{Name: "pose", Type: arrow.StructOf(number("x"), number("y"))},
		{Name: "points", Type: arrow.ListOf(arrow.StructOf(number("a"), number("b")))},
		{Name: "label", Type: arrow.BinaryTypes.String},
	}
}

// speed is sometimes NaN and sometimes null.
func (r record) speed() (speed float64, valid bool) {
	if r.value%13 == 0 {
		return math.NaN(), true
	}
	return float64(r.value % 1000), r.value%17 != 0
}

// A toy is naive and ignores every hint, or is clever and uses them all. A flaw makes it
// wrong in one way.
type toy struct {
	clever bool
	flaw   string
}

func (d toy) has(flaw string) bool { return d.flaw == flaw }

func (d toy) Descriptor() sdk.Descriptor {
	descriptor := sdk.Descriptor{Name: "toy", Version: "1", Magic: []string{toyMagic}, Options: []sdk.Option{{Name: "key"}, {Name: "flaw"}, {Name: sdk.WidenOption}, {Name: sdk.TypesOption}}}
	if d.clever && !d.has("does not declare its splits") || d.has("declares splits that it lacks") {
		descriptor.Capabilities = []sdk.Capability{sdk.CanSplit}
	}
	if d.clever {
		descriptor.Capabilities = append(descriptor.Capabilities, sdk.CanResume, sdk.CanKeepIndex)
	}
	switch d.flaw {
	case "has an extension without a dot":
		descriptor.Extensions = []string{"toy"}
	case "has the wrong magic":
		descriptor.Magic = []string{"YOT"}
	}
	return descriptor
}

func (d toy) Open(ctx context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	d.flaw = cmp.Or(config.Options["flaw"], d.flaw)
	if config.Growing {
		return d.openGrowing(ctx, src, config)
	}
	data, err := d.load(ctx, src)
	switch {
	case d.has("needs a key") && config.Options["key"] != "secret":
		return nil, errors.New("the key is wrong")
	case err != nil && d.has("hides the kind of a source's error"):
		return nil, errors.New(err.Error())
	case err != nil && d.has("takes a source's error for the end"):
		data = []byte(toyMagic)
		config.Warn(fault.New(fault.TruncatedFile, "the file ends early"))
	case err != nil:
		return nil, err
	}
	data, ok := bytes.CutPrefix(data, []byte(toyMagic))
	if !ok {
		return nil, errors.New("it is not a toy file")
	}
	f := &toyFile{toy: d, topics: map[string][]record{}, lock: make(chan struct{}, 1)}
	for bytes := range slices.Chunk(data, recordSize) {
		if len(bytes) < recordSize {
			if bytes = d.unfinished(ctx, bytes, config); bytes == nil {
				break
			}
		}
		at := func(i int) int64 { return int64(binary.LittleEndian.Uint64(bytes[8*i:][:8:8])) }
		name := fmt.Sprint("/t", at(0))
		if f.topics[name] == nil {
			f.names = append(f.names, name)
		}
		f.topics[name] = append(f.topics[name], record{at(0), at(1), at(2), at(3)})
	}
	if d.has("warns of damage before a source's error") {
		f.src = src
	}
	if d.clever {
		return splitToyFile{f}, nil
	}
	return f, nil
}

func (d toy) load(ctx context.Context, src sdk.Source) ([]byte, error) {
	if d.has("needs a path") {
		path, err := src.LocalPath(ctx)
		if err != nil {
			return nil, err
		}
		return os.ReadFile(path)
	}
	data := make([]byte, src.Size())
	_, err := io.ReadFull(io.NewSectionReader(src, 0, src.Size()), data)
	return data, err
}

// unfinished returns what to decode in place of a record that is cut short.
func (d toy) unfinished(ctx context.Context, part []byte, config sdk.Config) []byte {
	if d.has("drops a cut record silently") {
		return nil
	}
	config.Warn(fault.New(fault.TruncatedFile, "the last record is cut short"))
	switch d.flaw {
	case "panics on a cut record":
		return part
	case "pads a cut record":
		return append(part, make([]byte, recordSize)...)
	case "hangs on a cut record":
		<-ctx.Done()
	}
	return nil
}

type toyFile struct {
	toy
	names  []string
	topics map[string][]record

	// Only flaws use the rest.
	src    sdk.Source
	lock   chan struct{}
	mu     sync.Mutex
	reads  int64
	cursor int
}

func (f *toyFile) Close() error {
	if f.has("fails to close") {
		return errors.New("already closed")
	}
	return nil
}

// markedFields has a clever toy call its text a guess, which it need never widen.
func (f *toyFile) markedFields() []arrow.Field {
	fields := toyFields()
	for i, field := range fields {
		if f.clever && field.Type.ID() == arrow.STRING || f.has("marks what it cannot widen") {
			fields[i].Metadata = arrow.MetadataFrom(map[string]string{sdk.AlsoFitsKey: ""})
		}
	}
	return fields
}

func (f *toyFile) Topics(context.Context) (topics []sdk.Topic, _ error) {
	for _, name := range f.names {
		t := sdk.Topic{Name: name, Schema: arrow.NewSchema(f.markedFields(), nil), HasLogTime: true, HasPublishTime: true}
		if f.clever {
			t.Rows, t.LogSpan = new(uint64(len(f.topics[name]))), span(f.topics[name], func(r record) int64 { return r.logTime })
		}
		switch f.flaw {
		case "lists a row too many":
			*t.Rows++
		case "lists the first log time as the least":
			t.LogSpan.Start = f.topics[name][0].logTime
		case "lists a topic twice":
			topics = append(topics, t)
		case "lists a clock that is no field":
			t.Clock = scan.Clock{Kind: scan.FieldTime, Field: []string{"stamp"}}
		case "lists a field that it never sends":
			t.Schema = arrow.NewSchema(append(toyFields(), arrow.Field{Name: "more", Type: arrow.Null}), nil)
		}
		topics = append(topics, t)
	}
	return topics, nil
}

func span(records []record, time func(record) int64) *scan.Window {
	w := &scan.Window{Start: math.MaxInt64, End: math.MinInt64}
	for _, r := range records {
		w.Start, w.End = min(w.Start, time(r)), max(w.End, time(r))
	}
	return w
}

func (f *toyFile) Read(ctx context.Context, req *sdk.Request, out sdk.Sink) error {
	if f.has("holds a lock while it writes") {
		f.lock <- struct{}{}
		defer func() { <-f.lock }()
	}
	if f.src != nil {
		if _, err := f.src.ReadAt(make([]byte, 1), f.src.Size()-1); err != nil {
			return cmp.Or(out.Warn(fault.New(fault.CorruptFile, "a chunk is lost")), err)
		}
	}
	w := &toyWriter{toyFile: f, req: req, out: out}
	records, perBatch := f.topics[req.Topic], max(1, req.BatchSize()/recordSize)
	for row := f.start(); row < len(records); row = f.after(row) {
		if err := ctx.Err(); err != nil && !f.has("ignores its context") {
			return f.canceled(err)
		}
		if !f.wants(req, uint64(row), records[row]) {
			continue
		}
		if w.add(uint64(row), records[row]); len(w.rows) == perBatch {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	if f.has("loses its last small batch") && w.batches > 0 && perBatch > 1 {
		return nil
	}
	return w.flush()
}

func (f *toyFile) ReadTopics(ctx context.Context, reqs []*sdk.Request, outs []sdk.Sink) error {
	for i, req := range reqs {
		if f.has("applies the first mask to every topic") {
			req.Rows = reqs[0].Rows
		}
		if err := f.Read(ctx, req, outs[i]); err != nil || f.has("ends a pass with its first topic") {
			return err
		}
	}
	return nil
}

func (f *toyFile) start() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.reads++; f.has("does not rewind") && f.reads > int64(len(f.names)) {
		return math.MaxInt
	}
	f.cursor = 0
	return 0
}

func (f *toyFile) after(row int) int {
	if !f.has("keeps its position in the file") {
		return row + 1
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cursor++
	return f.cursor
}

func (f *toyFile) canceled(err error) error {
	switch f.flaw {
	case "takes cancellation for the end":
		return nil
	case "takes cancellation for damage":
		return errors.New(err.Error())
	}
	return err
}

func (f *toyFile) wants(req *sdk.Request, row uint64, r record) bool {
	switch {
	case f.has("sends no rows for no fields"):
		return len(req.Fields.Paths()) > 0
	case f.has("leaves out the end of a window") && req.Window != nil:
		return r.logTime != req.Window.End
	case f.has("puts every window on log time") && req.Window != nil:
		return req.Window.Contains(r.logTime)
	case f.has("leaves out the start of a range") && row > 0:
		return req.Rows.Contains(row - 1)
	}
	return !f.clever || req.Wants(row, r.logTime, r.publishTime)
}

type splitToyFile struct{ *toyFile }

func (f splitToyFile) Splits(_ context.Context, req *sdk.SplitRequest) (splits []scan.Split, _ error) {
	var start uint64
	for records := range slices.Chunk(f.topics[req.Topic], splitRows) {
		split := scan.Split{
			Rows:        scan.Range{Start: start, End: start + uint64(len(records))},
			LogTime:     span(records, func(r record) int64 { return r.logTime }),
			PublishTime: span(records, func(r record) int64 { return r.publishTime }),
		}
		for _, path := range req.Columns {
			split.Columns = append(split.Columns, f.bounds(records, path))
		}
		switch start = split.Rows.End; f.flaw {
		case "ends a split on its last row":
			split.Rows.End--
		case "bounds publish time by log time":
			split.PublishTime = split.LogTime
		}
		splits = append(splits, split)
	}
	if f.has("forgets its last split") {
		splits = splits[:len(splits)-1]
	}
	return splits, nil
}

func (f splitToyFile) bounds(records []record, path fieldpath.Path) scan.Bounds {
	switch path.String() {
	case "pose.x":
		w := span(records, func(r record) int64 { return r.value })
		if f.has("has a bound that is too tight") {
			w.End--
		}
		return scan.Bounds{Min: w.Start, Max: w.End, NoNulls: true}
	case "speed":
		low, high, noNulls := math.Inf(1), math.Inf(-1), true
		for _, r := range records {
			speed, valid := r.speed()
			if noNulls = noNulls && valid; valid && (!math.IsNaN(speed) || f.has("lets NaN into a bound")) {
				low, high = min(low, speed), max(high, speed)
			}
		}
		return scan.Bounds{Min: low, Max: high, NoNulls: noNulls || f.has("overlooks nulls")}
	}
	return scan.Bounds{}
}
