// Command unspool-decoder-can is the bundled can plugin as an executable of its own.
package main

import (
	"github.com/unspool/unspool/plugins/can"
	"github.com/unspool/unspool/sdk"
)

func main() { sdk.Serve(can.New()) }
