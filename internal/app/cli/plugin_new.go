package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/app/scaffold"
	"github.com/unspool/unspool/internal/util/printable"
)

type newFlags struct{ kind, language, dir, sdk string }

func (*host) pluginNewCommand() *cobra.Command {
	var flags newFlags
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Start a plugin for a format of your own, with a sample",
		Long: `Start a plugin for a format of your own. It works as written, on a sample that comes with it.

  You have                                --kind     You write
  A log of C structs                      layout     No code
  A dump tool, in any language            command    No code
  Your own payloads in MCAP or a bag      encoding   One function
  Your own framing                        record     One loop
  An index, or a columnar format          batch      A decoder`,
		Example: "  unspool plugin new rover\n  unspool plugin new rover --kind layout\n  unspool plugin new kv --kind encoding --lang python",
		Args:    needs("the format's name", cobra.ExactArgs(1)),
		RunE: func(_ *cobra.Command, args []string) error {
			module, dir, err := flags.module(args[0])
			if err != nil {
				return err
			}
			if err := module.Write(dir); err != nil {
				return err
			}
			return printText(nextSteps(module, dir))
		},
	}
	cmd.Flags().StringVar(&flags.kind, "kind", string(scaffold.Record), "the `kind` of plugin: layout, command, encoding, record or batch")
	cmd.Flags().StringVar(&flags.language, "lang", "", "the `language` of a kind that has code: go or python (default go)")
	cmd.Flags().StringVar(&flags.dir, "dir", "", "write it in this `folder` (default unspool-decoder-NAME, or unspool-encoding-NAME)")
	cmd.Flags().StringVar(&flags.sdk, "sdk", "", "for Go, build against unspool's source in this `folder` (default a copy within the new module)")
	return cmd
}

// module returns what the flags ask for, and its folder.
func (f newFlags) module(name string) (module scaffold.Module, dir string, err error) {
	module = scaffold.Module{Name: name, Kind: scaffold.Kind(strings.ToLower(f.kind))}
	if module.Kind.HasCode() {
		module.Language = cmp.Or(scaffold.Language(strings.ToLower(f.language)), scaffold.Go)
	}
	dir = cmp.Or(f.dir, module.Executable())
	switch {
	case !slices.Contains(scaffold.Kinds(), module.Kind):
		err = fault.New(fault.InvalidRequest, "--kind %s has no template; there are layout, command, encoding, record and batch", f.kind)
	case !module.Kind.HasCode():
		if f.language != "" || f.sdk != "" {
			err = fault.New(fault.InvalidRequest, "a %s manifest has no code, so leave out --lang and --sdk", module.Kind)
		}
	case module.Language == scaffold.Go && f.sdk != "":
		module.SDK, err = scaffold.SDKIn(f.sdk, dir)
	case module.Language == scaffold.Go:
		module.SDK, err = scaffold.EmbeddedSDK()
	case module.Language != scaffold.Python:
		err = fault.New(fault.InvalidRequest,
			"--lang %s has no template; there are go and python, and --kind command runs a tool in any other language", f.language)
	case f.sdk != "":
		err = fault.New(fault.InvalidRequest, "--sdk is for Go; a plugin in Python imports the installed package unspool")
	case runtime.GOOS == "windows":
		err = fault.New(fault.InvalidRequest, "plugins in Python do not run on Windows; use WSL, or --lang go")
	}
	return module, dir, err
}

func nextSteps(module scaffold.Module, dir string) string {
	text := fmt.Sprintf("Wrote a working plugin to %s; %s is the file to change.\n", printable.String(dir), module.Source())
	switch module.Language {
	case scaffold.Go:
		text += fmt.Sprintf("unspool's module is not published, so go.mod points at its source in %s.\n\nIn the new folder:", printable.String(module.SDK.Dir))
	case scaffold.Python:
		text += "\nIn that folder, with a virtual environment active that has unspool[plugin]:"
	default:
		text += "\nIn that folder:"
	}
	return text + "\n  " + strings.Join(module.Steps(), "\n  ")
}
