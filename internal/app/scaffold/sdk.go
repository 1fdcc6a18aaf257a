package scaffold

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/unspool/unspool"
	"github.com/unspool/unspool/core/fault"
)

const modulePath = "github.com/unspool/unspool"

// sdkFolder is where a new Go module gets its copy of the SDK.
const sdkFolder = "unspool-sdk"

// An SDK is unspool's source, for a new module to build against.
type SDK struct {
	// Dir is the path in go.mod: absolute, or relative to the module.
	Dir       string
	GoVersion string
	// Requirements are the source's own, each a path and a version. With them and its
	// checksums, a module builds without resolving anything.
	Requirements []string
	// files are those that the module needs for it.
	files []file
}

// EmbeddedSDK returns the source in this executable, which is written into the module.
func EmbeddedSDK() (*SDK, error) {
	source := unspool.SDKSource()
	sdk, err := readSDK(source, "./"+sdkFolder)
	if err != nil {
		return nil, err
	}
	return sdk, fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata" || name == "sdk/codec/internal/rostest":
			return fs.SkipDir
		case entry.IsDir() || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		content, err := fs.ReadFile(source, name)
		sdk.files = append(sdk.files, file{path: path.Join(sdkFolder, name), content: content})
		return err
	})
}

// SDKIn returns the source in dir, for the module in moduleDir. A relative path stays
// relative, so that the two folders can move together.
func SDKIn(dir, moduleDir string) (*SDK, error) {
	seen, err := seenFrom(moduleDir, dir)
	if err != nil {
		return nil, fault.New(fault.InvalidRequest, "%s cannot be reached from %s: %w; give --sdk an absolute path", dir, moduleDir, err)
	}
	sdk, err := readSDK(os.DirFS(dir), seen)
	if err != nil {
		return nil, fault.New(fault.InvalidRequest, "%s is not unspool's source: %v; --sdk takes the folder with its go.mod", dir, err)
	}
	return sdk, nil
}

func seenFrom(base, dir string) (string, error) {
	if filepath.IsAbs(dir) {
		return filepath.Clean(dir), nil
	}
	base, err := filepath.Abs(base)
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err == nil {
		dir, err = filepath.Rel(base, dir)
	}
	// Go takes a path that starts otherwise for a module's.
	switch dir = filepath.ToSlash(dir); {
	case dir == "..":
		dir += "/"
	case !strings.HasPrefix(dir, "../"):
		dir = "./" + dir
	}
	return dir, err
}

func readSDK(source fs.FS, dir string) (*SDK, error) {
	goMod, err := fs.ReadFile(source, "go.mod")
	if err != nil {
		return nil, err
	}
	found := directives(string(goMod))
	if len(found["module"]) != 1 || found["module"][0] != modulePath || len(found["go"]) != 1 {
		return nil, errors.New("its go.mod is that of another module")
	}
	sums, err := fs.ReadFile(source, "go.sum")
	return &SDK{Dir: dir, GoVersion: found["go"][0], Requirements: found["require"], files: []file{{path: "go.sum", content: sums}}}, err
}

// directives returns the arguments of a go.mod's lines by their verb.
func directives(goMod string) map[string][]string {
	found := map[string][]string{}
	var block string
	for line := range strings.Lines(goMod) {
		line, _, _ = strings.Cut(line, "//")
		switch words := strings.Fields(line); {
		case len(words) == 0:
		case words[0] == ")":
			block = ""
		case block != "":
			found[block] = append(found[block], strings.Join(words, " "))
		case words[len(words)-1] == "(":
			block = words[0]
		default:
			found[words[0]] = append(found[words[0]], strings.Join(words[1:], " "))
		}
	}
	return found
}
