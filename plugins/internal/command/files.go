package command

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/unspool/unspool/plugins/internal/paths"
)

// FilesIn returns the paths on which the output depends, besides the log: the program, the
// files that its arguments name, and Files with all that its folders hold.
func (c Config) FilesIn(dir string) (files []string) {
	for _, name := range c.Files {
		files = append(files, expand(dir, name)...)
	}
	if len(c.Run) == 0 {
		return files
	}
	for _, word := range c.Run[1:] {
		if _, value, isFlag := strings.Cut(word, "="); isFlag && strings.HasPrefix(word, "-") {
			word = value
		}
		// /dev/stdout leads to a regular file whenever unspool's own output does.
		if info, err := os.Stat(paths.Resolve(dir, word)); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(word, "/dev/") {
			files = append(files, word)
		}
	}
	if isPath(c.Run[0]) {
		return append(files, c.Run[0])
	}
	// With a script, the program is taken for an interpreter, which differs from one machine to the next.
	if program, err := exec.LookPath(c.Run[0]); err == nil && !c.runsScript(dir) {
		return append(files, program)
	}
	return files
}

func (c Config) runsScript(dir string) bool {
	if len(c.Run) < 2 {
		return false
	}
	info, err := os.Stat(paths.Resolve(dir, c.Run[1]))
	return err == nil && info.Mode().IsRegular()
}

// expand returns the files in a folder, or else the name. It leaves out what tools put there as they run.
func expand(dir, name string) (files []string) {
	if info, err := os.Stat(paths.Resolve(dir, name)); err != nil || !info.IsDir() {
		return []string{name}
	}
	// What cannot be listed is returned like a file, and so fails when it is read.
	_ = fs.WalkDir(os.DirFS(paths.Resolve(dir, name)), ".", func(path string, entry fs.DirEntry, err error) error {
		switch isScratch := path != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__pycache__"); {
		case isScratch && entry.IsDir():
			return fs.SkipDir
		case err != nil || !isScratch && !entry.IsDir():
			files = append(files, filepath.Join(name, path))
		}
		return nil
	})
	return files
}

// isPath tells a program's path from a name to look up on the PATH.
func isPath(program string) bool { return filepath.Base(program) != program }
