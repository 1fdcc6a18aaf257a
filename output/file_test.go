package output

import (
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
)

// oneBatch is a read of a batch, which then fails if err is set.
type oneBatch struct {
	arrow.RecordBatch
	err    error
	closed bool
}

func (r *oneBatch) Topic() string { return "/imu" }
func (r *oneBatch) Close()        { r.closed = true }

func (r *oneBatch) Batches() iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		r.Retain()
		if yield(r.RecordBatch, nil) && r.err != nil {
			yield(nil, r.err)
		}
	}
}

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func TestAFailedReadLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out")
	check(t, os.WriteFile(path, []byte("old"), 0o600))
	for _, f := range append(formats, "xml") {
		rows := &oneBatch{RecordBatch: nestedBatch(i64, 5), err: io.ErrUnexpectedEOF}
		err := WriteFile(path, f, rows)
		if left, _ := os.ReadDir(dir); err == nil || !rows.closed || len(left) != 1 {
			t.Errorf("%s: got %v, closed %v, files %v", f, err, rows.closed, left)
		}
		expect(t, contents(t, path), "old")
	}
}

func TestFileDefaults(t *testing.T) {
	written := func(name string, f Format, options ...Option) string {
		path := filepath.Join(t.TempDir(), name)
		check(t, WriteFile(path, f, &oneBatch{RecordBatch: nestedBatch(i64, 5)}, options...))
		return contents(t, path)
	}
	if !strings.HasPrefix(written("a.arrow", Arrow), "ARROW1") || strings.HasPrefix(written("a.arrows", Arrow), "ARROW1") {
		t.Error("the extension does not choose between Arrow's file and stream")
	}
	if !strings.Contains(written("a.pq", Parquet), "/imu") || strings.Contains(written("a.pq", Parquet, WithTopic("/gps")), "/imu") {
		t.Error("the rows' topic is not the default")
	}
}

func TestWriterRefusesMisuse(t *testing.T) {
	batch := nestedBatch(i64, 5)
	large := arrow.NewSchema([]arrow.Field{field("names", arrow.ListOf(arrow.BinaryTypes.LargeString))}, nil)
	for _, f := range formats {
		if _, err := New(io.Discard, f, large); !errors.Is(err, fault.OutputError) {
			t.Errorf("%s, a large type: got %v", f, err)
		}
		w, err := New(io.Discard, f, batch.Schema())
		check(t, err)
		if err := w.Write(nestedBatch(str, 5)); !errors.Is(err, fault.OutputError) {
			t.Errorf("%s, another schema: got %v", f, err)
		}
		w, err = New(io.Discard, f, batch.Schema())
		check(t, err)
		check(t, w.Close())
		if err := w.Write(batch); !errors.Is(err, fault.OutputError) {
			t.Errorf("%s, closed: got %v", f, err)
		}
	}
}
