// Package diskcache keeps small values between runs, in a folder that processes may
// share and that anybody may delete or damage. Whatever goes wrong is a miss.
package diskcache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
)

// A Cache has one file for each key. The zero value keeps nothing.
type Cache struct {
	Folder string
	// Limit is about how many bytes the files may take.
	Limit int64
}

// path hashes the key, which may be secret.
func (c Cache) path(key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(c.Folder, hex.EncodeToString(sum[:20]))
}

// checksum starts each file. It detects damage, and a file stored under the wrong key.
func checksum(key string, value []byte) []byte {
	sum := sha256.Sum256(slices.Concat([]byte(key), value))
	return sum[:]
}

// Get returns the value of a key, or nil.
func (c Cache) Get(key string) []byte {
	if c.Folder == "" {
		return nil
	}
	data, err := os.ReadFile(c.path(key))
	if err != nil || len(data) < sha256.Size || !bytes.Equal(data[:sha256.Size], checksum(key, data[sha256.Size:])) {
		return nil
	}
	return data[sha256.Size:]
}

// Put does not wait for the disk: the checksum detects a file that a power loss has damaged.
func (c Cache) Put(key string, value []byte) {
	size := onDisk(int64(len(value)))
	if c.Folder == "" || size > c.slack() {
		return
	}
	c.MakeRoom(size)
	file, err := os.CreateTemp(c.Folder, "new-")
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(c.Folder, 0o700) == nil {
		file, err = os.CreateTemp(c.Folder, "new-")
	}
	if err != nil {
		return
	}
	_, err = file.Write(append(checksum(key, value), value...))
	if errors.Join(err, file.Close()) != nil || os.Rename(file.Name(), c.path(key)) != nil {
		_ = os.Remove(file.Name()) // Trimming tries again.
	}
}

// The folder is trimmed about once for every slack bytes added.
func (c Cache) slack() int64 { return c.Limit / 8 }

// MakeRoom keeps the folder to about its limit, with a file of that size to come.
func (c Cache) MakeRoom(size int64) {
	// The choice is random, since processes share no counter.
	if rand.N(c.slack()) < size {
		c.trim(c.Limit - max(c.slack(), size))
	}
}

// onDisk rounds up to a file system's usual block.
func onDisk(size int64) int64 { return size&^4095 + 4096 }

// trim removes the oldest files, down to a size.
func (c Cache) trim(room int64) {
	entries, _ := os.ReadDir(c.Folder)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range files {
		if room -= onDisk(info.Size()); room < 0 {
			_ = os.Remove(filepath.Join(c.Folder, info.Name())) // Another process may have.
		}
	}
}
