// Package vector reads the CAN logs of Vector's tools: ASC, which is text, and BLF.
package vector

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/can/internal/bus"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/record"
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	noBreakSpace  = "\u00a0"
)

// IsASC reports whether head is the start of an ASC log. Signatures, keys and
// elevation grids are named .asc too, so it goes by the content.
func IsASC(head []byte) bool {
	head = bytes.TrimPrefix(head, []byte(byteOrderMark))
	dated := false
	for line := range bytes.Lines(head) {
		rest := words(line)
		switch first := rest.next(); {
		case len(first) == 0, isComment(first):
		case is(first, "date"):
			_, dated = parseDate(string(bytes.TrimSpace(rest)))
		case dated && !bytes.HasSuffix(line, []byte("\n")):
		case is(first, "base"):
			base := rest.next()
			return is(base, "hex") || is(base, "dec")
		case is(first, "begin"):
			return is(rest.next(), "triggerblock")
		default:
			// Some loggers write no header.
			var parser frameParser
			_, timed := seconds(first)
			return timed && parser.parse(rest) == nil
		}
	}
	return dated // The writer has come no further than the date.
}

// ascState is what one line leaves for the next.
type ascState struct {
	Decimal  bool  // Identifiers and data are not in hex.
	Relative bool  // Each time counts from the event before it.
	Start    int64 // The date from which times count.
	Elapsed  int64 // The sum of the relative times since Start.
}

const ascStateVersion = 1

type ascReader struct {
	ascState

	log    *record.Log
	emit   func(*bus.Frame)
	parser frameParser
}

// ReadASC is the [bus.Reader] of ASC logs.
func ReadASC(log *record.Log, emit func(*bus.Frame)) error {
	r := &ascReader{log: log, emit: emit}
	log.RestartableWith(
		func() ([]byte, error) { return sdk.MarshalState(ascStateVersion, r.ascState) },
		func(state []byte) error { return sdk.UnmarshalState(ascStateVersion, state, &r.ascState) })
	for log.Next() {
		line, ended, err := log.LineOrRest()
		if err != nil {
			return err
		}
		if err := r.readLine(bytes.TrimPrefix(line, []byte(byteOrderMark)), ended); err != nil {
			return err
		}
	}
	return nil
}

func (r *ascReader) readLine(line []byte, ended bool) error {
	if bytes.Contains(line, []byte(noBreakSpace)) { // Text pasted from a mail or a page has them.
		line = bytes.ReplaceAll(line, []byte(noBreakSpace), []byte(" "))
	}
	rest := words(line)
	first := rest.next()
	time, timed := seconds(first)
	if !timed {
		if !ended && !is(first, "end") && !isComment(first) {
			return io.ErrUnexpectedEOF
		}
		r.readUntimed(first, rest)
		return nil
	}
	r.parser.decimal = r.Decimal
	err := r.parser.parse(rest)
	if !ended && (err != nil || !r.parser.whole) {
		return io.ErrUnexpectedEOF
	}
	if r.Relative {
		time += r.Elapsed
		r.Elapsed = time
	}
	switch {
	case err == nil && r.Start+time < r.Start:
		r.log.Warn(errTimeRange)
	case err == nil:
		r.parser.frame.Time = r.Start + time
		r.emit(&r.parser.frame)
	case !errors.Is(err, errOtherEvent):
		r.log.Warn(fmt.Errorf("%w: %.100q", err, line))
	}
	return nil
}

var errTimeRange = errors.New("a frame's time is after the year 2262")

// readUntimed reads a line that is no event. Files that were joined have a header in the middle.
func (r *ascReader) readUntimed(first []byte, rest words) {
	switch {
	case isComment(first):
	case is(first, "date"):
		r.setStart(rest)
	case is(first, "begin"):
		if is(rest.next(), "triggerblock") {
			r.setStart(rest)
		}
	case is(first, "base"):
		r.Decimal = is(rest.next(), "dec")
		r.Relative = is(rest.next(), "timestamps") && is(rest.next(), "relative")
	case bytes.Contains(rest, []byte(" Rx ")), bytes.Contains(rest, []byte(" Tx ")):
		r.log.Warn(fmt.Errorf("a frame starts with %.40q, which is not a time in seconds", first))
	case bytes.IndexByte(first, 0) >= 0:
		r.log.Warn(errors.New("a line has zero bytes: the file is damaged, or is UTF-16 and must be saved as UTF-8"))
	}
}

func (r *ascReader) setStart(date []byte) {
	if date = bytes.TrimSpace(date); len(date) == 0 {
		return
	}
	start, ok := parseDate(string(date))
	if !ok {
		r.log.Warn(fault.New(fault.AssumedClock,
			"the date %.60q is not understood, so times count from the date before it or from zero; write it like \"Tue Nov 14 22:13:20.000 2023\"", date))
		return
	}
	r.Start, r.Elapsed = start, 0
}

func isComment(word []byte) bool { return bytes.HasPrefix(word, []byte("//")) }
