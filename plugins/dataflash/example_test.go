package dataflash_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/plugins/dataflash"
	"github.com/unspool/unspool/sdk"
)

func ExampleNew() {
	data, err := os.ReadFile("testdata/flight.bin")
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	file, err := dataflash.New().Open(ctx, sdk.BytesSource("flight.bin", data), sdk.Config{})
	if err != nil {
		log.Fatal(err)
	}
	topics, _ := file.Topics(ctx)
	for _, f := range topics[1].Schema.Fields() {
		if unit := column.AnnotationOf(f).Unit; unit != "" {
			fmt.Println(topics[1].Name, f.Name, f.Type, unit)
		}
	}
	_ = file.Close()
	// Output:
	// ATT TimeUS uint64 µs
	// ATT Roll float64 deg
	// ATT Yaw float64 deg
	// ATT Climb int16 cm/s
}
