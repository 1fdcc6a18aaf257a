// Package paths resolves the paths that a manifest and its headers name.
package paths

import "path/filepath"

// Resolve returns where a path leads from dir.
func Resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
