package unspool_test

import (
	"context"
	"fmt"
	"time"

	"github.com/unspool/unspool"
)

func ExampleLogs_ReadTopics() {
	ctx := context.Background()
	logs, err := unspool.Open(ctx, []string{"examples/data/drive.mcap"}, nil)
	if err != nil {
		panic(err)
	}
	defer logs.Close() //nolint:errcheck // Files are only read.

	rows, err := logs.ReadTopics(ctx, unspool.TopicsQuery{Topics: []string{"/*"}, End: unspool.FromStart(100 * time.Millisecond)})
	if err != nil {
		panic(err)
	}
	for run, err := range rows.Runs() {
		if err != nil {
			panic(err)
		}
		fmt.Println(run.Topic, run.End-run.Start)
	}
	// Output:
	// /imu 1
	// /odom 1
	// /scan 1
	// /tf 1
	// /imu 5
	// /odom 1
	// /tf 1
	// /imu 5
	// /odom 1
	// /tf 1
}
