//go:build !windows

package scratch

import "os"

const folderVariable = "TMPDIR"

func create(folder string) (*os.File, error) {
	file, err := os.CreateTemp(folder, "unspool-spill-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close() // It is empty.
		return nil, err
	}
	return file, nil
}
