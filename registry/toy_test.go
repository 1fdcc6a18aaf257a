//go:build unix

package registry_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A spec is the content of a toy file, after its magic. It says what the topics a
// and b hold, and how the decoder misbehaves.
type spec struct {
	Rows, BatchRows uint64
	// Do is done at In: "open", "topics", "splits", or before the "read"'s second batch.
	Do, In string
	// Skips makes the decoder start at the first row asked for.
	Skips bool
	// Warns makes it warn before each batch.
	Warns bool
	// Gate is a file that has to exist before the third batch is sent.
	Gate string
}

// lastWords is what a toy prints on stderr before it misbehaves.
const lastWords = "these are my last words"

type toy struct{ name, version string }

func (d toy) Descriptor() sdk.Descriptor {
	return sdk.Descriptor{
		Name: d.name, Version: d.version, Extensions: []string{"." + d.name}, Magic: []string{d.name + "!"},
		Options: []sdk.Option{{Name: "colour", Help: "has no effect"}}, Capabilities: []sdk.Capability{sdk.CanSplit},
	}
}

func (toy) Open(ctx context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	data, err := io.ReadAll(io.NewSectionReader(src, 0, src.Size()))
	if err != nil {
		return nil, err
	}
	f := &toyFile{src: src, config: config}
	_, data, _ = bytes.Cut(data, []byte("!"))
	if err := json.NewDecoder(bytes.NewReader(data)).Decode(&f.spec); err != nil {
		return nil, err
	}
	return f, f.act(ctx, "open")
}

type toyFile struct {
	spec
	src    sdk.Source
	config sdk.Config
}

func (*toyFile) Close() error { return nil }

func (f *toyFile) act(ctx context.Context, place string) error {
	if place != f.In {
		return nil
	}
	fmt.Fprintln(os.Stderr, lastWords)
	switch f.Do {
	case "panic":
		panic("on purpose")
	case "panic elsewhere":
		go panic("on purpose")
		time.Sleep(time.Hour)
	case "flood and exit":
		flood()
		fallthrough
	case "exit":
		os.Exit(3)
	case "kill":
		must(syscall.Kill(os.Getpid(), syscall.SIGKILL))
		time.Sleep(time.Hour)
	case "stop":
		must(syscall.Kill(os.Getpid(), syscall.SIGSTOP))
		time.Sleep(time.Hour)
	case "hang":
		time.Sleep(time.Hour)
	case "flood":
		flood()
	case "crawl":
		for range 30 {
			time.Sleep(patience / 20)
			get(f.src.ReadAt(make([]byte, 1), 0))
		}
	case "await cancel":
		<-ctx.Done()
		fmt.Fprintln(os.Stderr, "canceled")
		return ctx.Err()
	case "fail":
		return fault.New(fault.LimitExceeded, "too much").AtOffset(7).AtRow(8).AtField([]string{"x", "y"})
	case "report":
		f.config.Warn(fault.New(fault.InvalidText, "%s", get(json.Marshal(newReport()))))
	case "use source":
		f.config.Warn(fault.New(fault.InvalidText, "%s", useSource(ctx, f.src)))
	}
	return nil
}

func flood() {
	for range 16 {
		fmt.Print(strings.Repeat("a flood of output\n", 4<<10))
	}
}

// A report is what a plugin sees of its world, after it has started a child.
type report struct {
	Pid, Child  int
	Environment []string
	Stdin, Temp string
	TempMode    os.FileMode
}

func newReport() report {
	child := exec.Command("sleep", "600")
	must(child.Start())
	return report{
		os.Getpid(), child.Process.Pid, os.Environ(),
		string(get(io.ReadAll(os.Stdin))), os.TempDir(), get(os.Stat(os.TempDir())).Mode().Perm(),
	}
}

var toySchema = arrow.NewSchema([]arrow.Field{
	{Name: "n", Type: arrow.PrimitiveTypes.Int64}, {Name: "pid", Type: arrow.PrimitiveTypes.Int64},
}, nil)

func (f *toyFile) Topics(ctx context.Context) ([]sdk.Topic, error) {
	topics := []sdk.Topic{{Name: "a", Schema: toySchema, Rows: &f.Rows}, {Name: "b", Schema: toySchema, Rows: &f.Rows}}
	switch f.Do {
	case "topic twice":
		topics[1].Name = "a"
	case "no schema":
		topics[0].Schema = nil
	case "unreadable topic":
		topics[1] = sdk.Topic{Name: "b", Err: io.ErrNoProgress}
	case "other schema":
		topics[0].Schema = arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.BinaryTypes.String}}, nil)
	case "odd types":
		topics[0].Schema = oddSchema
	}
	return topics, f.act(ctx, "topics")
}

func (f *toyFile) Splits(ctx context.Context, _ *sdk.SplitRequest) ([]scan.Split, error) {
	splits := []scan.Split{{Rows: scan.Range{End: 5}}, {Rows: scan.Range{Start: 5, End: max(5, f.Rows)}}}
	switch f.Do {
	case "gap":
		splits[1].Rows.Start++
	case "overlap":
		splits[1].Rows.Start--
	case "short splits":
		splits = splits[:1]
	case "stray bounds":
		splits[0].Columns = make([]scan.Bounds, 1)
	}
	return splits, f.act(ctx, "splits")
}

func (f *toyFile) Read(ctx context.Context, req *sdk.Request, out sdk.Sink) error {
	if f.Do == "odd types" {
		return writeOddTypes(out)
	}
	if f.Do == "echo" {
		return out.Warn(fault.New(fault.InvalidText, "%s", describeFields(*req)))
	}
	var start uint64
	if f.Skips {
		start = req.Rows.Ranges()[0].Start
	}
	size := cmp.Or(f.BatchRows, 10)
	for i, first := 0, start; first < f.Rows; i, first = i+1, first+size {
		b := toyBatch(first, min(size, f.Rows-first))
		if i == 1 {
			if err := f.act(ctx, "read"); err != nil {
				return err
			}
			if f.Do == "lose rows" {
				continue
			}
			f.spoil(&b)
		}
		for i == 2 && f.Gate != "" && !exists(f.Gate) {
			time.Sleep(5 * time.Millisecond)
		}
		if f.Warns {
			_ = out.Warn(fault.New(fault.InvalidText, "before row %d", first)) // Write fails too.
		}
		if err := out.Write(b); err != nil {
			return err
		}
	}
	return nil
}

func (f *toyFile) spoil(b *scan.Batch) {
	switch f.Do {
	case "go back":
		b.FirstRow = 3
	case "go beyond":
		b.FirstRow = f.Rows
	case "change schema":
		b.Values = array.NewRecordBatch(arrow.NewSchema(toySchema.Fields()[:1], nil), b.Values.Columns()[:1], -1)
	case "short row numbers":
		b.RowNumbers = fromJSON(arrow.PrimitiveTypes.Uint64, "[10]").(*array.Uint64)
	}
}

func toyBatch(first, rows uint64) scan.Batch {
	b := array.NewRecordBuilder(memory.DefaultAllocator, toySchema)
	values := make([]int64, rows)
	for i := range values {
		values[i] = (int64(first) + int64(i)) * 10
	}
	b.Field(0).(*array.Int64Builder).AppendValues(values, nil)
	b.Field(1).(*array.Int64Builder).AppendValues(slices.Repeat([]int64{int64(os.Getpid())}, len(values)), nil)
	return scan.Batch{Values: b.NewRecordBatch(), FirstRow: first}
}

func fromJSON(t arrow.DataType, text string) arrow.Array {
	values, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(text))
	return get(values, err)
}
