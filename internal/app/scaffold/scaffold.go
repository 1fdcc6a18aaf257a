// Package scaffold writes the files that `unspool plugin new` starts a decoder from.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/unspool/unspool/core/fault"
)

//go:embed template
var templates embed.FS

// A Language has a folder of templates.
type Language string

// The languages that have templates.
const (
	Go     Language = "go"
	Python Language = "python"
)

// A Module is a decoder to be written. Its fields and methods fill the templates.
type Module struct {
	// Name is the format's name.
	Name     string
	Language Language
	// SDK is only for Go.
	SDK *SDK
}

// Executable returns the name under which the host finds the decoder, which is also that
// of a Go module.
func (m Module) Executable() string { return "unspool-decoder-" + m.Name }

// Magic returns the first bytes of the sample format.
func (m Module) Magic() string { return strings.ToUpper(m.Name) + " LOG\n" }

// Sample returns the sample's path within the module.
func (m Module) Sample() string { return "testdata/sample." + m.Name }

type file struct {
	path    string
	content []byte
	// link makes the file a symbolic link to that name.
	link string
}

// Write creates the module's files in dir, and dir if it is missing. It writes all of
// them or none, and replaces nothing.
func (m Module) Write(dir string) error {
	if !isName(m.Name) {
		return fault.New(fault.InvalidRequest,
			"%q cannot name a format; use up to 64 lower-case letters, digits, - and _, with a letter first", m.Name)
	}
	files, err := m.files()
	if err != nil {
		return err
	}
	for i := range files {
		files[i].path = filepath.Join(dir, files[i].path)
		if _, err := os.Lstat(files[i].path); err == nil {
			return fault.New(fault.InvalidRequest, "%s exists already; choose another folder with --dir", files[i].path)
		}
	}
	for i, f := range files {
		if err := f.create(); err != nil {
			for _, written := range files[:i] {
				_ = os.Remove(written.path) // The first failure is the one to report.
			}
			return fault.New(fault.OutputError, "the module cannot be written: %w; choose another folder with --dir", err)
		}
	}
	return nil
}

func (m Module) files() ([]file, error) {
	files := []file{{path: m.Sample(), content: sample(m.Magic())}}
	switch m.Language {
	case Go:
		files = append(files, file{path: "go.sum", content: m.SDK.sums})
	case Python:
		// Python's tools want the ending .py, and --plugin-dir wants this name.
		files = append(files, file{path: m.Executable(), link: "decoder.py"})
	}
	folder := "template/" + string(m.Language)
	entries, err := templates.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		content, err := m.render(folder + "/" + entry.Name())
		if err != nil {
			return nil, err
		}
		files = append(files, file{path: strings.TrimSuffix(entry.Name(), ".tmpl"), content: content})
	}
	return files, nil
}

func isName(name string) bool {
	return name != "" && len(name) <= 64 && 'a' <= name[0] && name[0] <= 'z' &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}

func (m Module) render(path string) ([]byte, error) {
	t, err := template.ParseFS(templates, path)
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	err = t.Execute(&content, m)
	return content.Bytes(), err
}

func (f file) create() error {
	if err := os.MkdirAll(filepath.Dir(f.path), fs.ModePerm); err != nil {
		return err
	}
	if f.link != "" {
		return os.Symlink(f.link, f.path)
	}
	mode := fs.FileMode(0o666)
	if bytes.HasPrefix(f.content, []byte("#!")) {
		mode = fs.ModePerm
	}
	out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = out.Write(f.content)
	if err = errors.Join(err, out.Close()); err != nil {
		_ = os.Remove(f.path) // The first failure is the one to report.
	}
	return err
}
