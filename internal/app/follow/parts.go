package follow

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/unspool/unspool/core/fault"
)

// A part names one Parquet file. It is the note of a checkpoint.
type part struct {
	Dir []byte `json:"dir"`
	// Follower keeps apart the files of several checkpoints in one folder.
	Follower string `json:"follower"`
	// Number counts from 1.
	Number int `json:"number"`
}

var partName = regexp.MustCompile(`^part-(\d{8,18})-([a-z2-7]{8})\.parquet$`)

func (p part) name() string { return fmt.Sprintf("part-%08d-%s.parquet", p.Number, p.Follower) }

func (p part) path() string { return filepath.Join(string(p.Dir), p.name()) }

func (p part) staged() string { return filepath.Join(string(p.Dir), "."+p.name()+".staged") }

func (p part) next() part {
	p.Number++
	return p
}

// publish gives a committed file its name, unless it has that already.
func (p part) publish() error {
	if err := os.Rename(p.staged(), p.path()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.OutputError, "a finished file cannot be put in place: %w; the next run tries again", err).InFile(p.path())
	}
	return nil
}

// checkParts refuses a folder with files whose rows the checkpoint may give again: its own
// after last, or, if it is new to the folder, those of another checkpoint.
func checkParts(dir string, last part, shared bool) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fault.New(fault.OutputError, "the folder cannot be listed: %w; choose another for -o", err).InFile(dir)
	}
	belongs, foreign := string(last.Dir) == dir, ""
	for _, entry := range entries {
		match := partName.FindStringSubmatch(entry.Name())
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
