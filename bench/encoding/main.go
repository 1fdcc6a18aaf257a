// Command encoding serves the built-in CDR codec as unspool-encoding-plugged, to measure what
// a plugin costs: read a log with and without --option encoding=cdr:plugged.
package main

import (
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/cdr"
)

func main() {
	sdk.ServeEncoding(sdk.Encoding{Name: "plugged", Version: "1", Parse: func(c sdk.Channel, limits scan.Limits) (codec.Type, error) {
		return cdr.ParseMsg(c.SchemaName, c.Schema, limits)
	}})
}
