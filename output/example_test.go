package output_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unspool/unspool"
	"github.com/unspool/unspool/output"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ExampleWriteFile() {
	ctx := context.Background()
	folder := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(folder) //nolint:errcheck // It is temporary.
	logs := must(unspool.Open(ctx, []string{"../examples/data/drive.mcap"}, nil))
	defer logs.Close() //nolint:errcheck // Files are only read.

	rows := must(logs.Read(ctx, unspool.Query{Topic: "/imu"}))
	if err := output.WriteFile(filepath.Join(folder, "out.parquet"), output.Parquet, rows); err != nil {
		panic(err)
	}

	// The file records its topic, so it reads back under the same name.
	written := must(unspool.Open(ctx, []string{folder}, nil))
	defer written.Close() //nolint:errcheck // Files are only read.
	fmt.Println(must(written.Schema("/imu")).HasField("angular_velocity"))
	// Output: true
}

func ExampleWrite() {
	ctx := context.Background()
	logs := must(unspool.Open(ctx, []string{"../examples/data/drive.mcap"}, nil))
	defer logs.Close() //nolint:errcheck // Files are only read.

	rows := must(logs.Read(ctx, unspool.Query{Topic: "/odom", Fields: []string{"child_frame_id"}, Limit: new(uint64(1))}))
	if err := output.Write(os.Stdout, output.JSONL, rows); err != nil {
		panic(err)
	}
	// Output: {"_row":0,"_index":1700000000000000000,"child_frame_id":"base_link"}
}

func ExampleWriter() {
	schema := arrow.NewSchema([]arrow.Field{{Name: "speed", Type: arrow.PrimitiveTypes.Float64}}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"speed": 1.5}, {"speed": 2}]`))
	if err != nil {
		panic(err)
	}
	defer batch.Release()

	w := must(output.New(os.Stdout, output.CSV, schema))
	defer w.Abort()
	if err := w.Write(batch); err != nil {
		panic(err)
	}
	if err := w.Close(); err != nil {
		panic(err)
	}
	// Output:
	// speed
	// 1.5
	// 2.0
}
