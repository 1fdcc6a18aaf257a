package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

// timestampGrain is the coarsest step of a modification time: that of FAT.
const timestampGrain = 2 * time.Second

// fineTimestampGrain bounds the step of times with a fraction of a second: a tick of the
// kernel's clock is at most 10 ms, as is exFAT's step.
const fineTimestampGrain = 25 * time.Millisecond

func (disk) identify(_ context.Context, name string) (Identity, error) {
	path, err := LocalPath(name)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return Identity{}, fault.From(err, fault.StorageError)
	}
	info, err := os.Stat(path)
	if absent(err) {
		return Identity{}, notThere(path)
	} else if err != nil {
		return Identity{}, unreadable(err)
	}
	return localIdentity(path, info, info.Size()), nil
}

func (disk) open(_ context.Context, name string, _ bool) (*Object, error) {
	path, err := LocalPath(name)
	if err != nil {
		return nil, err
	}
	file, err := sdk.OpenFile(path)
	if errors.Is(err, fault.SourceNotFound) {
		return nil, notThere(path)
	} else if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, errors.Join(unreadable(err), file.Close())
	}
	return &Object{source: file, Identity: localIdentity(path, info, file.Size()), name: file.Name(), path: path, opened: info}, nil
}

func unreadable(err error) error {
	return fault.New(fault.StorageError, "the file cannot be read: %w", withoutPath(err))
}

func notThere(path string) error {
	if target, err := os.Readlink(path); err == nil {
		return fault.New(fault.SourceNotFound, "it is a link to %s, which is not there; restore that, or remove the link", target)
	}
	return fault.New(fault.SourceNotFound, "there is no such file; check the path")
}

// localIdentity takes the size apart, since the file may have grown since it was opened.
func localIdentity(path string, info fs.FileInfo, size int64) Identity {
	return Identity{ID: fmt.Sprint(Fingerprint(path, info), " ", size), Lasting: isSettled(info) || settlesShortly(info)}
}

// isSettled reports whether a file's times are old enough for any further write to change them.
func isSettled(info fs.FileInfo) bool {
	changed := time.Unix(0, int64(changeMark(info)[1]))
	return time.Since(info.ModTime()) > timestampGrain && time.Since(changed) > timestampGrain
}

// settlesShortly is for a file that has just been copied or moved with its old modification
// time. It waits out the step of a fine change time, after which any write changes that.
func settlesShortly(info fs.FileInfo) bool {
	changed := time.Unix(0, int64(changeMark(info)[1]))
	age := time.Since(changed)
	if time.Since(info.ModTime()) <= timestampGrain || changed.Nanosecond() == 0 || age < 0 {
		return false
	}
	time.Sleep(fineTimestampGrain - age)
	return true
}

// Fingerprint returns text that changes when the file at path does.
func Fingerprint(path string, info fs.FileInfo) string {
	return fmt.Sprintf("%q %d %d %x", path, info.Size(), info.ModTime().UnixNano(), changeMark(info))
}

func sameFingerprint(a, b fs.FileInfo) bool {
	return a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && changeMark(a) == changeMark(b)
}
