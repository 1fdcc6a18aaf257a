package core_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
)

func exampleOpener() core.FileDecoderOpener {
	run := parseFile(nil, "speed float64", []string{`100 {"speed": 0.5}`, `200 {"speed": 1.5}`, `300 {"speed": 2.5}`})
	return newOpener(map[string]*memFile{"run-7": run}, manner{maxRows: 10})
}

func ExampleExecute() {
	plan, err := core.ParsePlan([]byte(`{
		"plan_version": 1,
		"window": {"start": 200, "end": 300},
		"projection": {"fields": [{"path": ["speed"]}]},
		"partitions": [{
			"timestamp": {"kind": "message_log_time"},
			"scan_tasks": [{"object": {"fs_node_id": "run-7"}, "format": "mem"}]
		}]
	}`))
	if err != nil {
		log.Fatal(err)
	}
	// A program that reads files passes a *registry.Registry as the opener.
	result, err := core.Execute(context.Background(), plan, exampleOpener(), core.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for batch, err := range result.Batches() {
		if err != nil {
			log.Fatal(err)
		}
		for i := range int(batch.NumRows()) {
			fmt.Println(batch.Column(0).ValueStr(i), batch.Column(1).ValueStr(i), batch.Column(2).ValueStr(i))
		}
		batch.Release()
	}
	// Output:
	// 1 200 1.5
	// 2 300 2.5
}

func ExampleParsePlan() {
	_, err := core.ParsePlan([]byte(`{"plan_version": 2}`))
	fmt.Println(errors.Is(err, fault.InvalidPlan), err)
	// Output: true plan_version is 2, and this release reads version 1
}

func ExampleLeafMostPaths() {
	fmt.Println(core.LeafMostPaths([]fieldpath.Path{{"twist"}, {"pose"}, {"pose", "position"}, {"twist"}}))
	// Output: [pose.position twist]
}

func ExampleAssign() {
	groups, err := core.Assign([]core.ScanTask{
		{Object: core.Object{ID: "run.mcap"}},
		{Object: core.Object{ID: "fix.parquet"}, Precedence: 1, Subtree: &core.FieldRef{Path: fieldpath.Path{"pose", "position"}}},
	}, []fieldpath.Path{{"pose"}})
	if err != nil {
		log.Fatal(err)
	}
	for _, group := range groups {
		fmt.Printf("%s %+v\n", group.Task.Object.ID, group.Fields)
	}
	// Output:
	// run.mcap [{Path:pose Excluded:[pose.position]}]
	// fix.parquet [{Path:pose.position Excluded:[]}]
}
