package atomicfile

import (
	"os"
	"path/filepath"
	"strings"
)

// RemoveLeftovers removes the temporary files that killed processes were writing for path.
// The caller makes sure that no living one does. What cannot be removed does no harm.
func RemoveLeftovers(path string) {
	folder, name := filepath.Split(path)
	entries, _ := os.ReadDir(folder + ".")
	for _, entry := range entries {
		if rest, ok := strings.CutPrefix(entry.Name(), "."+name+"."); ok && len(rest) == len("0123456789.tmp") && strings.HasSuffix(rest, ".tmp") {
			_ = os.Remove(folder + entry.Name())
		}
	}
}
