package follow

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/atomicfile"
	"github.com/unspool/unspool/output"
	"github.com/unspool/unspool/stream"
)

// Roll says when a Parquet file ends: at whichever comes first.
type Roll struct {
	// Bytes counts the rows as they are in memory.
	Bytes int64
	// Age counts from the file's first row.
	Age time.Duration
}

// A folder gets each row exactly once. A file is made durable under a hidden name, then the
// checkpoint names it together with the offset after its rows, and only then does it get
// its own name. So a kill leaves either a hidden file that nothing knows, which is removed,
// or one that the checkpoint knows, which is renamed.
type folder struct {
	checkpoint *stream.Checkpoint
	roll       Roll
	// last is the latest file that was committed.
	last outputFile

	// These describe the file being written, if there is one.
	file   *atomicfile.File
	writer *output.Writer
	bytes  int64
	began  time.Time
}

// recoverFolder finishes or undoes what a killed run was doing, and returns its last file.
func recoverFolder(checkpoint *stream.Checkpoint) (last outputFile, _ error) {
	if checkpoint.Note() == nil {
		return last, nil
	}
	if err := json.Unmarshal(checkpoint.Note(), &last); err != nil || last.Follower == "" {
		return last, fault.New(fault.InvalidRequest, "the checkpoint belongs to another program; name a new one")
	}
	_ = os.Remove(last.next().staged()) // If it stays, it is replaced.
	atomicfile.RemoveLeftovers(last.next().staged())
	return last, last.publish()
}

// NewFolder returns the output that writes Parquet files to dir, an absolute path. Unless
// shared is set, a checkpoint does not start in a folder that has the files of another.
func NewFolder(checkpoint *stream.Checkpoint, dir string, roll Roll, shared bool) (Output, error) {
	last, err := recoverFolder(checkpoint)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fault.New(fault.OutputError, "the folder cannot be made: %w; choose another for -o", err).InFile(dir)
	}
	if err := checkOutputs(dir, last, shared); err != nil {
		return nil, err
	}
	if last.Dir = []byte(dir); last.Follower == "" {
		last.Follower = strings.ToLower(rand.Text()[:8])
	}
	// The folder may have been moved with a committed file in it.
	return &folder{checkpoint: checkpoint, roll: roll, last: last}, last.publish()
}

func (f *folder) write(batch arrow.RecordBatch, topic string) (err error) {
	if f.file == nil {
		if _, err := os.Lstat(f.last.next().path()); err == nil {
			return newerThanCheckpoint(f.last.next().path())
		}
		if f.file, err = atomicfile.Create(f.last.next().staged()); err != nil {
			return err
		}
		if f.writer, err = output.New(f.file, output.Parquet, batch.Schema(), output.WithTopic(topic)); err != nil {
			return err
		}
		f.bytes, f.began = 0, time.Now()
	}
	f.bytes += column.BatchSize(batch)
	return f.writer.Write(batch)
}

func (f *folder) due() time.Time {
	switch {
	case f.file == nil:
		return time.Time{}
	case f.bytes >= f.roll.Bytes:
		return f.began
	}
	return f.began.Add(f.roll.Age)
}

func (f *folder) commit(offset stream.Offset) error {
	if f.file != nil {
		if err := f.writer.Close(); err != nil {
			return err
		}
		if err := f.file.Commit(); err != nil {
			return err
		}
		f.file, f.writer, f.last = nil, nil, f.last.next()
	}
	note, _ := json.Marshal(f.last) // It has only text and an integer.
	if err := f.checkpoint.Commit(offset, note); err != nil {
		return err
	}
	return f.last.publish()
}

func (f *folder) end(*arrow.Schema, bool) error {
	if f.writer != nil {
		f.writer.Abort()
	}
	if f.file != nil {
		f.file.Abort()
	}
	return nil
}
