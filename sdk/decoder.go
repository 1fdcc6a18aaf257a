// Package sdk is what the author of a log format's decoder imports.
//
// A decoder is a [Descriptor] and four methods: [Decoder.Open], [File.Topics],
// [File.Read] and [File.Close]. [Serve] makes a plugin executable of it.
//
// # More, never fewer
//
// A decoder may return more rows and columns than a [Request] asks for, never
// fewer. Fields, rows, window and filter are hints that make it faster. The host applies
// them again, and it alone converts time units and adds offsets.
//
// # Errors and damage
//
// An error made with the fault package keeps its kind, and any other is
// corrupt-file. The host adds the file's name. A decoder that can read past
// damage reports it as a warning, of kind truncated-file or corrupt-file, and
// goes on; the host applies the user's --on-damage to it.
package sdk

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
)

// A Decoder reads one file format. It is safe for concurrent use.
type Decoder interface {
	Descriptor() Descriptor
	// Open prepares to read src, which stays valid until the file is closed. The
	// context covers this call only.
	Open(ctx context.Context, src Source, config Config) (File, error)
}

// A File is an open log. Its methods may run concurrently, Read with itself too.
type File interface {
	// Topics lists what the file holds, from an index or footer if it has one.
	Topics(ctx context.Context) ([]Topic, error)
	// Read writes one topic's rows to out, in stored order.
	Read(ctx context.Context, req *Request, out Sink) error
	Close() error
}

// A Splitter is a [File] that can tell where a topic's rows lie without decoding
// them. The host asks before a selective read, and leaves the splits that cannot
// match out of [Request.Rows]. Its descriptor declares [CanSplit].
type Splitter interface {
	Splits(ctx context.Context, req *SplitRequest) ([]scan.Split, error)
}

// A Descriptor tells the host about a format before any file is opened.
type Descriptor struct {
	// Name is the format's name in plans and flags: lower-case letters, digits,
	// "-" and "_".
	Name string
	// Version changes whenever the decoder would read a file differently.
	Version string
	// Summary is one line for `unspool plugin list`.
	Summary string
	// Extensions are endings of file names, each with its dot.
	Extensions []string
	// Magic lists the bytes that a file of this format may start with.
	Magic []string
	// Probe, which may be nil, can decline or claim a file by its name and first bytes.
	Probe Probe `json:"-"`
	// Table is set if a file has exactly one topic, which any name selects.
	Table        bool
	Options      []Option
	Capabilities []Capability
	Layout       Layout
	// OptionalSlash is set if a topic's name means the same with and without a leading
	// slash, as in ROS 1. The host then finds a topic by either, in every file.
	OptionalSlash bool
}

// An Option is a setting that users give as --option NAME=VALUE.
type Option struct {
	// Name is in lower case.
	Name string
	Help string
	// Kind must be set for the clients of `unspool serve` to use the option.
	Kind OptionKind
}

// An OptionKind tells whether an option's value names a file.
type OptionKind string

const (
	// SettingOption is one whose value never names a file or an address.
	SettingOption OptionKind = "setting"
	// PathOption is one whose value is the path of a file or a folder that the decoder
	// reads. A host that is confined to a root gives the path of a private copy.
	PathOption OptionKind = "path"
)

// A Capability is an optional ability of a decoder.
type Capability string

// CanSplit declares that the decoder's files implement [Splitter].
const CanSplit Capability = "splits"

// CanFindSpans declares that the decoder makes use of [Config.SpanReads].
const CanFindSpans Capability = "exact-spans"

// CanOutlastUpdates declares that the format's writer rewrites a few places of a file as it
// appends, as SQLite does, and that the decoder still gives the rows that it found at first.
// The host then fails a read only if the file shrinks or much of it changes.
const CanOutlastUpdates Capability = "in-place-updates"

// Config holds the settings for one open file.
type Config struct {
	// Options has only keys that the descriptor declares.
	Options Options
	// Limits has every field set when it comes from the host.
	Limits scan.Limits
	// CutShort is set if the host knows, and has warned, that the file's end is missing,
	// as when its gzip wrapper is cut. A last record that cannot show that it is whole,
	// such as a line without its end, must then be left out.
	CutShort bool
	// Growing is set, only for a decoder that declares [CanResume], if the file may still
	// be written to. From is then empty or an earlier [Position.State]; see [Resumer].
	Growing bool
	From    []byte
	// SpanReads is set, only for a decoder that declares [CanFindSpans], when the file is
	// opened to show its topics' times. Topics may then make that many more reads of the
	// source to set [Topic.ExactSpan].
	SpanReads int
	// Index is empty, or what an [Indexer] gave for the same bytes, options and build of the
	// decoder. One that cannot be parsed, or does not fit the file, is to be ignored.
	Index []byte
	// AllChannels asks for [Topic.Channels] of every topic. Otherwise only those with an Err
	// need them.
	AllChannels bool
	// OnWarning receives what Warn is given. It may be nil.
	OnWarning func(*fault.Error)
}

// Warn reports something that Open or Topics found and that concerns the whole
// file, such as a missing end. The host shows it with every use of the file.
func (c Config) Warn(warning *fault.Error) {
	if c.OnWarning != nil {
		c.OnWarning(warning)
	}
}

// A Topic is a sequence of rows with one schema.
type Topic struct {
	Name string
	// Type and Encoding name the message type and its encoding, for people.
	Type, Encoding string
	// Schema has every stored field, in stored order. It is nil only beside Err.
	Schema *arrow.Schema
	// Err says why this topic cannot be read. The file's other topics still can.
	Err error
	// Rows is the number of stored rows; nil is unknown.
	Rows *uint64
	// HasLogTime and HasPublishTime tell which message times the rows have.
	HasLogTime, HasPublishTime bool
	// LogSpan bounds the log times, perhaps loosely; nil is unknown.
	LogSpan *scan.Window
	// Clock is the default clock, with its unit if the format fixes one. Left
	// empty, it is the log time, or else the host looks for a time column.
	Clock scan.Clock
	// Volatile is set if Schema comes from outside the log and its sidecars, as from a folder
	// of definitions. The host then asks again in its next run.
	Volatile bool
	// ExactSpan is set if LogSpan is the least and the greatest log time. Otherwise
	// `unspool topics` marks it as bounds.
	ExactSpan bool
	// RecordingStart is the log time at which the file says that recording began, or nil.
	// A time such as +1s counts from it, and not from the earliest row, which may be stale.
	RecordingStart *int64
	// Channels, if there are any, offer the topic's payloads: [Request.Payloads] and splits
	// may then be asked for in spite of Err. If Err is unsupported-encoding, the host has the
	// payloads decoded by the plugin that Encoding names; see [ServeEncoding].
	Channels []Channel
}

// A Request asks for rows of one topic. The zero value of each hint asks for
// everything.
type Request struct {
	// Topic is a name that Topics returned, without an Err.
	Topic string
	// Fields includes a FieldTime clock's field.
	Fields fieldpath.Selection
	Rows   scan.Mask
	// Clock is the one that the read is on.
	Clock scan.Clock
	// Window is set only when Clock is a message time, and applies to that.
	Window *scan.Window
	// Filter is empty, or a condition in the language of --where whose fields are among
	// Fields. Rows of which it is not true may be left out; a [Sieve] does that.
	Filter string
	// LogTime and PublishTime ask for those columns in each batch. Unlike the rest,
	// they bind the decoder, and are set only if the topic has them.
	LogTime, PublishTime bool
	// Payloads asks for the columns of [PayloadSchema] in place of the topic's own. It binds
	// the decoder too, and is set only for a topic with Channels. Fields is then of those columns.
	Payloads bool
	// BatchBytes is the size to aim for; see [Request.BatchSize].
	BatchBytes int
	// Workers is how many goroutines [InOrder] uses; zero is one per processor.
	Workers int
}

// BatchSize returns the bytes at which a batch should be sent.
func (r *Request) BatchSize() int {
	if r.BatchBytes > 0 {
		return r.BatchBytes
	}
	return 1 << 20
}

// Wants reports whether a message passes the request's Rows and Window.
func (r *Request) Wants(row uint64, logTime, publishTime int64) bool {
	if r.Window != nil {
		t := logTime
		if r.Clock.Kind == scan.PublishTime {
			t = publishTime
		}
		if !r.Window.Contains(t) {
			return false
		}
	}
	return r.Rows.Contains(row)
}

// A SplitRequest asks where one topic's rows lie.
type SplitRequest struct {
	Topic string
	// Fields are those that will be read, for [scan.Split.Bytes].
	Fields fieldpath.Selection
	// Columns are scalar fields, outside any list, whose bounds the host can use.
	Columns []fieldpath.Path
}

// A Sink takes the results of one read, from one goroutine at a time. When a
// method returns an error the read is over, and the decoder returns that error.
type Sink interface {
	// Write sends a batch, waiting while the consumer is behind. It takes over the
	// batch even when it fails: the decoder neither releases nor reuses it. All
	// batches of a read have the same columns.
	Write(batch scan.Batch) error
	// Warn reports something about the rows that would come next.
	Warn(warning *fault.Error) error
	// Credit returns how many bytes of batches the read may, at the moment, hold
	// decoded and not yet written. Whatever it says, there is room for one batch.
	// [InOrder] observes it; a decoder without goroutines need not.
	Credit() int64
}
