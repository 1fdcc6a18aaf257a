package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/app/scaffold"
	"github.com/unspool/unspool/internal/util/printable"
	"github.com/unspool/unspool/registry"
)

func (*host) pluginNewCommand() *cobra.Command {
	var dir, source, language string
	cmd := &cobra.Command{
		Use:     "new NAME",
		Short:   "Start a decoder for a format of your own, with a sample and a test",
		Example: "  unspool plugin new rover\n  unspool plugin new rover --lang python",
		Args:    needs("the format's name", cobra.ExactArgs(1)),
		RunE: func(_ *cobra.Command, args []string) error {
			module, err := newModule(args[0], language, source)
			if err != nil {
				return err
			}
			dir = cmp.Or(dir, module.Executable())
			if err := module.Write(dir); err != nil {
				return err
			}
			return printText(nextSteps(module, dir))
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "", "write the module in this `folder` (default unspool-decoder-NAME)")
	cmd.Flags().StringVar(&source, "sdk", "", "for Go, build against unspool's source in this `folder` (default the one this binary was built from)")
	cmd.Flags().StringVar(&language, "lang", "go", "the decoder's `language`: go or python")
	return cmd
}

func newModule(name, language, source string) (module scaffold.Module, err error) {
	module = scaffold.Module{Name: name, Language: scaffold.Language(strings.ToLower(language))}
	switch {
	case module.Language == scaffold.Go:
		module.SDK, err = scaffold.FindSDK(source)
	case module.Language != scaffold.Python:
		err = fault.New(fault.InvalidRequest,
			"--lang %s has no template; there are go and python, and docs/protocol.md says how to write a plugin in any other language", language)
	case source != "":
		err = fault.New(fault.InvalidRequest, "--sdk is for Go; a decoder in Python imports the installed package unspool")
	case runtime.GOOS == "windows":
		err = fault.New(fault.InvalidRequest, "decoders in Python do not run on Windows; use WSL, or --lang go")
	}
	return module, err
}

func nextSteps(module scaffold.Module, dir string) string {
	dir = printable.String(dir)
	if module.Language == scaffold.Python {
		return fmt.Sprintf(`Wrote a working decoder to %s; decoder.py is the file to change.

In that folder, with a virtual environment active that has unspool[plugin]:
  python3 -m unittest
  unspool plugin install decoder.py
  unspool read %s --topic /pose`, dir, module.Sample())
	}
	return fmt.Sprintf(`Wrote a working decoder to %s; main.go is the file to change.
unspool's module is not published, so go.mod points at its source in %s (--sdk chooses another).

In that folder:
  go test
  go build
  unspool plugin install ./%s
  unspool read %s --topic /pose`, dir, printable.String(module.SDK.Dir), registry.ExecutableName(module.Name), module.Sample())
}
