package chunked

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec/rosdefs"
)

// BagFolder returns the layout of a ROS 2 bag, whatever its storage.
func BagFolder() sdk.Layout {
	return sdk.Layout{
		Manifest: "metadata.yaml", ManifestKeys: []string{"rosbag2_bagfile_information", "relative_file_paths"},
		// Newer recorders write 0_drive_2026_06_01-12_00_50, in local time, where older ones wrote drive_0.
		PieceName: `(?P<number>\d+)_(?P<name>.*)_(?P<time>\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d)`,
	}
}

// DefinitionsOption is for the descriptor of a format whose CDR messages may come without
// their definitions.
func DefinitionsOption() sdk.Option {
	return sdk.Option{Name: rosdefs.Option, Kind: sdk.PathOption, Help: "a folder with the .msg files of the ROS 2 types that the log does not define"}
}

// define gives a ROS 2 type the definition that the file lacks or has wrong. It fails only
// if the file cannot be read.
func (f *file) define(ctx context.Context, name string, v *variant) (readErr error) {
	isBlank := strings.TrimSpace(v.Definition) == ""
	isROS := slices.Contains([]string{"ros2msg", "ros2idl"}, v.Encoding) || isBlank
	if f.raw || v.lost || v.MessageEncoding != "cdr" || v.TypeName == "" || !isROS {
		return nil
	}
	sample := func(yield func([]byte) bool) { readErr = f.sample(ctx, name, channelsOf(v), yield) }
	var found *rosdefs.Type
	var err error
	if isBlank {
		found, err = f.definitions.Find(v.TypeName, sample)
	}
	// The definition of a message without fields is blank too.
	if !isBlank || v.err == nil && errors.Is(err, rosdefs.ErrUnknown) {
		found, err = f.definitions.Check(v.TypeName, v.codec, v.err, sample)
	}
	if v.parsed = (parsed{err: err}); err == nil {
		v.codec, v.volatile = found, found.Volatile
	}
	if errors.Is(readErr, fault.LimitExceeded) || errors.Is(readErr, fault.UnsupportedEncoding) {
		return nil // A read of the topic meets it again.
	}
	return readErr
}
