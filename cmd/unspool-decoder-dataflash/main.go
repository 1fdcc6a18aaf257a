// Command unspool-decoder-dataflash is the bundled dataflash plugin as an executable of its own.
package main

import (
	"github.com/unspool/unspool/plugins/dataflash"
	"github.com/unspool/unspool/sdk"
)

func main() { sdk.Serve(dataflash.New()) }
