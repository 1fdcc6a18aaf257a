// Package plugins lists the decoders that are bundled with the host. Each is an
// ordinary plugin, built on the public SDK alone.
package plugins

import (
	"github.com/unspool/unspool/plugins/arrow"
	"github.com/unspool/unspool/plugins/can"
	"github.com/unspool/unspool/plugins/csv"
	"github.com/unspool/unspool/plugins/dataflash"
	"github.com/unspool/unspool/plugins/jsonl"
	"github.com/unspool/unspool/plugins/mcap"
	"github.com/unspool/unspool/plugins/parquet"
	"github.com/unspool/unspool/plugins/rosbag"
	"github.com/unspool/unspool/plugins/rosbag2"
	"github.com/unspool/unspool/plugins/ulog"
	"github.com/unspool/unspool/plugins/wpilog"
	"github.com/unspool/unspool/sdk"
)

// All returns the bundled decoders, for registry.Bundle.
func All() []sdk.Decoder {
	return []sdk.Decoder{
		mcap.New(), rosbag.New(), rosbag2.New(), ulog.New(), dataflash.New(), parquet.New(),
		csv.New(), csv.NewTUM(), jsonl.New(), arrow.New(), wpilog.New(), can.New(),
	}
}
