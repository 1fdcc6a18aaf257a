package record

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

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
	// mark is the offset from which Next has more to do than to begin a record.
	mark int64
	// ranOut is set once a read has met the end of the file, and ended once Next has met that
	// of the records. While muted is set, rows are ignored.
	ranOut, ended, muted bool

	// The pass covers the records from start to stop, or to end if that comes first.
	start     point
	stop, end int64
	// inHeader is set until a pass that starts later has moved there.
	inHeader  bool
	headerEnd int64
	save      func() ([]byte, error)

	// The pass that lists the file adds a point to points at nextPoint. states has each
	// state once, and active the topics with rows since the latest point.
	makesPoints bool
	nextPoint   int64
	points      []point
	states      map[string]string
	active      []*topic
	// last is the point at the end of a growing file's records.
	last point

	topics []*topic
	byName map[string]*topic
	// readings are by topic, and nil in a pass that lists topics or finds their codecs. Of
	// them, unfinished want more rows.
	readings   map[string]*reading
	unfinished int

	warnings []*fault.Error
	unshown  int
}

// errDone ends the loop of a read that has all of its rows.
var errDone = errors.New("the read needs no more rows")

func (f *file) newLog(ctx context.Context, start point) *Log {
	size, startsLater := f.source.Size(), start.offset > 0
	return &Log{
		ctx: ctx, file: f, size: size, recordLimit: f.config.Limits.RecordBytes, buffer: buffer{bytes: slices.Clone(f.head)},
		record: -1, start: start, stop: never, end: size, inHeader: startsLater, muted: startsLater,
		nextPoint: never, points: []point{{}}, states: map[string]string{}, byName: map[string]*topic{},
	}
}

// Next begins a record at the current offset. It is false at the end of the file,
// after a failure, and when the read is canceled or needs no more rows.
func (l *Log) Next() bool {
	offset := l.Offset()
	if (offset >= l.mark || offset == l.record) && !l.passMark(offset) {
		return false
	}
	l.record, l.spareIsLent = offset, false
	return true
}

// passMark reports whether the pass goes on with a record at the offset.
func (l *Log) passMark(offset int64) bool {
	switch growing := l.file.config.Growing; {
	case l.err != nil || l.ended:
	case l.save == nil && (l.inHeader || growing):
		_ = l.fail(misuse("must call Restartable or RestartableWith before its first Next, since its descriptor lists CanResume"))
	case offset >= l.stop:
		_ = l.fail(errDone)
	case offset >= l.end:
		if growing && l.makesPoints {
			l.last = l.here()
		}
		// A growing file has no last record yet, so rows that the loop adds after it are not final.
		l.ended, l.muted = true, l.muted || growing
	case offset == l.record:
		_ = l.fail(errors.New("the decoder's loop read nothing of this record, and would never end"))
	case offset >= l.nextPoint:
		l.addPoint()
	default:
		l.setMark(l.nextPoint)
	}
	if l.err != nil || l.ended {
		return false
	}
	l.ranOut = false // An earlier record may have peeked at the end.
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

// Listing reports whether this pass lists the topics, or repeats part of that to find
// a codec. Only such a pass uses what SetCodec, Describe and Warn are given, so the others
// can skip costly work for them.
func (l *Log) Listing() bool { return l.readings == nil }

const maxWarnings = 100

// Warn reports damage to the current record that the loop can read past, such as a
// wrong checksum. It is corrupt-file, unless err has a kind; the user's --on-damage
// decides whether the read goes on.
func (l *Log) Warn(err error) {
	switch {
	case !l.Listing() || l.muted:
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
		l.err, l.muted, l.mark = err, true, 0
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

// inconsistent is the error of a pass that has not done what the listing did.
func (l *Log) inconsistent(what string) error {
	if l.start.offset == 0 {
		return misuse(what + " when it listed the file; it must keep no state between passes, and the file must not change")
	}
	return misuse(fmt.Sprintf("was restarted at byte %d, and %s when it listed the file; "+
		"RestartableWith must save and restore all that it carries from one record to the next", l.start.offset, what))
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
