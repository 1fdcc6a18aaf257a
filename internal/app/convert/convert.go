// Package convert writes topics of any logs as one MCAP file in time order.
//
// Payloads that other programs can read are copied as they are stored, and other topics are
// encoded as protobuf. A clip begins with what a player needs from before its window.
package convert

import (
	"context"
	"io"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/mcapwrite"
	"github.com/unspool/unspool/registry"
)

// A Request says what to convert.
type Request struct {
	Registry *registry.Registry
	Files    *catalog.Catalog
	// Topics are names or globs; none is every topic.
	Topics []string
	// Query has the window and the clock.
	Query       catalog.Query
	Compression mcapwrite.Compression
	// Options must have OnWarning.
	Options core.Options
}

// A conversion is a request under way.
type conversion struct {
	Request
	writer   *mcapwrite.Writer
	messages int64
	// payload is reused for each encoded row.
	payload []byte
}

// Write writes the file to out, and returns the number of its messages.
func Write(ctx context.Context, out io.Writer, req Request) (messages int64, _ error) {
	c := &conversion{Request: req}
	listed, window, err := req.Files.Tracks(ctx, req.Topics, req.Query)
	if err != nil {
		return 0, err
	}
	tracks, err := newTracks(listed, req.Query.Time)
	if err != nil {
		return 0, err
	}
	channels := assignChannels(tracks)
	c.warnOfMixedTypes(channels)
	leadIn, err := c.leadIn(ctx, tracks, window)
	if err != nil {
		return 0, err
	}
	if c.writer, err = mcapwrite.NewWriter(out, mcapwrite.Options{Profile: profileOf(channels), Compression: req.Compression}); err != nil {
		return 0, err
	}
	defer c.writer.Abort()
	for _, channel := range channels {
		if err := channel.addTo(c.writer); err != nil {
			return 0, err
		}
	}
	if err := c.copyExtras(ctx); err != nil {
		return 0, err
	}
	if err := c.writePieces(ctx, leadIn); err != nil {
		return 0, err
	}
	before := c.messages
	if err := c.writePieces(ctx, piecesWithin(mix(tracks, window), window)); err != nil {
		return 0, err
	}
	if c.messages == before && (req.Query.Start != nil || req.Query.End != nil) {
		req.Options.OnWarning(fault.New(fault.EmptyWindow,
			"the window from %d to %d nanoseconds holds no message; +1.5s counts from the start of the recording", window.Start, window.End))
	}
	if err := c.writePieces(ctx, leadOut(tracks, window)); err != nil {
		return 0, err
	}
	return c.messages, c.writer.Close()
}
