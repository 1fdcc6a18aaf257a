package cli

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/unspool/unspool/registry"
)

// pluginDirs returns the folders that are searched for plugins, in order. Those in fallback
// rank after the bundled decoders, since an older release may have left its plugins there.
func (h *host) pluginDirs() (dirs, fallback []string) {
	if dir, ok := ownDir(); ok {
		fallback = []string{dir}
	}
	return slices.Concat(h.config.Dirs, registry.DefaultDirs()), fallback
}

// ownDir returns the folder of this executable, where pip also puts a package's scripts.
// One that everybody can write to, such as /tmp, must not supply code.
func ownDir() (string, bool) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", false
	}
	dir := filepath.Dir(self)
	info, err := os.Stat(dir)
	// On Windows, the mode says nothing about who may write.
	return dir, err == nil && (runtime.GOOS == "windows" || info.Mode()&0o002 == 0)
}

// searchRank returns the place of a file's folder among the plugin folders, or -1.
func (h *host) searchRank(path string) int {
	return slices.IndexFunc(slices.Concat(h.pluginDirs()), func(searched string) bool {
		absolute, err := filepath.Abs(searched)
		return err == nil && absolute == filepath.Dir(path)
	})
}
