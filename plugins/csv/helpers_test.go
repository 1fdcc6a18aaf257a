package csv

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A result is all that a read gave, as text.
type result struct {
	topic sdk.Topic
	// rows have "|" between the cells and "_" for null.
	rows     []string
	numbers  []uint64
	exact    []string
	warnings []*fault.Error
	err      error
}

func (r *result) Write(batch scan.Batch) error {
	defer batch.Release()
	for i := range batch.Len() {
		var cells []string
		for _, c := range batch.Values.Columns() {
			if c.Len() != batch.Len() {
				return fmt.Errorf("a column has %d of %d rows", c.Len(), batch.Len())
			}
			cells = append(cells, show(c, i))
		}
		r.rows, r.numbers = append(r.rows, strings.Clone(strings.Join(cells, "|"))), append(r.numbers, batch.FirstRow+uint64(i))
		if batch.ExactClock != nil {
			r.exact = append(r.exact, show(batch.ExactClock, i))
		}
	}
	return nil
}

func show(a arrow.Array, i int) string {
	if a.IsNull(i) {
		return "_"
	}
	switch a := a.(type) {
	case *array.Timestamp:
		return a.Value(i).ToTime(arrow.Nanosecond).Format("2006-01-02T15:04:05.999999999")
	case *array.Decimal128:
		return a.Value(i).BigInt().String()
	}
	return a.ValueStr(i)
}

func (r *result) Warn(warning *fault.Error) error {
	r.warnings = append(r.warnings, warning)
	return nil
}

func (*result) Credit() int64 { return 8 << 20 }

func (r *result) schema() string {
	if r.topic.Schema == nil {
		return ""
	}
	var fields []string
	for _, f := range r.topic.Schema.Fields() {
		fields = append(fields, f.Name+":"+strings.TrimSuffix(f.Type.String(), "[ns, tz=UTC]"))
	}
	return strings.Join(fields, "|")
}

// table returns the schema and the rows, a line each.
func (r *result) table() string { return strings.Join(append([]string{r.schema()}, r.rows...), "\n") }

func (r *result) String() string {
	text := fmt.Appendf(nil, "%s\nrows %v, error %v", r.table(), r.numbers, r.err)
	for _, w := range r.warnings {
		text = fmt.Appendf(text, "\n%s: %v", w.Kind, w)
		if w.RowNumber != nil {
			text = fmt.Appendf(text, " (row %d)", *w.RowNumber)
		}
	}
	return string(text)
}

func configOf(options ...string) sdk.Config {
	config := sdk.Config{Options: sdk.Options{}}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		config.Options[name] = value
	}
	return config
}

func readSource(src sdk.Source, config sdk.Config, req sdk.Request) *result {
	ctx, r := context.Background(), &result{}
	file, err := New().Open(ctx, src, config)
	if err != nil {
		return &result{err: err}
	}
	topics, err := file.Topics(ctx)
	if err != nil {
		return &result{err: err}
	}
	r.topic = topics[0]
	req.Topic = r.topic.Name
	if r.err = file.Read(ctx, &req, r); r.err == nil {
		r.err = file.Close()
	}
	return r
}

func readWith(text string, config sdk.Config, req sdk.Request) *result {
	return readSource(sdk.BytesSource("log.csv", []byte(text)), config, req)
}

// read also checks that the size of blocks and the number of workers change nothing.
func read(t *testing.T, text string, options ...string) *result {
	t.Helper()
	want := readWith(text, configOf(options...), sdk.Request{})
	for _, size := range []int{1 + len(text)/200, 23 + len(text)/7} {
		if got := readWith(text, configOf(options...), sdk.Request{BatchBytes: size, Workers: 3}); got.String() != want.String() {
			t.Fatalf("%.500q in blocks of %d bytes:\n%.2000s\nin one block:\n%.2000s", text, size, got, want)
		}
	}
	return want
}

// wantTable checks for that table, with no warning.
func wantTable(t *testing.T, r *result, want string) {
	t.Helper()
	if r.err != nil || len(r.warnings) > 0 || r.table() != want {
		t.Errorf("got\n%.2000s\nwant\n%s", r, want)
	}
}

func wantFault(t *testing.T, err error, kind fault.Kind, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %s", kind)
	}
	if got := fault.From(err, "").Kind; got != kind {
		t.Errorf("%v is %s, want %s", err, got, kind)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %q", err, word)
		}
	}
}
