// Command unspool-decoder-arrow is the bundled arrow plugin as an executable of its own.
package main

import (
	"github.com/unspool/unspool/plugins/arrow"
	"github.com/unspool/unspool/sdk"
)

func main() { sdk.Serve(arrow.New()) }
