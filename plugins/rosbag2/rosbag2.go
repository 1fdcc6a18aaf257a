// Package rosbag2 decodes the sqlite3 storage of ROS 2 bags, of every release. It reads
// through the source alone, so a database need not be local and nothing is written
// beside it.
package rosbag2

import (
	"fmt"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/chunked"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/plugins/rosbag2/internal/db3"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/cdr"
)

// New returns the decoder of the format "rosbag2".
func New() sdk.Decoder {
	layout := chunked.BagFolder()
	layout.Sidecars, layout.Scratch, layout.Numbered = []string{db3.WALEnding, "-journal"}, []string{"-shm"}, true
	return chunked.New(chunked.Format{
		Descriptor: sdk.Descriptor{
			Name:       "rosbag2",
			Version:    "1",
			Summary:    "ROS 2 bags in sqlite3 storage",
			Extensions: []string{".db3"},
			Magic:      []string{db3.Magic},
			Options: []sdk.Option{
				chunked.DefinitionsOption(),
				{Name: db3.WALOption, Kind: sdk.SettingOption, Help: "false leaves out the rows that are still in a -wal file"},
			},
			Layout:       layout,
			Capabilities: []sdk.Capability{sdk.CanOutlastUpdates},
		},
		NewReader: db3.NewReader,
		Parse:     parse,
	})
}

func parse(schema container.Schema, limits scan.Limits, _ chunked.Sample) (codec.Type, error) {
	switch {
	case schema.MessageEncoding != "cdr":
		return nil, chunked.UnknownEncoding(schema)
	case schema.Encoding == "ros2msg":
		return cdr.ParseMsg(schema.TypeName, []byte(schema.Definition), limits)
	case schema.Encoding == "ros2idl":
		return cdr.ParseIDL(schema.TypeName, []byte(schema.Definition), limits)
	}
	return nil, fmt.Errorf("there is no decoder for the %q definition of %s", schema.Encoding, schema.TypeName)
}
