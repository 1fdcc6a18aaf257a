package manifest

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/unspool/unspool/core/fault"
)

// Install copies a manifest to target, in a plugin folder, with the files that it reaches by a
// relative path. A reader finds either the earlier copy or the new one, whole.
func Install(path, target string) error {
	m, err := read(path)
	if err != nil {
		return fault.From(err, fault.InvalidRequest).InFile(path)
	}
	earlier := fileFolders(target)
	if err := m.copyTo(target, path); err != nil {
		return fault.New(fault.OutputError, "the manifest cannot be installed: %w; XDG_DATA_HOME chooses another folder", err)
	}
	_ = removeAll(earlier) // What stays is never read.
	return nil
}

// Uninstall removes what [Install] has written to target.
func Uninstall(target string) error {
	return errors.Join(os.Remove(target), removeAll(fileFolders(target)))
}

// The files of an installed manifest lie in a folder with its name, filesInfix and a number.
const filesInfix = ".files-"

func fileFolders(target string) (folders []string) {
	entries, _ := os.ReadDir(filepath.Dir(target)) // A folder that is not there has none.
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), filepath.Base(target)+filesInfix) {
			folders = append(folders, filepath.Join(filepath.Dir(target), entry.Name()))
		}
	}
	return folders
}

func removeAll(paths []string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}

func (m *manifest) copyTo(target, source string) (err error) {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	folder, err := os.MkdirTemp(filepath.Dir(target), filepath.Base(target)+filesInfix)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(folder) // The first error counts.
		}
	}()
	// A header often lies in ../include, so the copy starts as far up as the paths go.
	names, root := slices.DeleteFunc(m.files, filepath.IsAbs), m.dir
	for slices.ContainsFunc(names, func(name string) bool { return !filepath.IsLocal(relative(root, m.resolve(name))) }) && root != filepath.Dir(root) {
		root = filepath.Dir(root)
	}
	for _, name := range names {
		if err := duplicate(filepath.Join(folder, relative(root, m.resolve(name))), m.resolve(name)); err != nil {
			return err
		}
	}
	start := filepath.Join(filepath.Base(folder), relative(root, m.dir))
	text, err := withFolder(source, filepath.ToSlash(start))
	if err != nil {
		return err
	}
	staged := filepath.Join(folder, ".manifest")
	if err := errors.Join(os.MkdirAll(filepath.Join(folder, relative(root, m.dir)), 0o755), os.Chmod(folder, 0o755), os.WriteFile(staged, text, 0o644)); err != nil {
		return err
	}
	return os.Rename(staged, target)
}

func relative(root, path string) string {
	within, _ := filepath.Rel(root, path) // Both are absolute.
	return within
}

func duplicate(target, source string) error {
	info, err := os.Stat(source)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(target), 0o755)
	}
	if err != nil {
		return err
	}
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm()|0o200)
	if err != nil {
		return err
	}
	_, err = copyFile(out, source)
	return errors.Join(err, out.Close())
}

// withFolder returns the text of a manifest with the key folder set. Its comments stay.
func withFolder(path, folder string) ([]byte, error) {
	var document yaml.Node
	text, err := os.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(text, &document)
	}
	if err != nil {
		return nil, err
	}
	keys := document.Content[0]
	for i := 0; i < len(keys.Content); i += 2 {
		if keys.Content[i].Value == "folder" {
			keys.Content = slices.Delete(keys.Content, i, i+2)
		}
	}
	keys.Content = append(keys.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "folder"}, &yaml.Node{Kind: yaml.ScalarNode, Value: folder})
	return yaml.Marshal(&document)
}
