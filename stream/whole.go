package stream

import (
	"bytes"
	"context"
	"os"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

// A file of a format that cannot resume is decoded whole whenever it has grown and come to rest.
// Its rows keep their numbers, so those that were read before are passed over.

// hasFooter reports whether a format is a binary table, such as Parquet, whose footer shows that
// a file is complete.
func hasFooter(d sdk.Descriptor) bool { return d.Table && len(d.Magic) > 0 }

func isDecodedWhole(d sdk.Descriptor) bool {
	return !slices.Contains(d.Capabilities, sdk.CanResume) && !hasFooter(d)
}

// warnIfDecodedWhole warns once for each format, unless the caller waits for no rows.
func (s *Stream) warnIfDecodedWhole(d sdk.Descriptor) {
	if d.Name == "" || s.config.Once || !isDecodedWhole(d) || s.warnedFormats[d.Name] {
		return
	}
	s.warnedFormats[d.Name] = true
	rest := minQuietTime
	if after := s.config.FinishedAfter; after != nil {
		rest = *after
	}
	s.warn(fault.New(fault.UnsupportedCapability, "the %s decoder cannot resume, so rows come only when a file has rested for %s, "+
		"and each time it is decoded from its start", d.Name, rest))
}

// wholeLines returns the stretch of a text file up to its last line end, or nil to read all of
// it. A decoder that cannot resume would take half a line for a row.
func (s *Stream) wholeLines(ctx context.Context, c *candidate, req registry.StretchRequest) *registry.Stretch {
	if !isDecodedWhole(c.decoder) || c.isWrapped() || !c.isLocal() {
		return nil
	}
	if req.UpTo = lastLineEnd(c.uri, c.fingerprint.Size); req.UpTo == 0 {
		return nil
	} else if s.waitIsOver(&c.fileStat) {
		c.halfLine = req.UpTo < c.fingerprint.Size
		return nil
	}
	stretch, err := s.registry.Stretch(ctx, req)
	if err != nil || slices.ContainsFunc(stretch.Warnings, isDamage) {
		return nil // Its records are not lines, as in a JSON document.
	}
	return stretch
}

// lastLineEnd returns 0 if a file is not text, or has no line end.
func lastLineEnd(path string, size int64) int64 {
	const maxLineBytes = 64 << 10
	f, err := os.Open(path)
	if err != nil {
		return 0 // The decoder meets the error.
	}
	defer f.Close() //nolint:errcheck // It is only read.
	tail := make([]byte, min(size, maxLineBytes))
	start := size - int64(len(tail))
	if _, err := f.ReadAt(tail, start); err != nil {
		return 0
	}
	isBinary := slices.ContainsFunc(tail, func(b byte) bool { return b < '\t' || b > '\r' && b < ' ' && b != '\x1b' })
	if end := bytes.LastIndexByte(tail, '\n') + 1; !isBinary && end > 0 {
		return start + int64(end)
	}
	return 0
}

// isFinal reports whether any growth of the file is a change.
func (f *file) isFinal() bool { return f.Finished && !f.MayGrow }
