// Package rosbag decodes ROS 1 bags of format 2.0: indexed or not, closed or not,
// with chunks in lz4, in bz2 or uncompressed.
package rosbag

import (
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/plugins/internal/chunked"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/plugins/rosbag/internal/bagfile"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/ros1"
)

// New returns the decoder of the format "rosbag".
func New() sdk.Decoder {
	return chunked.New(chunked.Format{
		Descriptor: sdk.Descriptor{
			Name:       "rosbag",
			Version:    "1",
			Summary:    "ROS 1 bags",
			Extensions: []string{".bag", ".bag.active"},
			Magic:      bagfile.Magics(),
			Options:    []sdk.Option{chunked.DefinitionsOption()},
			// The recorder stores a name as it was typed.
			OptionalSlash: true,
		},
		MayScan:   true,
		NewReader: bagfile.NewReader,
		Parse: func(schema container.Schema, limits scan.Limits, _ chunked.Sample) (codec.Type, error) {
			if schema.MessageEncoding != "ros1" {
				return nil, chunked.UnknownEncoding(schema)
			}
			return ros1.Parse(schema.TypeName, []byte(schema.Definition), limits)
		},
	})
}
