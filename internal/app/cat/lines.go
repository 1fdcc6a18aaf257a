package cat

import (
	"bufio"
	"bytes"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/util/printable"
	"github.com/unspool/unspool/output"
)

// A topic prints its rows in order. It encodes many at once, and hands their lines out one by one.
type topic struct {
	forPeople bool
	// label is what each line says of the topic.
	label  string
	writer *output.Writer
	lines  bytes.Buffer
	// batch is the one being encoded, in the shape that is printed.
	batch arrow.RecordBatch
	times []int64
	// pieceRows is how many rows are encoded next.
	pieceRows int
}

// pieceBytes is the text that a topic aims to hold.
const pieceBytes = 128 << 10

// maxAligned is the longest name to which the others are padded.
const maxAligned = 40

func newTopics(names []string, forPeople bool) ([]topic, error) {
	topics, width := make([]topic, len(names)), 0
	for _, name := range names {
		width = max(width, min(utf8.RuneCountInString(printable.String(name)), maxAligned))
	}
	for i, name := range names {
		topics[i] = topic{forPeople: forPeople, pieceRows: 1}
		if forPeople {
			name = printable.String(name)
			topics[i].label = "  " + name + strings.Repeat(" ", 2+max(width-utf8.RuneCountInString(name), 0))
			continue
		}
		var err error
		if topics[i].label, err = jsonOpening(name); err != nil {
			return nil, err
		}
	}
	return topics, nil
}

// jsonOpening returns an object up to its second member. The name is escaped as all other text is.
func jsonOpening(name string) (string, error) {
	names := array.NewStringBuilder(memory.DefaultAllocator)
	names.Append(name)
	schema := arrow.NewSchema([]arrow.Field{{Name: "topic", Type: arrow.BinaryTypes.String}}, nil)
	var line strings.Builder
	writer, err := output.New(&line, output.JSONL, schema)
	if err != nil {
		return "", err
	}
	if err := writer.Write(array.NewRecordBatch(schema, []arrow.Array{names.NewArray()}, 1)); err != nil {
		return "", err
	}
	err = writer.Close()
	return strings.TrimSuffix(line.String(), "}\n") + ",", err
}

func (t *topic) print(out *bufio.Writer, batch arrow.RecordBatch, row int) error {
	if t.lines.Len() == 0 {
		if err := t.encode(batch, row); err != nil {
			return err
		}
	}
	line := t.lines.Next(bytes.IndexByte(t.lines.Bytes(), '\n') + 1)
	opening := out.AvailableBuffer()
	if t.forPeople {
		opening = appendTime(opening, t.times[row])
	} else {
		line = line[len("{"):]
	}
	_, _ = out.Write(append(opening, t.label...)) // The next write reports a failure too.
	_, err := out.Write(line)
	return outputFault(err)
}

// encode makes the lines of some rows of the batch, from start on.
func (t *topic) encode(batch arrow.RecordBatch, start int) (err error) {
	if t.batch == nil {
		shape := enveloped
		if t.forPeople {
			shape = withBlobSizes
		}
		t.batch, t.times = shape(batch), op.Batch{Rows: batch}.Times()
	}
	end := min(int64(start+t.pieceRows), batch.NumRows())
	rows := t.batch.NewSlice(int64(start), end)
	defer rows.Release()
	if end == batch.NumRows() {
		t.release()
	}
	if t.writer == nil {
		if t.writer, err = output.New(&t.lines, output.JSONL, rows.Schema()); err != nil {
			return err
		}
	}
	if err := t.writer.Write(rows); err != nil {
		return err
	}
	t.pieceRows = max(1, min(2*t.pieceRows, int(rows.NumRows())*pieceBytes/t.lines.Len()))
	return nil
}

func (t *topic) release() {
	if t.batch != nil {
		t.batch.Release()
		t.batch = nil
	}
}

// firstEpochTime is in 1973. A smaller time counts from a boot or a simulation's start.
const firstEpochTime = 1e17

func appendTime(dst []byte, nanos int64) []byte {
	if nanos >= firstEpochTime {
		return time.Unix(0, nanos).UTC().AppendFormat(dst, "2006-01-02T15:04:05.000000000Z")
	}
	size := uint64(nanos)
	if nanos < 0 {
		dst, size = append(dst, '-'), -size
	}
	dst = strconv.AppendUint(dst, size/1e9, 10)
	point := len(dst)
	dst = strconv.AppendUint(dst, 1e9+size%1e9, 10) // The leading 1 keeps the zeros.
	dst[point] = '.'
	return append(dst, 's')
}
