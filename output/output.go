// Package output writes rows as Arrow, Parquet, CSV, JSON Lines, MCAP or a table for people.
//
// [WriteFile] and [Write] take a whole read. A [Writer] takes one batch at a time.
// docs/outputs.md describes each format.
package output

import (
	"errors"
	"io"
	"iter"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/internal/encode"
	"github.com/unspool/unspool/internal/util/atomicfile"
)

// Rows is a read in progress, such as an *unspool.Rows or a *core.Result. If it also has
// a method Topic() string, that is the default for [WithTopic].
type Rows interface {
	Schema() *arrow.Schema
	// Batches yields batches that the caller releases, and then at most one error.
	Batches() iter.Seq2[arrow.RecordBatch, error]
	// Close ends the read. It may be called more than once.
	Close()
}

// An Option adjusts one format. The other formats ignore it.
type Option func(*encode.Options)

// WithTopic records in a Parquet or MCAP file which topic its rows came from, so that a later
// read finds them under that name.
func WithTopic(name string) Option { return func(o *encode.Options) { o.Topic = name } }

// WithArrowFile writes Arrow in the IPC file format instead of the stream format.
func WithArrowFile() Option { return func(o *encode.Options) { o.ArrowFile = true } }

// WithoutCSVGuard writes CSV text unchanged. By default, text that a spreadsheet would
// run as a formula gets a leading apostrophe.
func WithoutCSVGuard() Option { return func(o *encode.Options) { o.NoCSVGuard = true } }

// Write writes all rows to w, and closes the rows. If the read fails, the output ends as
// after [Writer.Abort].
func Write(w io.Writer, format Format, rows Rows, options ...Option) error {
	defer rows.Close()
	if named, ok := rows.(interface{ Topic() string }); ok {
		options = append([]Option{WithTopic(named.Topic())}, options...)
	}
	writer, err := New(w, format, rows.Schema(), options...)
	if err != nil {
		return err
	}
	defer writer.Abort()
	for batch, err := range rows.Batches() {
		if err != nil {
			return err
		}
		err = writer.Write(batch)
		batch.Release()
		if errors.Is(err, encode.ErrFull) {
			break
		}
		if err != nil {
			return err
		}
	}
	return writer.Close()
}

// WriteFile writes all rows to a file, and closes the rows. The file appears whole or not
// at all: after any failure, what was at the path is unchanged. Arrow is written in the
// IPC file format, unless the path ends in .arrows.
func WriteFile(path string, format Format, rows Rows, options ...Option) error {
	defer rows.Close()
	file, err := atomicfile.Create(path)
	if err != nil {
		return err
	}
	defer file.Abort()
	fromPath := func(o *encode.Options) {
		o.Name, o.ArrowFile = path, !strings.EqualFold(filepath.Ext(path), ".arrows")
	}
	if err := Write(file, format, rows, append([]Option{fromPath}, options...)...); err != nil {
		return err
	}
	return file.Commit()
}
