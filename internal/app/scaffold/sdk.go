package scaffold

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/unspool/unspool/core/fault"
)

const modulePath = "github.com/unspool/unspool"

// An SDK is a copy of unspool's source, for a new module to build against.
type SDK struct {
	Dir       string
	GoVersion string
	// Requirements are the source's own, each a path and a version. With them and its
	// checksums, a module builds without resolving anything.
	Requirements []string
	sums         []byte
}

// FindSDK reads the source in dir or, if that is empty, the source that this
// executable was built from.
func FindSDK(dir string) (*SDK, error) {
	if dir != "" {
		return readSDK(dir)
	}
	_, self, _, _ := runtime.Caller(0)
	return builtFrom(self)
}

// builtFrom is given this file's path as the compiler recorded it.
func builtFrom(self string) (*SDK, error) {
	const remedy = "unspool's module is not published, so name a copy of its source with --sdk PATH"
	if !filepath.IsAbs(self) {
		return nil, fault.New(fault.InvalidRequest, "this binary was built with -trimpath and does not know its source; %s", remedy)
	}
	dir := filepath.Join(self, "..", "..", "..", "..")
	sdk, err := readSDK(dir)
	if err != nil {
		return nil, fault.New(fault.InvalidRequest, "the source that this binary was built from is not in %s; %s", dir, remedy)
	}
	return sdk, nil
}

func readSDK(dir string) (*SDK, error) {
	notSource := func(cause any) error {
		return fault.New(fault.InvalidRequest, "%s is not unspool's source: %v; --sdk takes the folder with its go.mod", dir, cause)
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, notSource(err)
	}
	goMod, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	if err != nil {
		return nil, notSource(err)
	}
	found := directives(string(goMod))
	if len(found["module"]) != 1 || found["module"][0] != modulePath || len(found["go"]) != 1 {
		return nil, notSource("its go.mod is that of another module")
	}
	sums, err := os.ReadFile(filepath.Join(dir, "go.sum"))
	if err != nil {
		return nil, notSource(err)
	}
	return &SDK{Dir: absolute, GoVersion: found["go"][0], Requirements: found["require"], sums: sums}, nil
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
