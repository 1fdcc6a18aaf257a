package rosdefs

import (
	"encoding/xml"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/unspool/unspool/core/fault"
)

// A folder has the paths of the definition files beneath one. Those at its top, whose
// package nothing tells for certain, are also kept without one.
type folder struct{ files map[fileName][]string }

func indexFolder(dir string) (*folder, error) {
	top, err := filepath.Abs(dir)
	if err == nil {
		top, err = filepath.EvalSymlinks(top)
	}
	f, packages := &folder{map[fileName][]string{}}, map[string]string{}
	if err == nil {
		err = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case path == top || !strings.HasPrefix(entry.Name(), "."):
				if !entry.IsDir() {
					f.add(top, path, packages)
				}
			case entry.IsDir():
				return fs.SkipDir
			}
			return nil
		})
	}
	if err != nil {
		return nil, fault.New(fault.UnsupportedEncoding, "the folder of definitions cannot be read: %w", err)
	}
	return f, nil
}

// add keeps in packages what the package.xml of each folder says.
func (f *folder) add(top, path string, packages map[string]string) {
	extension := filepath.Ext(path)
	name := fileName{kind: strings.TrimPrefix(extension, "."), base: strings.TrimSuffix(filepath.Base(path), extension)}
	if name.kind != "msg" && name.kind != "srv" && name.kind != "action" {
		return
	}
	home := filepath.Dir(path)
	atTop := home == top
	// Source trees may sort their files into folders beneath msg.
	for dir := home; len(dir) >= len(top) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if filepath.Base(dir) == name.kind {
			home = filepath.Dir(dir)
			break
		}
	}
	if _, known := packages[home]; !known {
		packages[home] = declaredPackage(home)
	}
	if name.pkg = packages[home]; name.pkg == "" {
		if atTop || home == top {
			f.files[name] = append(f.files[name], path)
		}
		name.pkg = filepath.Base(home)
	}
	f.files[name] = append(f.files[name], path)
}

// declaredPackage returns the name in a folder's package.xml, if it has one.
func declaredPackage(dir string) string {
	var manifest struct {
		Name string `xml:"name"`
	}
	if text, err := readSmall(filepath.Join(dir, "package.xml")); err == nil {
		_ = xml.Unmarshal([]byte(text), &manifest) // The folder's name stands in.
	}
	return strings.TrimSpace(manifest.Name)
}

func (f *folder) paths(name fileName, ros *generation) []string {
	// A team's own Pose.msg must not pass for that of geometry_msgs.
	if paths := f.files[name]; paths != nil || ros.builtIn()[name] != nil {
		return paths
	}
	name.pkg = ""
	return f.files[name]
}
