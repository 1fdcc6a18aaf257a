package wire

import (
	"path/filepath"
	"strings"
)

// IsPluginName reports whether name can be that of a format or an encoding's plugin.
func IsPluginName(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}

// IsManifest reports whether the plugin at a path is a manifest, and no executable.
func IsManifest(path string) bool {
	return filepath.Ext(path) == ".yaml" || filepath.Ext(path) == ".yml"
}
