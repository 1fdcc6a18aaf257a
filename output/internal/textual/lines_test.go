package textual

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/internal/encode"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// writeRows writes one batch on four cores.
func writeRows(out io.Writer, rows int64, row Appender) error {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	e := NewLines(out, []byte("header\n"), func() RowBinder { return func(arrow.RecordBatch) Appender { return row } })
	return e.Write(array.NewRecordBatch(arrow.NewSchema(nil, nil), nil, rows))
}

func numbered(dst []byte, i int) []byte { return strconv.AppendInt(dst, int64(i), 10) }

func TestLinesComeInOrderAndInBoundedParts(t *testing.T) {
	long := strings.Repeat("x", 2000)
	uneven := func(dst []byte, i int) []byte {
		if i%50_000 > 49_000 { // Far longer than the sample suggests.
			dst = append(dst, long...)
		}
		return numbered(dst, i)
	}
	for _, rows := range []int64{1, 5000, 60_000, 300_001} {
		var got []byte
		err := writeRows(writerFunc(func(p []byte) (int, error) {
			if len(p) > encode.BufferSize+2*len(long) || len(p) > 0 && p[len(p)-1] != '\n' {
				t.Errorf("a part of %d bytes ends in %q", len(p), p[len(p)-1])
			}
			got = append(got, p...)
			return len(p), nil
		}), rows, uneven)
		want := []byte("header\n")
		for i := range int(rows) {
			want = append(uneven(want, i), '\n')
		}
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("%d rows: %v, and %d bytes that are not the %d wanted", rows, err, len(got), len(want))
		}
	}
}

func TestAFailureStopsTheWorkers(t *testing.T) {
	const endless = 1 << 30
	writes := 0
	err := writeRows(writerFunc(func(p []byte) (int, error) {
		if writes++; writes == 5 {
			return 0, io.ErrClosedPipe
		}
		return len(p), nil
	}), endless, numbered)
	if !errors.Is(err, io.ErrClosedPipe) || writes != 5 {
		t.Errorf("%v after %d writes", err, writes)
	}
	err = writeRows(io.Discard, endless, func(dst []byte, i int) []byte {
		if i == 100_000 {
			panic("a broken array")
		}
		return numbered(dst, i)
	})
	if err == nil || !strings.Contains(err.Error(), "a broken array") {
		t.Errorf("a worker's panic gives %v", err)
	}
}
