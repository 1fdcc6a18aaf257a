package chunked

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/internal/container"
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

// DefinitionsOption is for the descriptor of a format whose ROS messages may come without
// their definitions.
func DefinitionsOption() sdk.Option {
	return sdk.Option{Name: rosdefs.Option, Kind: sdk.PathOption, Help: "a folder with the .msg files of the ROS types that the log does not define"}
}

// asStored returns what a schema says of a ROS type. For any other, isROS is false.
func asStored(s container.Schema) (stored rosdefs.Stored, isROS bool) {
	stored = rosdefs.Stored{TypeName: s.TypeName, Definition: s.Definition, Encoding: s.Encoding, MD5: s.MD5}
	isBlank := strings.TrimSpace(s.Definition) == ""
	switch s.MessageEncoding {
	case "ros1":
		stored.Encoding, isROS = "ros1msg", s.Encoding == "ros1msg" || isBlank
	case "cdr":
		// Jazzy calls the text of a service "unknown" if it uses no other type.
		isROS = slices.Contains([]string{"ros2msg", "ros2idl", "unknown"}, s.Encoding) || isBlank
	}
	return stored, isROS && s.TypeName != ""
}

// storedDefinitions yields those of the file's ROS channels.
func (f *file) storedDefinitions(yield func(rosdefs.Stored) bool) {
	for _, c := range f.index.Channels {
		stored, isROS := asStored(c.Schema)
		if isROS && f.bytes.CheckRecord(0, int64(len(stored.Definition))) == nil && !yield(stored) {
			return
		}
	}
}

// define gives a ROS type the definition that the file lacks or has wrong. It fails only
// if the file cannot be read.
func (f *file) define(ctx context.Context, name string, v *variant) (readErr error) {
	stored, isROS := asStored(v.Schema)
	if f.raw || !isROS {
		return nil
	}
	found, err := f.definitions.Resolve(stored, v.codec, v.err, func(yield func([]byte) bool) {
		readErr = cmp.Or(readErr, f.sample(ctx, name, channelsOf(v), yield))
	})
	if v.parsed = (parsed{err: err}); err == nil {
		v.codec, v.volatile = found, found.Volatile
	}
	if errors.Is(readErr, fault.LimitExceeded) || errors.Is(readErr, fault.UnsupportedEncoding) {
		return nil // A read of the topic meets it again.
	}
	return readErr
}
