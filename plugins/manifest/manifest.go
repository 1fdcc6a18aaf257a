// Package manifest makes a decoder of a file unspool-decoder-NAME.yaml, which describes a log of
// C structs or names a dump tool. docs/adding-a-format.md shows both.
package manifest

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/internal/command"
	"github.com/unspool/unspool/plugins/internal/layout"
	"github.com/unspool/unspool/sdk"
)

// Load returns the decoder of a manifest, and is a registry.ManifestLoader. The decoder's version
// changes with the manifest and each file that it names. cacheDir, unless it is empty, keeps the
// outputs of a command between runs.
//
// A manifest is trusted like an executable, since it may run one.
func Load(path, cacheDir string) (decoder sdk.Decoder, sha256 string, _ error) {
	m, err := read(path)
	if err == nil {
		sha256, err = m.checksum()
	}
	if err == nil {
		decoder, err = m.decoder(sha256, cacheDir)
	}
	if err != nil {
		return nil, "", fault.From(err, fault.InvalidRequest).InFile(path)
	}
	return decoder, sha256, nil
}

// Files returns the paths of the files that a manifest names, or nil if it cannot be read.
func Files(path string) (paths []string) {
	if m, err := read(path); err == nil {
		for _, name := range m.files() {
			paths = append(paths, m.resolve(name))
		}
	}
	return paths
}

// manifestVersion is the one version of the format so far.
const manifestVersion = 1

type manifest struct {
	ManifestVersion int      `yaml:"manifest_version"`
	Name            string   `yaml:"name"`
	Version         string   `yaml:"version"`
	Summary         string   `yaml:"summary"`
	Extensions      []string `yaml:"extensions"`
	// Magic may be given as !!binary, for bytes that are no text.
	Magic   string          `yaml:"magic" json:"-"`
	Layout  *layout.Config  `yaml:"layout"`
	Command *command.Config `yaml:"command"`
	// Folder is where the paths start, if that is not the manifest's own.
	Folder string `yaml:"folder" json:"-"`

	// dir is Folder as an absolute path.
	dir string
}

func (m *manifest) check() error {
	switch {
	case m.Name == "" || strings.Trim(m.Name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "":
		return fmt.Errorf("name is %q; it must have lower-case letters, digits, - and _", m.Name)
	case len(m.Extensions) == 0 && m.Magic == "":
		return errors.New("extensions is missing, and no file would be recognised; list some, as in [.rvr]")
	case slices.ContainsFunc(m.Extensions, func(e string) bool { return len(e) < 2 || e[0] != '.' }):
		return fmt.Errorf("extensions is %q; each must start with a dot", m.Extensions)
	case (m.Layout == nil) == (m.Command == nil):
		return errors.New("it needs exactly one of layout and command")
	}
	return nil
}

// files returns the paths that the manifest names, as it has them.
func (m *manifest) files() []string {
	if m.Layout != nil {
		return m.Layout.Files()
	}
	return m.Command.FilesIn(m.dir)
}

func (m *manifest) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(m.dir, path)
}

// checksum leaves out comments and places, so that an installed copy has the same.
func (m *manifest) checksum() (string, error) {
	sum := sha256.New()
	if err := json.NewEncoder(sum).Encode([]any{m, []byte(m.Magic)}); err != nil {
		return "", err
	}
	for _, name := range m.files() {
		size, err := copyFile(sum, m.resolve(name))
		if err != nil {
			return "", fmt.Errorf("it names %s, which cannot be read: %w; its paths start at %s", name, err, m.dir)
		}
		_, _ = fmt.Fprintln(sum, size)
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func copyFile(w io.Writer, path string) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, errors.Unwrap(err)
	}
	defer file.Close() //nolint:errcheck // It was only read.
	return io.Copy(w, file)
}

func (m *manifest) decoder(checksum, cacheDir string) (sdk.Decoder, error) {
	format := sdk.Descriptor{Name: m.Name, Version: cmp.Or(m.Version, "0") + "+" + checksum[:12], Summary: m.Summary, Extensions: m.Extensions}
	if m.Magic != "" {
		format.Magic = []string{m.Magic}
	}
	if m.Layout != nil {
		return layout.New(format, *m.Layout, m.dir)
	}
	return command.New(format, *m.Command, m.dir, cacheDir)
}
