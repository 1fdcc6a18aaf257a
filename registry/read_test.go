//go:build unix

package registry_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

func gzipped(data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	get(w.Write(data))
	must(w.Close())
	return b.Bytes()
}

func planOf(partitions ...[]core.ScanTask) *core.Plan {
	plan := &core.Plan{Version: core.PlanVersion, Window: &scan.Window{End: 1 << 62}, Schema: &core.SchemaRef{}, Projection: core.Projection{All: true}}
	for i, tasks := range partitions {
		plan.Partitions = append(plan.Partitions, core.Partition{ID: fmt.Sprint(i), Timestamp: core.Timestamp{Kind: scan.RowNumber}, ScanTasks: tasks})
	}
	return plan
}

func taskOf(path, format string) core.ScanTask {
	return core.ScanTask{Object: core.Object{ID: path}, Format: format, TopicName: "a"}
}

// execute returns a toy file's rows as JSON Lines.
func execute(t *testing.T, r *registry.Registry, path string) (string, error) {
	t.Helper()
	result, err := core.Execute(t.Context(), planOf([]core.ScanTask{taskOf(path, "toy")}), r, core.Options{})
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for batch, err := range result.Batches() {
		if err != nil {
			return "", err
		}
		must(array.RecordToJSON(batch, &text))
	}
	return text.String(), nil
}

var oddSchema = arrow.NewSchema([]arrow.Field{
	{Name: "dictionary", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, Nullable: true},
	{Name: "large", Type: arrow.LargeListOf(arrow.BinaryTypes.LargeString), Nullable: true},
	{Name: "nested", Type: arrow.StructOf(arrow.Field{Name: "none", Type: arrow.ListOf(arrow.Null), Nullable: true}), Nullable: true},
	// A file's own metadata must not make a column an envelope time.
	{Name: "none", Type: arrow.Null, Nullable: true, Metadata: arrow.NewMetadata([]string{"unspool.role"}, []string{"log_time"})},
}, nil)

// writeOddTypes gives each batch a dictionary of its own.
func writeOddTypes(out sdk.Sink) error {
	for i, text := range []string{
		`[{"dictionary": "x", "large": ["p", null], "nested": {"none": [null]}}, {}]`,
		`[{"dictionary": "y", "large": [], "nested": {}}, {"dictionary": "x"}]`,
	} {
		values, _, err := array.RecordFromJSON(memory.DefaultAllocator, oddSchema, strings.NewReader(text))
		if err := out.Write(scan.Batch{Values: get(values, err), FirstRow: uint64(2 * i)}); err != nil {
			return err
		}
	}
	return nil
}

func TestDictionaryLargeAndNullColumns(t *testing.T) {
	t.Parallel()
	const want = `{"_index":0,"_row":0,"dictionary":"x","large":["p",null],"nested":{"none":[null]},"none":null}
{"_index":1,"_row":1,"dictionary":null,"large":null,"nested":null,"none":null}
{"_index":2,"_row":2,"dictionary":"y","large":[],"nested":{"none":null},"none":null}
{"_index":3,"_row":3,"dictionary":"x","large":null,"nested":null,"none":null}
`
	r, path := newRegistry(t, registry.Config{}), spec{Rows: 4, Do: "odd types"}.file(t)
	if got, err := execute(t, r, path); got != want {
		t.Errorf("got %v and\n%s", err, got)
	}
	fields := get(r.Describe(t.Context(), path, "toy", nil)).Topics[0].Schema.Fields()
	if fields[0].Type.ID() != arrow.STRING || !arrow.TypeEqual(fields[1].Type, arrow.ListOf(arrow.BinaryTypes.String)) {
		t.Errorf("the listed types are not plain: %v", fields)
	}
}

func TestSchemaLimits(t *testing.T) {
	t.Parallel()
	for flag, limits := range map[string]scan.Limits{"--max-nesting": {Nesting: 1}, "--max-columns": {Columns: 4}} {
		r := newRegistry(t, registry.Config{InProcess: []sdk.Decoder{toy{name: "toy"}}, Limits: limits})
		d := get(r.Describe(t.Context(), spec{Do: "odd types"}.file(t), "toy", nil))
		wantFault(t, d.Topics[0].Err, fault.LimitExceeded, flag)
		get(d.Topic("b"))
	}
}

// Each file is more than a socket holds, and the second of each pair is in another
// process for half of the partitions.
func TestBackPressureNeverDeadlocks(t *testing.T) {
	t.Parallel()
	const partitions, rows = 40, 50_000
	r := newRegistry(t, registry.Config{Processors: 1})
	var tasks [][]core.ScanTask
	for i := range partitions {
		patch := taskOf(spec{Rows: rows, BatchRows: 7001}.file(t), []string{"toy", "other"}[i%2])
		patch.Precedence, patch.Subtree = 1, &core.FieldRef{Path: []string{"pid"}}
		tasks = append(tasks, []core.ScanTask{taskOf(spec{Rows: rows, BatchRows: 4096}.file(t), "toy"), patch})
	}
	// The second budget lets 32 partitions start, and then stall.
	for _, options := range []core.Options{{Workers: 1, Memory: 1}, {Workers: 1, Memory: 1 << 10, BatchBytes: 1}} {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		var seen uint64
		for batch, err := range get(core.Execute(ctx, planOf(tasks...), r, options)).Batches() {
			if err != nil {
				t.Fatalf("after %d rows: %v", seen, err)
			}
			values := batch.Column(2).(*array.Int64).Int64Values()
			for i, row := range batch.Column(0).(*array.Uint64).Uint64Values() {
				if row != seen%rows || values[i] != int64(row)*10 {
					t.Fatalf("after %d rows came row %d with %d", seen, row, values[i])
				}
				seen++
			}
		}
		if seen != partitions*rows {
			t.Errorf("got %d rows", seen)
		}
	}
}

func TestAChangedFileIsDescribedAgain(t *testing.T) {
	t.Parallel()
	r, path := newRegistry(t, registry.Config{}), spec{}.file(t)
	for _, rows := range []uint64{5, 50} {
		data := spec{Rows: rows}.bytes()
		must(os.WriteFile(path, data, 0o600))
		before := r.BytesRead()
		var c collector
		must(c.read(t.Context(), r, "toy", path))
		if c.wantRows(t, int(rows)); r.BytesRead()-before < int64(len(data)) {
			t.Errorf("%d bytes are counted as read", r.BytesRead()-before)
		}
	}
}

func TestAWrappersDamageIsTheFilesWarning(t *testing.T) {
	t.Parallel()
	packed := gzipped(spec{Rows: 5}.bytes())
	d := get(newRegistry(t, registry.Config{}).Describe(t.Context(), writeFile(t, "a.gz", packed[:len(packed)-4]), "toy", nil))
	if len(d.Warnings) != 1 || d.Warnings[0].Kind != fault.TruncatedFile || *d.Topics[0].Rows != 5 {
		t.Errorf("got %+v", d)
	}
}

// useSource asks a source all that a decoder can.
func useSource(ctx context.Context, src sdk.Source) string {
	whole := make([]byte, src.Size()+10)
	n, endErr := src.ReadAt(whole[:src.Size()], 0)
	_, pastErr := src.ReadAt(whole[n:], int64(n))
	sibling := get(src.Sibling(ctx, src.Name()+"-wal"))
	_, absent := src.Sibling(ctx, "absent")
	_, outside := src.Sibling(ctx, "../"+src.Name())
	return fmt.Sprintln(src.Name(), n, sha256.Sum256(whole[:n]), endErr, pastErr, get(src.CurrentSize(ctx)), get(src.LocalPath(ctx)),
		sibling.Name(), string(get(io.ReadAll(io.NewSectionReader(sibling, 0, sibling.Size())))),
		errors.Is(absent, fault.SourceNotFound), errors.Is(outside, fault.InvalidRequest))
}

// A source of the caller's own has no path that the plugin is told of.
func TestAHostedSourceAnswersAsTheFileDoes(t *testing.T) {
	t.Parallel()
	data := spec{Do: "use source", In: "topics"}.bytes()
	data = append(data, get(io.ReadAll(io.LimitReader(rand.NewChaCha8([32]byte{}), 2*wire.MaxRangeBytes)))...)
	path := writeFile(t, "log.toy", data)
	must(os.WriteFile(path+"-wal", []byte("beside it"), 0o600))
	src := get(sdk.OpenFile(path))
	defer src.Close() //nolint:errcheck // It is only read.
	must(os.WriteFile(path, append(data, "grown"...), 0o600))

	var got string
	decoder := get(newRegistry(t, registry.Config{}).Decoder(t.Context(), "toy"))
	file := get(decoder.Open(t.Context(), src, sdk.Config{OnWarning: func(w *fault.Error) { got = w.Message }}))
	get(file.Topics(t.Context()))
	if want := useSource(t.Context(), src); got != want || !strings.HasSuffix(got, fmt.Sprintln(len(data)+5, path, "log.toy-wal beside it true true")) {
		t.Errorf("got %s, want %s", got, want)
	}
	must(file.Close())
	_, err := file.Topics(t.Context())
	if err == nil || !strings.Contains(err.Error(), "no longer open") {
		t.Errorf("after the source was closed: got %v", err)
	}

	_, err = get(decoder.Open(t.Context(), failingSource{src}, sdk.Config{})).Topics(t.Context())
	wantFault(t, err, fault.StorageError, "the line is down")
}

type failingSource struct{ sdk.Source }

func (failingSource) ReadAt([]byte, int64) (int, error) { return 0, errors.New("the line is down") }

func TestSeveralTopicsOnOneStream(t *testing.T) {
	t.Parallel()
	plugin, setting := debugToy(t)
	defer func() { must(errors.Join(plugin.Process.Signal(os.Interrupt), plugin.Wait())) }()
	conn := get(net.Dial("unix", filepath.Join(filepath.Dir(strings.TrimPrefix(setting, "toy=unix:")), "data")))
	defer conn.Close() //nolint:errcheck // The End frame has told the outcome.
	s := spec{Rows: 25, Skips: true, Warns: true}
	must(wire.WriteMessage(conn, &wire.ReadRequest{
		File:   &wire.File{Source: &wire.Source{Path: []byte(s.file(t)), Size: int64(len(s.bytes()))}},
		Topics: []*wire.TopicRead{{Topic: "b", Rows: &wire.Mask{Edges: []uint64{22, 25}}}, {Topic: "a"}},
	}))
	var readers [2]wire.BatchReader
	var got [2]collector
	var frame wire.Frame
	for frame.GetEnd() == nil {
		must(wire.ReadMessage(conn, &frame))
		if warning := frame.GetWarning(); warning != nil {
			must(got[frame.Topic].Warn(warning.Value()))
		} else if size := frame.GetArrowBytes(); size > 0 {
			if batch := get(readers[frame.Topic].Read(conn, size)); batch.Values != nil {
				must(got[frame.Topic].Write(batch))
			}
		}
	}
	got[1].wantRows(t, 25)
	if end := frame.GetEnd(); end.Error != nil || end.Rows != 28 || !slices.Equal(got[0].rows, []uint64{22, 23, 24}) || len(got[0].warnings) != 1 {
		t.Errorf("got %v, and for the first topic %+v", end, got[0])
	}
}
