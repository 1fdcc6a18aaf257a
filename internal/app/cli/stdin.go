package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/unspool/unspool/core/fault"
)

const stdinSource = "-"

// checkStdin refuses stdin to the commands whose sources must outlast them.
func checkStdin(cmd *cobra.Command, args []string) error {
	if slices.Contains(args, stdinSource) && slices.Contains([]string{"plan", "sync", "follow"}, cmd.Name()) {
		return fault.New(fault.InvalidRequest, "`%s` needs sources that can be read again, which stdin cannot; save it to a file first", cmd.CommandPath())
	}
	return nil
}

// withStdinSaved replaces the source "-" with a copy of stdin, since a log is read at many
// offsets. The copy is removed at exit.
func (h *host) withStdinSaved(sources []string) ([]string, error) {
	if !slices.Contains(sources, stdinSource) {
		return sources, nil
	}
	if isTerminal(os.Stdin) {
		return nil, fault.New(fault.InvalidRequest, "the source - is stdin, which is a terminal; pipe a log in, or name a file")
	}
	path, err := h.saveStdin()
	if err != nil {
		return nil, fault.New(fault.StorageError, "it cannot be copied to a temporary file: %w; TMPDIR chooses the folder", err).InFile("stdin")
	}
	sources = slices.Clone(sources)
	for i, source := range sources {
		if source == stdinSource {
			sources[i] = path
		}
	}
	return sources, nil
}

func (h *host) saveStdin() (path string, _ error) {
	dir, err := os.MkdirTemp("", "unspool-")
	if err != nil {
		return "", err
	}
	h.atExit(func() { _ = os.RemoveAll(dir) }) // What is left of it harms no result.
	file, err := os.Create(filepath.Join(dir, "stdin"))
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, os.Stdin)
	return file.Name(), errors.Join(err, file.Close())
}
