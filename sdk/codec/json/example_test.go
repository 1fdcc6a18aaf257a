package json_test

import (
	"fmt"
	"log"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec/json"
)

func ExampleParse() {
	const schema = `{"properties": {"sensor": {"type": "string"}, "level": {"type": "integer"}}}`
	reading, err := json.Parse([]byte(schema), scan.Limits{})
	if err != nil {
		log.Fatal(err)
	}
	program := reading.Compile(fieldpath.Select(fieldpath.Path{"level"}))
	table := column.NewTable(program.Schema())
	n, err := program.Decode(table, [][]byte{
		[]byte(`{"level": 7, "sensor": "a"}`),
		[]byte(`{"sensor": "b"}`),
		[]byte(`{"level": 0.5}`),
	})
	batch := table.Finish()
	defer batch.Release()
	fmt.Println(batch.ColumnName(0), batch.Column(0))
	fmt.Println(n, err)
	// Output:
	// level [7 (null)]
	// 2 level has 0.5, which is not an int64; --option infer=true takes the columns from the messages, and --option raw=true gives the payloads
}

func ExampleInfer() {
	status, err := json.Infer([][]byte{
		[]byte(`{"time_ns": 1700000000000000001, "speed": 0}`),
		[]byte(`{"time_ns": 1700000000010000001, "docked": true}`),
	}, scan.Limits{})
	if err != nil {
		log.Fatal(err)
	}
	for _, field := range status.Schema().Fields() {
		fmt.Println(field.Name, field.Type)
	}
	// Output:
	// time_ns int64
	// speed float64
	// docked bool
}

func ExampleSurvey() {
	first, second := json.NewSurvey(scan.Limits{}), json.NewSurvey(scan.Limits{})
	fmt.Println(first.Add([]byte(`{"volts": 24}`)), second.Add([]byte(`{"volts": 23.5, "low": true}`)), first.Merge(second))
	rowType, err := first.Type(nil)
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, f := range rowType.Schema().Fields() {
		fmt.Println(f.Name, f.Type)
	}
	// Output:
	// <nil> <nil> <nil>
	// volts float64
	// low bool
}
