// Package manifest makes a decoder of a file unspool-decoder-NAME.yaml, which describes a log of
// C structs or names a dump tool. docs/adding-a-format.md shows both.
package manifest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/internal/command"
	"github.com/unspool/unspool/plugins/internal/layout"
	"github.com/unspool/unspool/plugins/internal/paths"
	"github.com/unspool/unspool/sdk"
)

// Load returns the decoder of a manifest, and is a registry.ManifestLoader. The decoder's version
// changes with the manifest and each file that it names. The cache, unless it is nil, keeps the
// outputs of a command between runs. With an error comes a decoder that only recognises files.
//
// A manifest is trusted like an executable, since it may run one.
func Load(path string, cache func(room int64) (folder string)) (decoder sdk.Decoder, sha256 string, _ error) {
	m, err := read(path)
	if err == nil {
		sha256, err = m.checksum()
	}
	if err == nil {
		decoder, err = m.decoder(sha256, cache)
	}
	if err != nil {
		err = fault.From(err, fault.InvalidRequest).InFile(path)
		return faulty{recognition(path), err}, "", err
	}
	return decoder, sha256, nil
}

// faulty is the decoder of a manifest that cannot be used.
type faulty struct {
	format sdk.Descriptor
	err    error
}

func (f faulty) Descriptor() sdk.Descriptor { return f.format }

func (f faulty) Open(context.Context, sdk.Source, sdk.Config) (sdk.File, error) { return nil, f.err }

// Files returns the paths of the files that a manifest names, or nil if it cannot be read.
func Files(path string) (files []string) {
	if m, err := read(path); err == nil {
		for _, name := range m.files {
			files = append(files, m.resolve(name))
		}
	}
	return files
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
	// files are those on which the decoder depends, by their paths from dir.
	files  []string
	header layout.Header
}

func (m *manifest) check() error {
	switch {
	case m.Name == "":
		return errors.New("name is missing")
	case len(m.Extensions) == 0 && m.Magic == "":
		return errors.New("extensions is missing, and no file would be recognised; list some, as in [.rvr]")
	case slices.ContainsFunc(m.Extensions, isNoExtension):
		return fmt.Errorf("extensions is %q; each must start with a dot", m.Extensions)
	case (m.Layout == nil) == (m.Command == nil):
		return errors.New("it needs exactly one of layout and command")
	}
	return nil
}

func isNoExtension(e string) bool { return len(e) < 2 || e[0] != '.' }

func (m *manifest) findFiles() (err error) {
	if m.Command != nil {
		m.files = m.Command.FilesIn(m.dir)
		return nil
	}
	m.header, err = layout.ReadHeader(*m.Layout, m.dir)
	m.files = m.header.Files
	return err
}

func (m *manifest) resolve(path string) string { return paths.Resolve(m.dir, path) }

// checksum leaves out comments and places, so that an installed copy has the same.
func (m *manifest) checksum() (string, error) {
	sum := sha256.New()
	if err := json.NewEncoder(sum).Encode([]any{m, []byte(m.Magic)}); err != nil {
		return "", err
	}
	for _, name := range m.files {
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

func (m *manifest) descriptor() sdk.Descriptor {
	format := sdk.Descriptor{Name: m.Name, Summary: m.Summary, Extensions: m.Extensions}
	if m.Magic != "" {
		format.Magic = []string{m.Magic}
	}
	return format
}

func (m *manifest) decoder(checksum string, cache func(int64) string) (sdk.Decoder, error) {
	format := m.descriptor()
	format.Version = cmp.Or(m.Version, "0") + "+" + checksum[:12]
	if m.Layout != nil {
		return layout.New(format, *m.Layout, m.header)
	}
	return command.New(format, *m.Command, m.dir, cache)
}
