package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/printable"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/plugins/manifest"
	"github.com/unspool/unspool/registry"
)

func (h *host) pluginUninstallCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "uninstall NAME",
		Short: "Remove a decoder, a manifest or an encoding from your plugin folder",
		Long: "Remove a decoder, a manifest or an encoding from your plugin folder, without starting it.\n" +
			"If a format and an encoding share the name, say unspool-decoder-NAME or unspool-encoding-NAME.",
		Example: "  unspool plugin uninstall rover",
		Args:    needs("one plugin's name", cobra.ExactArgs(1)),
		RunE:    func(cmd *cobra.Command, args []string) error { return h.uninstall(cmd.Context(), args[0]) },
	}
}

func (h *host) uninstall(ctx context.Context, given string) error {
	dir, err := registry.UserDir()
	if err != nil {
		return err
	}
	name := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(given), ".exe"), ".yaml")
	name, onlyFormat := strings.CutPrefix(name, "unspool-decoder-")
	name, onlyEncoding := strings.CutPrefix(name, "unspool-encoding-")
	if !wire.IsPluginName(name) {
		return fault.New(fault.InvalidRequest, "no plugin can have the name %q; `unspool plugin list` shows the names", given)
	}
	var formats, encodings []string
	if !onlyEncoding {
		formats = installedAs(dir, name, false)
	}
	if !onlyFormat {
		encodings = installedAs(dir, name, true)
	}
	switch {
	case len(formats) > 0 && len(encodings) > 0:
		return fault.New(fault.InvalidRequest, "%s is both a format and an encoding; name unspool-decoder-%[1]s or unspool-encoding-%[1]s", name)
	case len(formats)+len(encodings) == 0:
		return h.notInstalled(ctx, name, dir)
	}
	for _, path := range slices.Concat(formats, encodings) {
		if err := removePlugin(path); err != nil {
			return err
		}
		if err := printText("Removed " + printable.String(path)); err != nil {
			return err
		}
	}
	return nil
}

// installedAs returns the files in dir that stand for a format, or for an encoding.
func installedAs(dir, name string, isEncoding bool) (paths []string) {
	files := []string{registry.ExecutableName(name), registry.ManifestName(name), "unspool-decoder-" + name + ".yml"}
	if isEncoding {
		files = []string{registry.EncodingExecutableName(name)}
	}
	for _, file := range files {
		// A link that leads nowhere counts too.
		if info, err := os.Lstat(filepath.Join(dir, file)); err == nil && !info.IsDir() {
			paths = append(paths, filepath.Join(dir, file))
		}
	}
	return paths
}

func removePlugin(path string) error {
	remove := os.Remove
	if wire.IsManifest(path) {
		remove = manifest.Uninstall
	}
	if err := remove(path); err != nil {
		return fault.New(fault.OutputError, "the installed plugin cannot be removed: %w", err)
	}
	return nil
}

// notInstalled says where the plugin comes from instead.
func (h *host) notInstalled(ctx context.Context, name, dir string) error {
	r, err := h.openRegistry()
	if err != nil {
		return err
	}
	for _, p := range slices.Concat(r.Plugins(ctx), r.Encodings(ctx)) {
		switch {
		case p.Name != name || filepath.Dir(p.Origin) == dir:
		case p.Origin == "bundled":
			return fault.New(fault.InvalidRequest, "%s is bundled and cannot be removed; an installed plugin of that name would override it", name)
		case filepath.IsAbs(p.Origin):
			return fault.New(fault.InvalidRequest, "%s is not in your plugin folder, but is %s; remove it the way it was put there, as with `pip uninstall`", name, p.Origin)
		}
	}
	return fault.New(fault.InvalidRequest, "there is no plugin %s in %s; `unspool plugin list` shows the names", name, dir)
}
