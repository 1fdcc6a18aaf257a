// Command embed shows unspool as a library. It prints the hardest turn in the /imu
// topic of some logs:
//
//	go run ./examples/embed examples/data/drive.mcap
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool"
)

func main() {
	// Optional, and first if it is there: each decoder then runs in a process of its own.
	unspool.Isolate()
	log.SetFlags(0)
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, sources []string) error {
	logs, err := unspool.Open(ctx, sources, nil)
	if err != nil {
		return err
	}
	defer logs.Close() //nolint:errcheck // Files are only read.

	rows, err := logs.Read(ctx, unspool.Query{Topic: "/imu", Fields: []string{"angular_velocity.z"}})
	if err != nil {
		return err
	}
	err = printHardestTurn(rows)
	for _, warning := range rows.Warnings() {
		log.Print("warning: ", warning)
	}
	return err
}

func printHardestTurn(rows *unspool.Rows) error {
	var hardest float64
	var when int64
	for batch, err := range rows.Batches() {
		if err != nil {
			return err
		}
		// The columns are _row, _index and then the fields, here of a sensor_msgs/Imu.
		times := batch.Column(1).(*array.Int64)
		rates := batch.Column(2).(*array.Struct).Field(0).(*array.Float64)
		for i, rate := range rates.Float64Values() {
			if rates.IsValid(i) && math.Abs(rate) > math.Abs(hardest) {
				hardest, when = rate, times.Value(i)
			}
		}
		batch.Release()
	}
	_, err := fmt.Printf("%d rows; the hardest turn is %.4f rad/s, at %s\n",
		rows.Stats().Rows, hardest, time.Unix(0, when).UTC().Format(time.RFC3339Nano))
	return err
}
