// Package mcap decodes MCAP files: indexed or not, closed or not, with chunks in
// zstd, in lz4 or uncompressed.
package mcap

import (
	"github.com/unspool/unspool/plugins/internal/chunked"
	"github.com/unspool/unspool/plugins/mcap/internal/mcapfile"
	"github.com/unspool/unspool/sdk"
)

// New returns the decoder of the format "mcap".
func New() sdk.Decoder {
	return chunked.New(chunked.Format{
		Descriptor: sdk.Descriptor{
			Name:       "mcap",
			Version:    "1",
			Summary:    "MCAP recordings, from ROS 2 and others",
			Extensions: []string{".mcap"},
			Magic:      []string{mcapfile.Magic},
			Options:    []sdk.Option{chunked.InferOption(), chunked.SampleOption(), chunked.DefinitionsOption(), chunked.VerifyOption()},
			Layout:     chunked.BagFolder(),
		},
		HasPublishTime: true,
		MayScan:        true,
		NewReader:      mcapfile.NewReader,
		Parse:          parse,
	})
}
