package rosdefs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk/codec/internal/msgdef"
)

// A fileName says which file of a package holds a definition. Its kind is msg, srv or action.
type fileName struct{ pkg, kind, base string }

// filesOf returns the files that may define a type. ROS derives Name_Event and others from
// a service or an action called Name.
func filesOf(typeName string) []fileName {
	pkg, base := msgdef.SplitName(typeName)
	// The name comes from a log, and is about to be part of a path.
	if base == "" || strings.ContainsFunc(pkg+base, func(r rune) bool { return !isNameRune(r) }) {
		return nil
	}
	files := []fileName{{pkg, "msg", base}}
	if owner, _, isDerived := strings.Cut(base, "_"); isDerived {
		kind := "srv"
		if derivedFromAction().MatchString(base) {
			kind = "action"
		}
		files = append(files, fileName{pkg, kind, owner})
	}
	return files
}

var derivedFromAction = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_(Goal|Result|Feedback|SendGoal|GetResult)`) })

// kindOf tells the text of a message from that of a service or an action.
func kindOf(text string) string {
	return [...]string{"msg", "srv", "action"}[min(len(msgdef.Parts(text)), 3)-1]
}

func isNameRune(r rune) bool {
	return r == '_' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

// lookUp implements [msgdef.LookUp].
func (a *assembly) lookUp(typeName string) (text string, found bool, err error) {
	for _, place := range []func(fileName) (string, bool, error){a.fromFolder, a.fromLog, a.installed, a.builtIn} {
		for _, name := range filesOf(typeName) {
			if text, found, err = place(name); found || err != nil {
				return text, found, err
			}
		}
	}
	// A bare Header is first sought in its holder's package, and mostly is not there.
	if !strings.HasSuffix(typeName, "/Header") {
		a.missing = typeName
	}
	return "", false, nil
}

func (a *assembly) fromFolder(name fileName) (string, bool, error) {
	if !a.useFolder {
		return "", false, nil
	}
	folder, err := a.folder()
	if err != nil {
		return "", false, err
	}
	if paths := folder.paths(name, a.ros); paths != nil {
		text, err := a.read(name, paths)
		return text, true, err
	}
	if a.ros == ros1 && name.kind == "msg" {
		return a.fromActionFile(name)
	}
	return "", false, nil
}

func (a *assembly) fromLog(name fileName) (string, bool, error) {
	if !a.useLog {
		return "", false, nil
	}
	text, found := a.preferred[name]
	if versions := a.log()[loggedFile{a.ros, name}]; !found && versions != nil {
		text, found = versions[0].text, true
	}
	a.usedLog = a.usedLog || found
	return text, found, nil
}

func (a *assembly) installed(name fileName) (string, bool, error) {
	if a.ros != ros2 {
		return "", false, nil
	}
	for _, prefix := range a.prefixes {
		path := filepath.Join(prefix, "share", name.pkg, name.kind, name.base+"."+name.kind)
		if _, err := os.Stat(path); filepath.IsAbs(prefix) && err == nil {
			text, err := a.read(name, []string{path})
			return text, true, err
		}
	}
	return "", false, nil
}

func (a *assembly) builtIn(name fileName) (string, bool, error) {
	layouts := a.ros.builtIn()[name]
	text, found := layouts[a.release]
	if !found {
		text, found = layouts[""]
	}
	a.usedBuiltIn, a.varies = a.usedBuiltIn || found, a.varies || len(layouts) > 1
	return text, found, nil
}

// read returns the text of copies that must agree, as those in a workspace's src and install do.
func (a *assembly) read(name fileName, paths []string) (first string, _ error) {
	typeName := name.pkg + "/" + name.base
	a.firstFile = cmp.Or(a.firstFile, paths[0])
	for i, path := range paths {
		text, err := readSmall(path)
		switch {
		case err != nil:
			return "", fault.New(fault.UnsupportedEncoding, "the definition of %s cannot be read: %w", typeName, err)
		case i == 0:
			first = text
		case !msgdef.SameFields(first, text):
			return "", fault.New(fault.UnsupportedEncoding, "%s and %s define %s differently; give --option %s a folder that holds only one of them",
				paths[0], path, typeName, Option)
		}
	}
	return first, nil
}

func readSmall(path string) (string, error) {
	const maxBytes = 4 << 20
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxBytes) {
		return "", &fs.PathError{Op: "read", Path: path, Err: errors.New("it is not a small text file")}
	}
	data, err := os.ReadFile(path)
	return strings.TrimPrefix(string(data), "\ufeff"), err
}
