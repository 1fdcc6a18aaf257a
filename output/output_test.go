package output

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/encode"
)

func TestFormatNames(t *testing.T) {
	if f, err := ParseFormat("JSONL"); f != JSONL || err != nil {
		t.Errorf("got %q, %v", f, err)
	}
	if _, err := ParseFormat("xml"); !errors.Is(err, fault.InvalidRequest) || !strings.Contains(err.Error(), "parquet") {
		t.Errorf("got %v", err)
	}
	for path, want := range map[string]Format{"a.Feather": Arrow, "b.x.PQ": Parquet, "c.ndjson": JSONL, "d.csv/e": "", "csv": ""} {
		if got, ok := FormatOf(path); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, %v", path, got, ok)
		}
	}
}

func TestSlicesGiveTheSameText(t *testing.T) {
	for _, leaf := range leafTypes() {
		batch := nestedBatch(leaf, 60)
		for _, f := range []Format{Table, CSV, JSONL} {
			if encoded(t, f, encode.Options{}, inSlices(batch)...) != encoded(t, f, encode.Options{}, batch) {
				t.Errorf("%s of %s differs", f, leaf)
			}
		}
	}
}

func readStream(stream string) ([]arrow.RecordBatch, error) {
	reader, err := ipc.NewReader(strings.NewReader(stream))
	if err != nil {
		return nil, err
	}
	var batches []arrow.RecordBatch
	for reader.Next() {
		reader.RecordBatch().Retain()
		batches = append(batches, reader.RecordBatch())
	}
	return batches, reader.Err()
}

func TestArrowReadsBack(t *testing.T) {
	for _, leaf := range leafTypes() {
		batch := nestedBatch(leaf, 60)
		got, err := readStream(encoded(t, Arrow, encode.Options{}, inSlices(batch)...))
		check(t, err)
		expect(t, encoded(t, JSONL, encode.Options{}, got...), encoded(t, JSONL, encode.Options{}, batch))
	}
	stored, err := ipc.NewFileReader(strings.NewReader(encoded(t, Arrow, encode.Options{ArrowFile: true}, nestedBatch(str, 5))))
	check(t, err)
	if stored.NumRecords() != 1 {
		t.Errorf("the file has %d batches", stored.NumRecords())
	}
}

func TestNoRowsStillGiveTheSchema(t *testing.T) {
	empty := batchOf(t, `[]`, timeField(), field("x", f64))
	stream, err := ipc.NewReader(strings.NewReader(encoded(t, Arrow, encode.Options{}, empty)))
	check(t, err)
	if !stream.Schema().Equal(empty.Schema()) || stream.Next() || stream.Err() != nil {
		t.Errorf("got %v, %v", stream.Schema(), stream.Err())
	}
	_, err = ipc.NewFileReader(strings.NewReader(encoded(t, Arrow, encode.Options{ArrowFile: true}, empty)))
	check(t, err)
	if n := openParquet(t, encoded(t, Parquet, encode.Options{}, empty)).MetaData().NumColumns(); n != 2 {
		t.Errorf("got %d columns", n)
	}
	expect(t, encoded(t, CSV, encode.Options{}, empty), "_index,x\n")
	expect(t, encoded(t, JSONL, encode.Options{}, empty), "")
	expect(t, encoded(t, Table, encode.Options{}, empty), " _index │ x\n────────┼───\nno rows\n")
}

func TestAbortNeverLooksComplete(t *testing.T) {
	batch := batchOf(t, `[{"x": 7}]`, field("x", i64))
	aborted := func(f Format, batches int) string {
		var out bytes.Buffer
		w, err := New(&out, f, batch.Schema())
		check(t, err)
		for range batches {
			check(t, w.Write(batch))
		}
		w.Abort()
		check(t, w.Close())
		return out.String()
	}
	for n := range 2 {
		if got, err := readStream(aborted(Arrow, n)); err == nil || len(got) != n {
			t.Errorf("the stream gave %d batches and %v", len(got), err)
		}
		if _, err := file.NewParquetReader(strings.NewReader(aborted(Parquet, n))); err == nil {
			t.Error("the Parquet file opens")
		}
	}
	for _, f := range []Format{Table, CSV, JSONL} {
		expect(t, aborted(f, 0), "")
		expect(t, aborted(f, 1), encoded(t, f, encode.Options{}, batch))
	}
}

// A disk counts its writes, and is full once it has no room.
type disk struct{ room, writes int }

func (d *disk) Write(p []byte) (int, error) {
	d.writes++
	if d.room -= len(p); d.room < 0 {
		return 0, syscall.ENOSPC
	}
	return len(p), nil
}

func TestWriteFailuresKeepTheirCause(t *testing.T) {
	batch := nestedBatch(f64, 300)
	for _, f := range formats {
		size := len(encoded(t, f, encode.Options{}, batch))
		for _, room := range []int{0, size / 2, size - 1} {
			w, err := New(&disk{room: room}, f, batch.Schema())
			if err == nil {
				_ = w.Write(batch) // Close repeats a failure
				err = w.Close()
			}
			if !errors.Is(err, fault.OutputError) || !errors.Is(err, syscall.ENOSPC) {
				t.Errorf("%s with room for %d bytes: %v", f, room, err)
			}
		}
	}
}

func TestSmallBuffersShareOneWrite(t *testing.T) {
	batch, out := nestedBatch(f64, 100), &disk{room: 1 << 20}
	w, err := New(out, Arrow, batch.Schema())
	check(t, err)
	check(t, w.Write(batch))
	if out.writes != 1 {
		t.Errorf("got %d writes", out.writes)
	}
}

func BenchmarkWrite(b *testing.B) {
	batch := nestedBatch(i64, 10000)
	for _, f := range formats[1:] {
		b.Run(string(f), func(b *testing.B) {
			w, err := New(io.Discard, f, batch.Schema())
			check(b, err)
			b.ReportAllocs()
			for b.Loop() {
				check(b, w.Write(batch))
			}
		})
	}
}
