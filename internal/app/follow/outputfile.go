package follow

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"

	"github.com/unspool/unspool/core/fault"
)

// An outputFile names one Parquet file. It is the note of a checkpoint.
type outputFile struct {
	Dir []byte `json:"dir"`
	// Follower keeps apart the files of several checkpoints in one folder.
	Follower string `json:"follower"`
	// Number counts from 1.
	Number int `json:"number"`
}

var outputName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^part-(\d{8,18})-([a-z2-7]{8})\.parquet$`) })

func (f outputFile) name() string { return fmt.Sprintf("part-%08d-%s.parquet", f.Number, f.Follower) }

func (f outputFile) path() string { return filepath.Join(string(f.Dir), f.name()) }

func (f outputFile) staged() string { return filepath.Join(string(f.Dir), "."+f.name()+".staged") }

func (f outputFile) next() outputFile {
	f.Number++
	return f
}

// publish gives a committed file its name, unless it has that already.
func (f outputFile) publish() error {
	if err := os.Rename(f.staged(), f.path()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.OutputError, "a finished file cannot be put in place: %w; the next run tries again", err).InFile(f.path())
	}
	return nil
}

// checkOutputs refuses a folder with files whose rows the checkpoint may give again: its own
// after last, or, if it is new to the folder, those of another checkpoint.
func checkOutputs(dir string, last outputFile, shared bool) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fault.New(fault.OutputError, "the folder cannot be listed: %w; choose another for -o", err).InFile(dir)
	}
	belongs, foreign := string(last.Dir) == dir, ""
	for _, entry := range entries {
		match := outputName().FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		if match[2] != last.Follower {
			foreign = entry.Name()
			continue
		}
		if number, _ := strconv.Atoi(match[1]); number > last.Number {
			return newerThanCheckpoint(filepath.Join(dir, entry.Name()))
		}
		belongs = true // The folder may have been moved.
	}
	if foreign != "" && !belongs && !shared {
		return fault.New(fault.OutputError, "it has files of another checkpoint, such as %s, so rows could repeat; "+
			"use that checkpoint or an empty folder, or add --share-output if those are other rows", foreign).InFile(dir)
	}
	return nil
}

func newerThanCheckpoint(path string) error {
	return fault.New(fault.OutputError, "it is newer than the checkpoint, so rows would repeat; use the latest checkpoint, or remove the files from this one on").InFile(path)
}
