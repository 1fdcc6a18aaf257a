package unspool_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/unspool/unspool"
)

func Example() {
	ctx := context.Background()
	logs, err := unspool.Open(ctx, []string{"examples/data/drive.mcap"}, nil)
	if err != nil {
		panic(err)
	}
	defer logs.Close() //nolint:errcheck // Files are only read.

	rows, err := logs.Read(ctx, unspool.Query{Topic: "/imu"})
	if err != nil {
		panic(err)
	}
	var count int64
	for batch, err := range rows.Batches() {
		if err != nil {
			panic(err)
		}
		count += batch.NumRows()
		batch.Release()
	}
	for _, warning := range rows.Warnings() {
		log.Print(warning)
	}
	fmt.Println(count, "rows")
	// Output: 500 rows
}

func ExampleOpen_missingFile() {
	_, err := unspool.Open(context.Background(), []string{"absent.mcap"}, nil)
	if failure, ok := errors.AsType[*unspool.Error](err); ok {
		fmt.Println(failure.Kind, failure.File)
	}
	// Output: source-not-found absent.mcap
}

func ExampleLogs_Topics() {
	ctx := context.Background()
	logs, err := unspool.Open(ctx, []string{"examples/data/imu.csv"}, nil)
	if err != nil {
		panic(err)
	}
	defer logs.Close() //nolint:errcheck // Files are only read.

	topics, err := logs.Topics(ctx)
	if err != nil {
		panic(err)
	}
	for _, topic := range topics {
		fmt.Println(topic.Name, topic.Rows)
	}
	// Output: imu 500
}

func ExampleLogs_Schema() {
	logs, err := unspool.Open(context.Background(), []string{"examples/data/drive.mcap"}, nil)
	if err != nil {
		panic(err)
	}
	defer logs.Close() //nolint:errcheck // Files are only read.

	schema, err := logs.Schema("/odom")
	if err != nil {
		panic(err)
	}
	for _, field := range schema.Fields() {
		fmt.Println(field.Name)
	}
	// Output:
	// header
	// child_frame_id
	// pose
	// twist
}

func ExampleLogs_Plan() {
	ctx := context.Background()
	logs, err := unspool.Open(ctx, []string{"examples/data/drive.mcap"}, nil)
	if err != nil {
		panic(err)
	}
	defer logs.Close() //nolint:errcheck // Files are only read.

	plan, err := logs.Plan(ctx, unspool.Query{
		Topic:  "/imu",
		Fields: []string{"angular_velocity.z"},
		Start:  unspool.FromStart(time.Second),
		Limit:  new(uint64(2)),
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(len(plan.Partitions), "file")

	rows, err := plan.Read(ctx)
	if err != nil {
		panic(err)
	}
	for batch, err := range rows.Batches() {
		if err != nil {
			panic(err)
		}
		fmt.Println(batch.ColumnName(0), batch.Column(0))
		batch.Release()
	}
	// Output:
	// 1 file
	// _row [100 101]
}
