package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/unspool/unspool/plugins/csv"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

// toy is CSV under another name.
type toy struct{ sdk.Decoder }

func (d toy) Descriptor() sdk.Descriptor {
	descriptor := d.Decoder.Descriptor()
	descriptor.Name, descriptor.Extensions = "toy", []string{".toy"}
	return descriptor
}

func serveToy() { sdk.Serve(toy{csv.New()}) }

// TestPluginScripts runs testdata/plugin. $TOY is a plugin's executable, and $TOYSUM
// its checksum.
func TestPluginScripts(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	executable, err := os.ReadFile(self)
	path := filepath.Join(t.TempDir(), registry.ExecutableName("toy"))
	if err = errors.Join(err, os.WriteFile(path, executable, 0o700)); err != nil {
		t.Fatal(err)
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(executable))
	testscript.Run(t, testscript.Params{
		Dir: "testdata/plugin",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("XDG_DATA_HOME", filepath.Join(env.WorkDir, "share"))
			env.Setenv("TOY", path)
			env.Setenv("TOYDIR", filepath.Dir(path))
			env.Setenv("TOYSUM", sum)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"fails": scriptFails},
	})
}
