package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/plugins/manifest"
)

// pluginStamp changes when a plugin in the folders, or a file that a manifest names, is added,
// changed or removed.
func pluginStamp(dirs []string) string {
	var stamp strings.Builder
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // A folder that is not there has no plugins.
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), "unspool-decoder-") && !strings.HasPrefix(entry.Name(), "unspool-encoding-") {
				continue
			}
			paths := []string{filepath.Join(dir, entry.Name())}
			if filepath.Ext(entry.Name()) == ".yaml" {
				paths = slices.Concat(paths, manifest.Files(paths[0]))
			}
			for _, path := range paths {
				if info, err := os.Stat(path); err == nil {
					stamp.WriteString(storage.Fingerprint(path, info))
				}
			}
		}
	}
	return stamp.String()
}
