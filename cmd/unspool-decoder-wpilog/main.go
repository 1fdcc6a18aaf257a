// Command unspool-decoder-wpilog is the bundled wpilog plugin as an executable of its own.
package main

import (
	"github.com/unspool/unspool/plugins/wpilog"
	"github.com/unspool/unspool/sdk"
)

func main() { sdk.Serve(wpilog.New()) }
