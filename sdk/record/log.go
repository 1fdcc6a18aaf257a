package record

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A Log is one pass over a file: a buffered reader, and the topics found so far.
//
// Its first failure is final. From then on Next is false, reads fail and rows are
// ignored, so a record that was cut never becomes a row. A Log and its topics are
// for one goroutine, until the loop returns.
type Log struct {
	ctx  context.Context
	file *file
	err  error
	// These are copied from the file, since every record needs them.
	size, recordLimit int64

	buffer
	// record is the offset at which Next began the current record, or -1.
	record int64
	// ranOut is set once a read has met the end of the file.
	ranOut bool

	topics []*topic
	byName map[string]*topic
	// readings are by topic, and nil in the pass that lists the topics. Of them,
	// unfinished want more rows.
	readings   map[string]*reading
	unfinished int

	warnings []*fault.Error
	unshown  int
}

// errDone ends the loop of a read that has all of its rows.
var errDone = errors.New("the read needs no more rows")

func newLog(ctx context.Context, f *file, readings map[string]*reading) *Log {
	return &Log{
		ctx: ctx, file: f, size: f.source.Size(), recordLimit: f.config.Limits.RecordBytes,
		record: -1, byName: map[string]*topic{}, readings: readings, unfinished: len(readings),
	}
}

// Next begins a record at the current offset. It is false at the end of the file,
// after a failure, and when the read is canceled or needs no more rows.
func (l *Log) Next() bool {
	offset := l.Offset()
	if l.err != nil || offset == l.size {
		return false
	}
	if offset == l.record {
		_ = l.fail(errors.New("the decoder's loop read nothing of this record, and would never end"))
		return false
	}
	l.record, l.spareIsLent = offset, false
	return true
}

// Offset returns the position in the file of the next byte.
func (l *Log) Offset() int64 { return l.base + int64(l.at) }

// Source returns the file, for its name, size and siblings, or to read elsewhere.
func (l *Log) Source() sdk.Source { return l.file.source }

// Options returns the user's values of the options that the descriptor declares.
func (l *Log) Options() sdk.Options { return l.file.config.Options }

// Limits returns the limits to observe, and to hand to a codec.
func (l *Log) Limits() scan.Limits { return l.file.config.Limits }

// Context returns the context of the call that this pass serves.
func (l *Log) Context() context.Context { return l.ctx }

// Listing reports whether this is the pass that lists the topics. Only that one
// uses what SetCodec, Describe and Warn are given, so the others can skip costly
// work for them.
func (l *Log) Listing() bool { return l.readings == nil }

const maxWarnings = 100

// Warn reports damage to the current record that the loop can read past, such as a
// wrong checksum. It is corrupt-file, unless err has a kind; the user's --on-damage
// decides whether the read goes on.
func (l *Log) Warn(err error) {
	switch {
	case !l.Listing() || l.err != nil:
	case len(l.warnings) < maxWarnings || !l.hasWarned(err):
		l.warnings = append(l.warnings, l.locate(err))
	default:
		l.unshown++
	}
}

// hasWarned keeps many harmless warnings from hiding one of a graver kind.
func (l *Log) hasWarned(err error) bool {
	kind := fault.From(err, fault.CorruptFile).Kind
	for _, warning := range l.warnings {
		if warning.Kind == kind {
			return true
		}
	}
	return false
}

// fail ends the pass, and returns its first failure.
func (l *Log) fail(err error) error {
	if l.err == nil {
		l.err = err
		l.bytes = l.bytes[:l.at] // So that the fast paths need not look at err.
	}
	return l.err
}

// run runs the loop, and returns why it ended before the file did, or nil.
func (l *Log) run() *fault.Error {
	err := l.file.loop(l)
	if l.unshown > 0 {
		l.warnings[len(l.warnings)-1].Message += fmt.Sprintf("; %d more warnings are not shown", l.unshown)
	}
	if l.err != nil {
		err = l.err
	}
	switch {
	case err == nil || errors.Is(err, errDone):
		return nil
	case l.isCut(err):
		return l.locate(fault.New(fault.TruncatedFile, "the file is cut short; every whole record before this byte is read"))
	}
	return l.locate(err)
}

// isCut tells the end of the file from that of a payload, which the loop may have
// parsed with a reader of its own: taking that for a cut would drop the rest.
func (l *Log) isCut(err error) bool {
	if _, hasKind := errors.AsType[*fault.Error](err); hasKind {
		return false
	}
	usesOnlySource := l.Offset() == 0 && l.record < 0
	return (errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)) && (l.ranOut || usesOnlySource)
}

func (l *Log) locate(err error) *fault.Error {
	f := fault.From(err, fault.CorruptFile)
	if f.Offset != nil || f.Kind == fault.Canceled || f.Kind == fault.InvalidRequest {
		return f
	}
	return f.AtOffset(max(l.record, 0))
}
