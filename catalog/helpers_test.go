package catalog_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/output"
	"github.com/unspool/unspool/plugins"
	"github.com/unspool/unspool/registry"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A folder is a test's working folder. It starts with copies of the example logs.
type folder struct {
	*testing.T
	registry *registry.Registry
	config   catalog.Config
	warnings []*fault.Error
}

func newFolder(t *testing.T) *folder {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../examples/data")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	f := &folder{T: t, registry: must(registry.New(registry.Config{InProcess: plugins.All()}))}
	t.Cleanup(func() { _ = f.registry.Close() })
	f.config.OnWarning = func(warning *fault.Error) { f.warnings = append(f.warnings, warning) }
	return f
}

func (f *folder) write(name, content string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644)); err != nil {
		f.Fatal(err)
	}
}

type testColumn struct {
	name   string
	t      arrow.DataType
	values string
}

func (f *folder) writeParquet(name string, columns ...testColumn) { f.export(name, "", columns...) }

// export writes a Parquet file that records a topic.
func (f *folder) export(name, topic string, columns ...testColumn) {
	var fields []arrow.Field
	var arrays []arrow.Array
	for _, c := range columns {
		values, _, err := array.FromJSON(memory.DefaultAllocator, c.t, strings.NewReader("["+c.values+"]"))
		fields, arrays = append(fields, arrow.Field{Name: c.name, Type: c.t, Nullable: true}), append(arrays, must(values, err))
	}
	var file bytes.Buffer
	schema := arrow.NewSchema(fields, nil)
	w := must(output.New(&file, output.Parquet, schema, output.WithTopic(topic)))
	if err := errors.Join(w.Write(array.NewRecordBatch(schema, arrays, -1)), w.Close()); err != nil {
		f.Fatal(err)
	}
	f.write(name, file.String())
}

// open takes sources between spaces.
func (f *folder) open(sources string) (*catalog.Catalog, error) {
	f.warnings = nil
	return catalog.Open(f.Context(), f.registry, strings.Fields(sources), f.config)
}

func (f *folder) plan(sources string, q catalog.Query) (*core.Plan, error) {
	files, err := f.open(sources)
	if err != nil {
		return nil, err
	}
	return files.Plan(f.Context(), q)
}

// expect compares what describe says of a plan, followed by the kinds of the
// warnings, with want. An error is described by its kind and a part of its text.
func (f *folder) expect(sources string, q catalog.Query, describe func(*core.Plan) string, want string) {
	f.Helper()
	plan, err := f.plan(sources, q)
	if err != nil {
		kind, text, _ := strings.Cut(want, ": ")
		if !errors.Is(err, fault.Kind(kind)) || !strings.Contains(err.Error(), text) {
			f.Errorf("%s, %+v: got %s: %v, want %s", sources, q, fault.From(err, "no kind").Kind, err, want)
		}
		return
	}
	parts := []string{describe(plan)}
	for _, warning := range f.warnings {
		parts = append(parts, string(warning.Kind))
	}
	if got := strings.Join(parts, " !"); got != want {
		f.Errorf("%s, %+v: got %s, want %s", sources, q, got, want)
	}
}
