package record_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/record"
)

func ExampleLog_Columns() {
	// The first line names the channels. Each record is a time in seconds and a byte for each.
	decoder := record.New(sdk.Descriptor{Name: "cells"}, func(log *record.Log) error {
		names, err := log.Line()
		if err != nil {
			return err
		}
		var columns []record.Column
		for name := range strings.SplitSeq(string(names), ",") {
			columns = append(columns, record.Column{Name: name, Type: record.Float32, Unit: "V"})
		}
		cells := log.Columns("/cells", columns...)
		for log.Next() {
			b, err := log.Bytes(1 + len(columns))
			if err != nil {
				return err
			}
			cells.Add(int64(b[0])*1e9, func(row record.Value) {
				for i, tenths := range b[1:] {
					row.Field(i).SetFloat(float64(tenths) / 10)
				}
			})
		}
		return nil
	})

	ctx := context.Background()
	file, err := decoder.Open(ctx, sdk.BytesSource("run.cells", []byte("left,right\n\x01\x25\x26")), sdk.Config{})
	if err != nil {
		panic(err)
	}
	topics, err := file.Topics(ctx)
	if err != nil {
		panic(err)
	}
	for _, f := range topics[0].Schema.Fields() {
		fmt.Println(f.Name, f.Type, column.AnnotationOf(f).Unit)
	}
	// Output:
	// left float32 V
	// right float32 V
}
