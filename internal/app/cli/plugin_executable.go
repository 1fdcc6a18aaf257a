package cli

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"syscall"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/wire"
)

const nameTheBuild = "build the decoder, and name the executable that results"

// checkExecutable refuses what cannot be a plugin as an invalid request, so that it is not
// reported as a crash.
func checkExecutable(path string) error {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return fault.New(fault.InvalidRequest, "there is no file %s; %s", path, nameTheBuild)
	case err != nil:
		return fault.New(fault.InvalidRequest, "the plugin cannot be reached: %w", err)
	case info.IsDir():
		return fault.New(fault.InvalidRequest, "%s is a folder; %s", path, nameTheBuild)
	case !info.Mode().IsRegular():
		return fault.New(fault.InvalidRequest, "%s is not a regular file; %s", path, nameTheBuild)
	case runtime.GOOS != "windows" && info.Mode()&0o111 == 0 && !wire.IsManifest(path):
		return fault.New(fault.InvalidRequest, "%s is not executable; if it is a decoder, `chmod +x` it, or else %s", path, nameTheBuild)
	}
	return nil
}

// explainStart gives a remedy to the failure of a file that the system cannot run, or
// that runs with the wrong Python.
func explainStart(path string, err error) error {
	// The registry keeps only the text of the system's error.
	if errors.Is(err, fault.PluginCrashed) && strings.HasSuffix(err.Error(), syscall.ENOEXEC.Error()) {
		return fault.New(fault.InvalidRequest, "%s is not a program for %s/%s; a script needs a #! line, or else %s",
			path, runtime.GOOS, runtime.GOARCH, nameTheBuild)
	}
	if errors.Is(err, fault.PluginCrashed) && strings.Contains(err.Error(), "ModuleNotFoundError") {
		return fault.New(fault.PluginCrashed, "%s lacks a Python package; activate a virtual environment that has unspool[plugin] and the parser: %v", path, err)
	}
	return err
}
