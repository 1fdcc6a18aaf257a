package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/util/printable"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

func (h *host) pluginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plugin",
		Short: "List, start, check, install and remove plugins",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(h.pluginListCommand(), h.pluginNewCommand(), h.pluginInstallCommand(), h.pluginUninstallCommand(), h.pluginTestCommand())
	return cmd
}

func (h *host) pluginListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the formats and encodings, with their options and where they come from",
		Args:  needs("no arguments", cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := h.openRegistry()
			if err != nil {
				return err
			}
			plugins := append(r.Plugins(cmd.Context()), r.Encodings(cmd.Context())...)
			if asJSON {
				return printJSON(each.Map(plugins, newPluginJSON))
			}
			return printText(strings.Join(each.Map(plugins, describePlugin), "\n\n"))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

type pluginJSON struct {
	Name         string           `json:"name"`
	Kind         string           `json:"kind,omitempty"`
	Version      string           `json:"version"`
	Summary      string           `json:"summary"`
	Origin       string           `json:"origin"`
	SHA256       string           `json:"sha256,omitempty"`
	Extensions   []string         `json:"extensions"`
	Capabilities []sdk.Capability `json:"capabilities"`
	Options      []optionJSON     `json:"options"`
	Overrides    []string         `json:"overrides"`
	Error        *fault.Error     `json:"error,omitempty"`
}

type optionJSON struct {
	Name string `json:"name"`
	Help string `json:"help"`
}

func newPluginJSON(p registry.Plugin) pluginJSON {
	return pluginJSON{
		Name: p.Name, Version: p.Version, Summary: p.Summary, Origin: p.Origin, SHA256: p.SHA256, Error: faultOf(p.Err), Kind: kindOf(p),
		Extensions: notNil(p.Extensions), Capabilities: notNil(p.Capabilities), Overrides: notNil(p.Overrides),
		Options: notNil(each.Map(p.Options, func(o sdk.Option) optionJSON { return optionJSON{o.Name, o.Help} })),
	}
}

// kindOf is empty for a format.
func kindOf(p registry.Plugin) string {
	if p.IsEncoding {
		return "encoding"
	}
	return ""
}

func notNil[T any](list []T) []T { return append([]T{}, list...) }

func describePlugin(p registry.Plugin) string {
	lines := []string{strings.TrimSpace(p.Name + " " + p.Version)}
	add := func(label, value string) {
		for line := range strings.Lines(value) {
			lines, label = append(lines, fmt.Sprintf("  %-13s %s", label, strings.TrimRight(line, "\n"))), ""
		}
	}
	if p.Summary != "" {
		lines[0] += ": " + p.Summary
	}
	add("kind", kindOf(p))
	add("origin", p.Origin)
	add("sha256", p.SHA256)
	add("overrides", strings.Join(p.Overrides, "\n"))
	add("extensions", strings.Join(p.Extensions, " "))
	add("capabilities", strings.Join(each.Map(p.Capabilities, func(c sdk.Capability) string { return string(c) }), " "))
	add("options", strings.Join(each.Map(p.Options, func(o sdk.Option) string { return o.Name + ": " + o.Help }), "\n"))
	if f := faultOf(p.Err); f != nil {
		add("not loaded", fmt.Sprintf("%s: %s", f.Kind, f))
	}
	return strings.Join(each.Map(lines, printable.String), "\n")
}
