package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
)

// A tableClock is a clock that may take two columns.
type tableClock struct {
	scan.Clock
	// plus is added to the field: the fraction of its seconds, or the time of its day.
	plus     fieldpath.Path
	plusUnit string
	// doubt is the warning for an unsure guess, or nil.
	doubt *fault.Error
}

// String returns a sum as --time takes it.
func (c tableClock) String() string { return fieldpath.Path(c.Field).String() + "+" + c.plus.String() }

func fieldClock(path ...string) scan.Clock { return scan.Clock{Kind: scan.FieldTime, Field: path} }

func sumOf(seconds, fraction, unit string) tableClock {
	return tableClock{Clock: scan.Clock{Kind: scan.FieldTime, Field: []string{seconds}, Unit: "s"}, plus: fieldpath.Path{fraction}, plusUnit: unit}
}

// chooseClock sets a file's timestamp from the query, or else from the file.
func (c *Catalog) chooseClock(ctx context.Context, p *topicFile, q Query) error {
	clock, err := p.namedClock(q.Time)
	if err != nil {
		return err
	}
	if q.Time == "" {
		clock, err = c.guessClock(ctx, p, clock, q.TimeUnit)
	} else if clock.Kind == scan.FieldTime && clock.plus == nil {
		clock, err = c.checkNamed(ctx, p, clock, q.TimeUnit)
	}
	if err != nil {
		return err
	}
	if p.timestamp, p.assumed = (core.Timestamp{Kind: clock.Kind}), clock.doubt; clock.Kind != scan.FieldTime {
		return nil
	}
	p.timestamp.Field, p.timestamp.Unit = &core.FieldRef{Path: clock.Field}, cmp.Or(q.TimeUnit, clock.Unit)
	if clock.plus != nil {
		p.timestamp.Plus, p.timestamp.PlusUnit = &core.FieldRef{Path: clock.plus}, clock.plusUnit
	}
	found := fieldpath.Lookup(p.topic.Schema.Fields(), clock.Field)
	// A timestamp or a struct has its own unit, and the executor refuses what is no time.
	if p.timestamp.Unit != "" || len(found) == 0 || !isNumber(found[len(found)-1].Type) {
		return nil
	}
	if p.timestamp.Unit = unitInName(found[len(found)-1].Name); p.timestamp.Unit != "" {
		return nil
	}
	return c.guessUnit(ctx, p, found)
}

// guessClock completes a default clock with its second column, and warns if the guess is unsure.
func (c *Catalog) guessClock(ctx context.Context, p *topicFile, clock tableClock, unit string) (tableClock, error) {
	if clock.Unit != "" || p.topic.HasLogTime || clock.Kind != scan.FieldTime && p.topic.Clock.Kind != "" {
		return clock, nil
	}
	var err error
	fields := p.topic.Schema.Fields()
	isStamp := func(f arrow.Field) bool {
		return f.Type.ID() == arrow.TIMESTAMP && slices.Equal(clock.Field, []string{f.Name})
	}
	if i := slices.IndexFunc(fields, isStamp); i >= 0 {
		clock, err = c.withTimeOfDay(ctx, p, clock, i)
	} else if unit == "" || unit == "s" {
		clock, err = c.withFraction(ctx, p, clock)
	}
	if i := slices.IndexFunc(fields, isDate); i >= 0 && err == nil && (clock.Field == nil || hasTimeOfDay(fields, clock.Field)) {
		clock, err = c.withTimeOfDay(ctx, p, clock, i)
	}
	if clock.plus != nil {
		return clock, err
	}
	if unit != "" {
		clock.doubt = nil
	}
	if p.topic.Clock.Kind == "" {
		clock.doubt = cmp.Or(doubtAbout(clock.Clock, fields), clock.doubt)
	}
	return clock, err
}

func hasTimeOfDay(fields []arrow.Field, path fieldpath.Path) bool {
	found := fieldpath.Lookup(fields, path)
	return len(found) == 1 && (found[0].Type.ID() == arrow.TIME32 || found[0].Type.ID() == arrow.TIME64)
}

// checkNamed handles a --time field that is one of the two columns of the default clock. A time
// of day in text gets its date column added. Any other field is used alone, as it was named.
func (c *Catalog) checkNamed(ctx context.Context, p *topicFile, named tableClock, unit string) (tableClock, error) {
	if unit != "" || len(named.Field) > 1 {
		return named, nil
	}
	whole, err := c.guessClock(ctx, p, tableClock{Clock: p.defaultClock()}, "")
	switch {
	case err != nil && !mayPass(err), whole.plus == nil:
		return named, nil // The user may have named the field to avoid that error.
	case slices.Equal(whole.plus, named.Field) && !core.IsClockType(fieldpath.Lookup(p.topic.Schema.Fields(), named.Field)[0].Type):
		return whole, err
	case slices.Equal(whole.Field, named.Field) && whole.doubt == nil:
		named.doubt = fault.New(fault.AssumedClock, "%s is only a part of the time; --time %q has the rest, and --time-unit s silences this", named.Field[0], whole).AtField(named.Field)
	}
	return named, err
}

// doubtAbout returns the warning for a guessed clock that is unsure, or nil.
func doubtAbout(guess scan.Clock, fields []arrow.Field) *fault.Error {
	used, usedRank := "the row number", len(usualNames)
	switch guess.Kind {
	case scan.RowNumber:
	case scan.FieldTime:
		if guess.Unit != "" {
			return nil
		}
		used, usedRank = fieldpath.Path(guess.Field).String(), nameRank(guess.Field[0])
	default:
		return nil
	}
	// One bad cell makes a column text, and so does a time of day without a date.
	if i := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Type.ID() == arrow.STRING && nameRank(f.Name) < usedRank }); i >= 0 {
		return fault.New(fault.AssumedClock,
			"the column %s holds text that is no full time, so _index is %s; mend the column, or name the clock with --time",
			fields[i].Name, used).AtField(fieldpath.Path{fields[i].Name})
	}
	if guess.Kind == scan.RowNumber {
		return fault.New(fault.AssumedClock, "it has no time column, so _index is the row number; --time FIELD names one, and --time row silences this")
	}
	return nil
}

func (p *topicFile) namedClock(name string) (tableClock, error) {
	switch name {
	case "":
		return tableClock{Clock: p.defaultClock()}, nil
	case "log":
		return tableClock{Clock: scan.Clock{Kind: scan.LogTime}}, nil
	case "publish":
		return tableClock{Clock: scan.Clock{Kind: scan.PublishTime}}, nil
	case "row":
		return tableClock{Clock: scan.Clock{Kind: scan.RowNumber}}, nil
	}
	fields := p.topic.Schema.Fields()
	path, err := resolve(fields, name)
	if err != nil {
		if sum, ok := flattenedStamp(fields, name); ok {
			return sum, nil
		}
		// A name may have a plus sign of its own, as "Time (UTC+1)" does.
		for i := range len(name) {
			if name[i] != '+' {
				continue
			}
			if first, ok := parsePath(fields, name[:i]); ok {
				return namedSum(fields, first, name[i+1:])
			}
		}
	}
	if own := p.defaultClock(); slices.Equal(own.Field, path) {
		return tableClock{Clock: own}, err
	}
	return tableClock{Clock: fieldClock(path...)}, err
}

// namedSum takes numbers as seconds plus nanoseconds, unless their names have other units.
func namedSum(fields []arrow.Field, first fieldpath.Path, second string) (sum tableClock, err error) {
	if sum.plus, err = resolve(fields, second); err != nil {
		return sum, err
	}
	unitOf := func(path fieldpath.Path, usual string) string {
		if found := fieldpath.Lookup(fields, path); isNumber(found[len(found)-1].Type) {
			return cmp.Or(unitInName(path[len(path)-1]), usual)
		}
		return ""
	}
	sum.Clock = fieldClock(first...)
	if sum.Unit = unitOf(first, "s"); sum.Unit == "" {
		sum.plusUnit = unitOf(sum.plus, "s") // Beside a date, a number is the second of the day.
	} else {
		sum.plusUnit = unitOf(sum.plus, "ns")
	}
	return sum, nil
}

// usualNames are those of time columns, the likeliest first.
var usualNames = []string{"timestamp", "time", "__time", "stamp", "datetime", "t"}

// nameRank returns a column's index in usualNames, or len(usualNames) if it is not there.
func nameRank(column string) int {
	stem, _ := splitUnit(column)
	if i := slices.IndexFunc(usualNames, func(name string) bool { return stem == name || joinWords(stem) == name }); i >= 0 {
		return i
	}
	return len(usualNames)
}

func (p *topicFile) defaultClock() scan.Clock {
	switch {
	case p.topic.Clock.Kind != "":
		return p.topic.Clock
	case p.topic.HasLogTime:
		return scan.Clock{Kind: scan.LogTime}
	}
	fields := p.topic.Schema.Fields()
	if i := slices.IndexFunc(fields, func(f arrow.Field) bool { return core.Marked(f, core.TimestampMarker) }); i >= 0 {
		return scan.Clock{Kind: scan.FieldTime, Field: []string{fields[i].Name}, Unit: "ns"}
	}
	return likeliestClock(fields)
}

// likeliestClock takes a timestamp type before a number, and a usual name before another.
func likeliestClock(fields []arrow.Field) scan.Clock {
	best, bestRank := "", 2*len(usualNames)+1
	for _, f := range fields {
		rank := nameRank(f.Name)
		switch {
		case f.Type.ID() == arrow.TIMESTAMP:
		case rank < len(usualNames) && core.IsClockType(f.Type):
			rank += len(usualNames) + 1
		default:
			continue
		}
		if rank < bestRank {
			best, bestRank = f.Name, rank
		}
	}
	if best != "" {
		return fieldClock(best)
	}
	return scan.Clock{Kind: scan.RowNumber}
}

// joinWords makes one word of "time_stamp" or "date/time".
func joinWords(name string) string {
	if i := strings.IndexAny(name, " _-/"); i > 0 && i < len(name)-1 {
		return name[:i] + name[i+1:]
	}
	return name
}

func isNumber(t arrow.DataType) bool {
	return arrow.IsInteger(t.ID()) || arrow.IsFloating(t.ID()) || arrow.IsDecimal(t.ID())
}
