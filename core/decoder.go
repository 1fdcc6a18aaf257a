package core

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
)

// A FileDecoderOpener opens one topic of a file. It is safe for concurrent use.
type FileDecoderOpener interface {
	// Open fails with unsupported-format if it has no decoder of that name.
	Open(ctx context.Context, req OpenRequest) (FileDecoder, error)
}

// An OpenRequest says which topic to open.
type OpenRequest struct {
	URI, Format string
	// Topic is empty for a file's only topic.
	Topic string
	// Options has lower-case keys.
	Options map[string]string
	// Pin is empty, or what a [Pinner] once gave. If the file is no longer that one, Open
	// fails with source-changed.
	Pin string
	// Payloads asks for the topic's messages as they are stored, in the columns data, channel
	// and sequence, even if they cannot be decoded. The executor never sets it.
	Payloads bool
}

// A Pinner is a [FileDecoder] that can tell one version of its file from another.
type Pinner interface {
	// Pin returns text for [OpenRequest.Pin], or "" if it cannot tell.
	Pin() (string, error)
}

// A FileDecoder reads one topic of one file. It may return more rows and columns
// than it is asked for, never fewer.
type FileDecoder interface {
	Stored() StoredTopic
	// Splits returns the topic's splits, with bounds on the given columns, or nil if
	// the format has none.
	Splits(ctx context.Context, fields fieldpath.Selection, columns []fieldpath.Path) ([]scan.Split, error)
	// Read writes batches to out. The executor relies on their being well formed:
	// valid arrays of the stored types, and RowNumbers set and rising.
	Read(ctx context.Context, req ReadRequest, out Sink) error
	Close() error
}

// A StoredTopic is what is known of a topic once its file is open.
type StoredTopic struct {
	// Format names the decoder in messages.
	Format string
	// Fields are all of the stored fields, in their column.Plain types. Those at the
	// top level keep their metadata.
	Fields []arrow.Field
	// Rows is nil if the count is unknown.
	Rows                       *uint64
	HasLogTime, HasPublishTime bool
	// LogSpan bounds the log times; nil is unknown.
	LogSpan *scan.Window
	// Warnings concern the whole file.
	Warnings []*fault.Error
}

// A ReadRequest holds the hints for one pass over a topic.
type ReadRequest struct {
	Fields fieldpath.Selection
	Rows   scan.Mask
	// Clock's column must be in each batch, if it is a message time. Window is set
	// only then, and is in stored time.
	Clock  scan.Clock
	Window *scan.Window
	// LogTime and PublishTime ask for those columns too, and are set only if the topic
	// has them. If one does not come, the executor reads again with it as the Clock.
	LogTime, PublishTime bool
	// Filter is empty, or a condition whose fields are among Fields.
	Filter              string
	BatchBytes, Workers int
}

// A Sink takes the results of a [FileDecoder.Read], from one goroutine at a time.
// Once a method has failed, the read is over.
type Sink interface {
	// Write takes over the batch, even when it fails.
	Write(batch scan.Batch) error
	Warn(warning *fault.Error) error
	// Credit returns how many bytes of batches may, for now, be decoded ahead.
	Credit() int64
}
