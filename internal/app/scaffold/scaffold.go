// Package scaffold writes the files that `unspool plugin new` starts a plugin from.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/wire"
)

//go:embed template
var templates embed.FS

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
			"%q cannot name a plugin; use up to 64 lower-case letters, digits, - and _, with a letter first", m.Name)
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
			removeAll(files[:i], dir)
			return fault.New(fault.OutputError, "the module cannot be written: %w; choose another folder with --dir", err)
		}
	}
	return nil
}

// removeAll removes files, and the folders within dir that this leaves empty.
func removeAll(files []file, dir string) {
	for _, f := range files {
		for name := f.path; name != filepath.Clean(dir) && os.Remove(name) == nil; {
			name = filepath.Dir(name)
		}
	}
}

// files renders the templates that all modules share, then the language's, then the kind's.
// A later one replaces an earlier one of its name, in which NAME stands for the module's.
func (m Module) files() ([]file, error) {
	files := []file{{path: m.Sample(), content: m.sample()}}
	folders := []string{"template", "template/" + string(m.Kind)}
	if m.Kind.HasCode() {
		folders = []string{"template", "template/" + string(m.Language), "template/" + string(m.Kind) + "/" + string(m.Language)}
	}
	for _, folder := range folders {
		paths, err := fs.Glob(templates, folder+"/*.tmpl")
		if err != nil {
			return nil, err
		}
		for _, source := range paths {
			content, err := m.render(source)
			if err != nil {
				return nil, err
			}
			name := strings.Replace(strings.TrimSuffix(path.Base(source), ".tmpl"), "NAME", m.Name, 1)
			files = append(slices.DeleteFunc(files, func(f file) bool { return f.path == name }), file{path: name, content: content})
		}
	}
	switch m.Language {
	case Go:
		files = append(files, m.SDK.files...)
	case Python:
		// Python's tools want the ending .py, and --plugin-dir wants this name.
		files = append(files, file{path: m.Executable(), link: m.Source()})
	}
	return files, nil
}

func isName(name string) bool {
	return wire.IsPluginName(name) && len(name) <= 64 && 'a' <= name[0] && name[0] <= 'z'
}

func (m Module) render(source string) ([]byte, error) {
	t, err := template.ParseFS(templates, source)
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
