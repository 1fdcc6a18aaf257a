package cstruct_test

import (
	"fmt"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec/cstruct"
)

func ExampleParse() {
	const header = `
		#include <stdint.h>
		#define CELLS 2
		struct battery { char pack[3]; uint16_t cell_mv[CELLS]; };
		void log_battery(const struct battery *b);`
	battery, err := cstruct.Parse("battery", []byte(header), scan.Limits{})
	if err != nil {
		panic(err)
	}
	program := battery.Compile(fieldpath.Selection{})
	table := column.NewTable(program.Schema())
	if _, err := program.Decode(table, [][]byte{{'A', '1', 0, 0, 0x74, 0x0e, 0x7e, 0x0e}}); err != nil {
		panic(err)
	}
	batch := table.Finish()
	defer batch.Release()
	fmt.Println(batch.Column(0), batch.Column(1))
	// Output: ["A1"] [[3700 3710]]
}
