package cli

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/unspool/unspool/core/fault"
)

// longestFirstLine is what Linux reads of a #! line.
const longestFirstLine = 255

var pythonOnPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^#![ \t]*/usr/bin/env[ \t]+(python[0-9.]*)[ \t]*\n`)
})

// A firstLine says how an executable starts, and how its installed copy should.
type firstLine struct {
	isScript bool
	// If interpreter is set, text names it, and takes the place of the first oldLength bytes.
	interpreter, text string
	oldLength         int64
}

// pinnedInterpreter binds a script that looks for Python on PATH to the one found there
// now, so that its copy works when the virtual environment is no longer active.
func pinnedInterpreter(script string) (firstLine, error) {
	head, err := readHead(script)
	if err != nil {
		return firstLine{}, fault.New(fault.InvalidRequest, "the plugin cannot be read: %w", err)
	}
	match := pythonOnPath().FindSubmatch(head)
	if match == nil {
		return firstLine{isScript: bytes.HasPrefix(head, []byte("#!"))}, nil
	}
	// Links stay unresolved: a virtual environment's Python is one.
	python, err := exec.LookPath(string(match[1]))
	if err == nil || errors.Is(err, exec.ErrDot) {
		python, err = filepath.Abs(python)
	}
	if err != nil {
		return firstLine{}, fault.New(fault.InvalidRequest, "the script's Python cannot be found: %w", err)
	}
	text := "#!" + python + "\n"
	if strings.ContainsAny(python, " \t") {
		text = "#!/usr/bin/env -S '" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(python) + "'\n"
	}
	if len(text) > longestFirstLine {
		return firstLine{}, fault.New(fault.InvalidRequest, "%s is too long for a #! line; use a virtual environment with a shorter path", python)
	}
	return firstLine{isScript: true, interpreter: python, text: text, oldLength: int64(len(match[0]))}, nil
}

func readHead(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	return io.ReadAll(io.LimitReader(file, longestFirstLine))
}

func (l firstLine) replaceIn(file io.ReaderAt) io.Reader {
	return io.MultiReader(strings.NewReader(l.text), io.NewSectionReader(file, l.oldLength, math.MaxInt64-l.oldLength))
}
