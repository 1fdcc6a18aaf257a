// Command unspool-decoder-jsonl is the bundled jsonl plugin as an executable of its own.
package main

import (
	"github.com/unspool/unspool/plugins/jsonl"
	"github.com/unspool/unspool/sdk"
)

func main() { sdk.Serve(jsonl.New()) }
