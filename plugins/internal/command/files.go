package command

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// FilesIn returns the paths on which the output depends, besides the log: the program, the
// files that its arguments name, and Files with all that its folders hold.
func (c Config) FilesIn(dir string) (paths []string) {
	for _, name := range c.Files {
		paths = append(paths, expand(dir, name)...)
	}
	if len(c.Run) == 0 {
		return paths
	}
	for _, word := range c.Run[1:] {
		if _, value, isFlag := strings.Cut(word, "="); isFlag && strings.HasPrefix(word, "-") {
			word = value
		}
		// /dev/stdout leads to a regular file whenever unspool's own output does.
		if info, err := os.Stat(resolve(dir, word)); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(word, "/dev/") {
			paths = append(paths, word)
		}
	}
	if isPath(c.Run[0]) {
		return append(paths, c.Run[0])
	}
	// With a script, the program is taken for an interpreter, which differs from one machine to the next.
	if program, err := exec.LookPath(c.Run[0]); err == nil && !c.runsScript(dir) {
		return append(paths, program)
	}
	return paths
}

func (c Config) runsScript(dir string) bool {
	if len(c.Run) < 2 {
		return false
	}
	info, err := os.Stat(resolve(dir, c.Run[1]))
	return err == nil && info.Mode().IsRegular()
}

// expand returns the files in a folder, or else the name. It leaves out what tools put there as they run.
func expand(dir, name string) (paths []string) {
	if info, err := os.Stat(resolve(dir, name)); err != nil || !info.IsDir() {
		return []string{name}
	}
	// What cannot be listed is returned like a file, and so fails when it is read.
	_ = fs.WalkDir(os.DirFS(resolve(dir, name)), ".", func(path string, entry fs.DirEntry, err error) error {
		switch isScratch := path != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__pycache__"); {
		case isScratch && entry.IsDir():
			return fs.SkipDir
		case err != nil || !isScratch && !entry.IsDir():
			paths = append(paths, filepath.Join(name, path))
		}
		return nil
	})
	return paths
}

// isPath tells a program's path from a name to look up on the PATH.
func isPath(program string) bool { return filepath.Base(program) != program }

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
