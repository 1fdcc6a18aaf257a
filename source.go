package unspool

import (
	"embed"
	"io/fs"
)

// Only this package lies above all of these. The linker leaves them out of a program that
// does not call SDKSource, and one that does reads them only when asked.
//
//go:embed go.mod go.sum LICENSE core sdk
//go:embed internal/annotation internal/camera internal/expr internal/fieldindex internal/filter internal/op internal/tf internal/union internal/util internal/video internal/wire
var sdkSource embed.FS

// SDKSource returns the part of this module that a plugin builds against: go.mod, go.sum, and
// the packages under sdk and core with all that they import. `unspool plugin new` copies it.
func SDKSource() fs.FS { return sdkSource }
