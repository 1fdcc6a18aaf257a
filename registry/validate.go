package registry

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// A validator stands between a decoder and the executor, and lets only well-formed
// batches through.
type validator struct {
	core.Sink
	decoder *topicDecoder
	req     *sdk.Request

	// next is one past the last row number; wanted counts the rows of req.Rows.
	next, wanted uint64
	damaged      bool
	err          error
}

func newValidator(d *topicDecoder, req *sdk.Request, out core.Sink) *validator {
	return &validator{Sink: out, decoder: d, req: req, damaged: slices.ContainsFunc(d.description.Warnings, isDamage)}
}

func isDamage(warning *fault.Error) bool {
	return warning.Kind == fault.CorruptFile || warning.Kind == fault.TruncatedFile
}

func (v *validator) Warn(warning *fault.Error) error {
	if v.err == nil {
		v.damaged = v.damaged || isDamage(warning)
		v.err = v.Sink.Warn(warning)
	}
	return v.err
}

func (v *validator) Write(b scan.Batch) error {
	if v.err == nil {
		if err := v.check(&b); err != nil {
			v.err = v.decoder.brokenRule("sent a batch that cannot be used: %v", err)
		}
	}
	if v.err != nil {
		b.Release()
		return v.err
	}
	v.err = v.Sink.Write(b)
	return v.err
}

func (v *validator) check(b *scan.Batch) error {
	if err := wire.Validate(b); err != nil {
		return err
	}
	// The executor reads again for a message time that is missing, unless it is the clock.
	if clock := v.req.Clock.Kind; b.Len() > 0 && (clock == scan.LogTime && b.LogTime == nil || clock == scan.PublishTime && b.PublishTime == nil) {
		return fmt.Errorf("it lacks the %s that was asked for", clock)
	}
	return v.checkRows(b.RowNumbers)
}

func (v *validator) checkRows(numbers *array.Uint64) error {
	if numbers.NullN() > 0 {
		return fmt.Errorf("%d row numbers are null", numbers.NullN())
	}
	rows, next := arrow.GetValues[uint64](numbers.Data(), 1), v.next
	for _, row := range rows {
		if row < next || row == math.MaxUint64 {
			return fmt.Errorf("row %d comes after row %d, and row numbers must rise", row, next-1)
		}
		next = row + 1
	}
	if count := v.decoder.topic.Rows; count != nil && next > *count {
		return fmt.Errorf("it has row %d of a topic that is listed with %d rows", next-1, *count)
	}
	for _, r := range v.req.Rows.Intersect(scan.MaskOf(scan.Range{Start: v.next, End: next})).Ranges() {
		from, _ := slices.BinarySearch(rows, r.Start)
		to, _ := slices.BinarySearch(rows, r.End)
		v.wanted += uint64(to - from)
	}
	v.next = next
	return nil
}

// finish returns the outcome of the read, given the decoder's. Where it is known how
// many rows were due, none may be missing without a warning.
func (v *validator) finish(err error) error {
	if errors.Is(v.err, fault.PluginProtocol) {
		return v.decoder.blame(fault.From(v.err, fault.PluginProtocol))
	} else if v.err != nil {
		return v.err
	}
	count := v.decoder.topic.Rows
	if err != nil || count == nil || v.req.Window != nil || v.req.Filter != "" || v.damaged {
		return err
	}
	var due uint64
	for _, r := range v.req.Rows.Intersect(scan.MaskOf(scan.Range{End: *count})).Ranges() {
		due += r.Len()
	}
	if v.wanted < due {
		return v.decoder.protocolFault("sent %d of the %d rows that were asked for, and no warning", v.wanted, due)
	}
	return nil
}

// checkSplits verifies that the splits cover every row, so that pruning loses none.
func (d *topicDecoder) checkSplits(splits []scan.Split, columns int) error {
	var next uint64
	for i, split := range splits {
		if split.Rows.Start != next || split.Rows.End < next {
			return d.protocolFault("gives split %d the rows %d to %d, where row %d is next", i, split.Rows.Start, split.Rows.End, next)
		}
		if len(split.Columns) != 0 && len(split.Columns) != columns {
			return d.protocolFault("gives split %d bounds on %d columns, for %d asked about", i, len(split.Columns), columns)
		}
		next = split.Rows.End
	}
	if count := d.topic.Rows; len(splits) > 0 && count != nil && next < *count {
		return d.protocolFault("has splits that end at row %d of %d", next, *count)
	}
	return nil
}
