// Command unspool-decoder-tum is the bundled tum plugin as an executable of its own.
package main

import (
	"github.com/unspool/unspool/plugins/csv"
	"github.com/unspool/unspool/sdk"
)

func main() { sdk.Serve(csv.NewTUM()) }
