package cli

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/util/printable"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/plugins/manifest"
	"github.com/unspool/unspool/registry"
)

func (h *host) pluginInstallCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "install PLUGIN",
		Short: "Copy a decoder, a manifest or an encoding to your plugin folder",
		Long: "Start a plugin to learn its name, and copy it to your plugin folder. It replaces an\n" +
			"executable or a manifest of the same format. A manifest takes its files along.\n" +
			"The copy of a Python script keeps to the Python that runs it now.\n" +
			"A plugin runs with your rights, so install only one that you trust.",
		Example: "  unspool plugin install ./unspool-decoder-rover\n  unspool plugin install decoder.py\n  unspool plugin install unspool-decoder-rover.yaml",
		Args:    needs("one executable or manifest", cobra.ExactArgs(1)),
		RunE:    func(cmd *cobra.Command, args []string) error { return h.install(cmd.Context(), args[0]) },
	}
}

func (h *host) install(ctx context.Context, executable string) error {
	dir, err := registry.UserDir()
	if err != nil {
		return err
	}
	if err := checkExecutable(executable); err != nil {
		return err
	}
	if executable, err = filepath.Abs(executable); err != nil {
		return err
	}
	h.config.Executables = []string{executable}
	r, err := h.openRegistry()
	if err != nil {
		return explainStart(executable, err)
	}
	plugins := slices.Concat(r.Plugins(ctx), r.Encodings(ctx))
	i := slices.IndexFunc(plugins, func(p registry.Plugin) bool { return p.Origin == executable })
	if i < 0 {
		return fault.New(fault.InvalidRequest, "UNSPOOL_ATTACH stands in for this format's plugin; unset it to install one")
	}
	if plugins[i].Err != nil {
		return plugins[i].Err
	}
	// Some systems cannot replace an executable that is running.
	h.cleanUp()
	plugin := plugins[i]
	earlier := installedAs(dir, plugin.Name, plugin.IsEncoding)
	target, interpreter, err := h.copyPlugin(&plugin, dir)
	if err != nil {
		return err
	}
	for _, path := range slices.DeleteFunc(earlier, func(path string) bool { return path == target }) {
		if err := removePlugin(path); err != nil {
			return err
		}
	}
	text := h.describeInstalled(plugin, target)
	if interpreter != "" {
		text += "\nIt runs with " + printable.String(interpreter) + "; install it again if that moves."
	}
	return printText(text)
}

// copyPlugin returns the copy's path, and the Python that it keeps to, if any. It gives p
// the copy's checksum.
func (h *host) copyPlugin(p *registry.Plugin, dir string) (target, interpreter string, err error) {
	if wire.IsManifest(p.Origin) {
		target = filepath.Join(dir, registry.ManifestName(p.Name))
		return target, "", manifest.Install(p.Origin, target)
	}
	target = filepath.Join(dir, registry.ExecutableName(p.Name))
	if p.IsEncoding {
		target = filepath.Join(dir, registry.EncodingExecutableName(p.Name))
	}
	line, err := pinnedInterpreter(p.Origin)
	if err == nil {
		p.SHA256, err = h.copyExecutable(p.Origin, target, line)
	}
	return target, line.interpreter, err
}

// copyExecutable puts a whole copy at target or leaves that as it was, and returns its
// checksum. A link at target is replaced, not written through: it may lead to
// somebody's build.
func (h *host) copyExecutable(source, target string, line firstLine) (sum string, err error) {
	staged, sum, err := h.stage(source, filepath.Dir(target), line)
	if err == nil && line.isScript {
		if err := h.tryCopy(staged); err != nil {
			return "", err
		}
	}
	if err == nil {
		err = os.Rename(staged, target)
	}
	if err != nil {
		return "", fault.New(fault.OutputError, "the plugin cannot be installed: %w; XDG_DATA_HOME chooses another folder", err)
	}
	return sum, nil
}

// stage copies an executable to a temporary name in dir.
func (h *host) stage(source, dir string, line firstLine) (path, sum string, err error) {
	in, err := os.Open(source)
	if err != nil {
		return "", "", err
	}
	defer in.Close() //nolint:errcheck // It was only read.
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", "", err
	}
	out, err := os.CreateTemp(dir, ".installing-")
	if err != nil {
		return "", "", err
	}
	h.atExit(func() { _ = os.Remove(out.Name()) }) // After the rename there is nothing to remove.
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(out, hash), line.replaceIn(in))
	return out.Name(), hex.EncodeToString(hash.Sum(nil)), errors.Join(err, out.Chmod(0o755), out.Sync(), out.Close())
}

// tryCopy starts a script away from its folder, whose other files it may have needed.
func (h *host) tryCopy(path string) error {
	r, err := registry.New(registry.Config{Executables: []string{path}, Timeout: h.config.Timeout})
	if err != nil {
		return fault.New(fault.InvalidRequest, "the script starts in its folder, but a copy of it alone does not; "+
			"install what it imports as a package, or use --plugin-dir: %v", err)
	}
	return r.Close()
}

// describeInstalled describes the new plugin. Its argument comes from a listing in which its
// folder was searched first.
func (h *host) describeInstalled(p registry.Plugin, target string) string {
	lines := []string{fmt.Sprintf("Installed %s as %s", strings.TrimSpace(p.Name+" "+p.Version), target)}
	others := p.Overrides
	if p.Origin != target && filepath.Base(p.Origin) == filepath.Base(target) && h.searchRank(p.Origin) >= 0 {
		others = append([]string{p.Origin}, others...)
	}
	for _, origin := range others {
		switch {
		case filepath.Dir(origin) == filepath.Dir(target):
			lines = append(lines, "It replaces the one that was installed there.")
		case origin == "bundled":
			lines = append(lines, fmt.Sprintf("It overrides the bundled %s decoder; `unspool plugin uninstall %[1]s` undoes that.", p.Name))
		case h.searchRank(origin) > h.searchRank(target):
			lines = append(lines, fmt.Sprintf("It overrides %s.", origin))
		default:
			lines = append(lines, fmt.Sprintf("%s is earlier on the plugin path, and is used instead.", origin))
		}
	}
	lines = append(lines, fmt.Sprintf("To run only this build: --plugin-sha256 %s=%s", p.Name, p.SHA256))
	return strings.Join(each.Map(lines, printable.String), "\n")
}
