package sdk_test

import (
	"fmt"

	"github.com/unspool/unspool/sdk"
)

func ExampleOptions_Types() {
	options := sdk.Options{sdk.WidenOption: "speed:float64, pos:x,y:TEXT", sdk.TypesOption: "speed:real"}
	fmt.Println(options.Types(sdk.WidenOption))
	fmt.Println(options.Types(sdk.TypesOption))
	// Output:
	// map[pos:x,y:utf8 speed:float64] <nil>
	// map[] option types is "speed:real"; it must be NAME:TYPE,... with bool, int64, float64, timestamp or utf8
}
