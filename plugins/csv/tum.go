package csv

import (
	"context"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

// NewTUM returns the decoder of the format "tum": a trajectory as the TUM RGB-D benchmark, evo
// and most SLAM systems write it, with a line "timestamp tx ty tz qx qy qz qw" for each pose.
func NewTUM() sdk.Decoder { return tumDecoder{} }

type tumDecoder struct{}

func (tumDecoder) Descriptor() sdk.Descriptor {
	return sdk.Descriptor{
		Name:       "tum",
		Version:    "1",
		Summary:    "Trajectories in the TUM format",
		Extensions: []string{".tum"},
		Table:      true,

		Capabilities: []sdk.Capability{sdk.CanResume},
	}
}

func (tumDecoder) Open(ctx context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	o, err := parseOptions(sdk.Options{sdk.TypesOption: "*:float64"})
	if err != nil {
		return nil, err
	}
	o.tum = true
	return open(ctx, src, o, config)
}

const tumColumns = "timestamp tx ty tz qx qy qz qw"

// nameTrajectory gives the columns the format's names, unless the file contradicts them.
func (t *table) nameTrajectory() error {
	names := strings.Fields(tumColumns)
	if len(t.fields) != len(names) {
		return fault.New(fault.CorruptFile, "the file has %d columns, but a TUM trajectory has %s; read it with --format csv", len(t.fields), tumColumns)
	}
	if first, last := strings.ToLower(t.fields[4].name), strings.ToLower(t.fields[7].name); strings.HasSuffix(first, "w") && strings.HasSuffix(last, "z") {
		return fault.New(fault.CorruptFile, "the header puts the quaternion's w first, but a TUM trajectory has %s; read it with --format csv", tumColumns)
	}
	for i, name := range names {
		t.fields[i].name = name
	}
	return nil
}
