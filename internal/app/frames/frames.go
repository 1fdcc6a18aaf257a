// Package frames writes a camera's topic as picture files or as a movie; see docs/frames.md.
package frames

import (
	"context"
	"iter"
	"maps"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/internal/op/images"
	"github.com/unspool/unspool/internal/video"
)

// A Job is a selection of one topic, and the means to read it.
type Job struct {
	Files   *catalog.Catalog
	Query   catalog.Query
	Opener  core.FileDecoderOpener
	Options core.Options
	// AtExit is given what removes an unfinished output, in case the process is interrupted.
	AtExit func(func())
}

// A frame is one message as a file. Its data is lent until the next is read.
type frame struct {
	row       uint64
	time      int64
	data      []byte
	extension string
}

// codec returns "" for a picture that stands alone.
func (f frame) codec() video.Codec {
	if c := video.Codec(f.extension); c == video.H264 || c == video.H265 {
		return c
	}
	return ""
}

// read ends after an error.
func (j Job) read(ctx context.Context, q catalog.Query) iter.Seq2[frame, error] {
	flags := map[string][]string{images.Flag: {images.AsFile}}
	maps.Copy(flags, q.Flags)
	q.Flags, q.OmitKeys = flags, true
	return func(yield func(frame, error) bool) {
		if err := j.each(ctx, q, func(f frame) bool { return yield(f, nil) }); err != nil {
			yield(frame{}, err)
		}
	}
}

func (j Job) each(ctx context.Context, q catalog.Query, visit func(frame) bool) error {
	plan, err := j.Files.Plan(ctx, q)
	if err != nil {
		return err
	}
	result, err := core.Execute(ctx, plan, j.Opener, j.Options)
	if err != nil {
		return err
	}
	defer result.Close()
	for batch, err := range result.Batches() {
		if err != nil {
			return err
		}
		rows, times := batch.Column(0).(*array.Uint64), batch.Column(1).(*array.Int64)
		data, extensions := batch.Column(2).(*array.Binary), batch.Column(3).(*array.String)
		for i := range rows.Len() {
			if data.IsValid(i) && !visit(frame{rows.Value(i), times.Value(i), data.Value(i), extensions.Value(i)}) {
				return nil
			}
		}
	}
	return nil
}
