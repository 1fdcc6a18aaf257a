package catalog

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/timeofday"
)

// midnight matches a date or a timestamp, as Arrow prints it, that has no time of day.
var midnight = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{4}-\d\d-\d\d([ T]00:00:00(\.0+)?([Z +-].*)?)?$`) })

func isDate(f arrow.Field) bool { return f.Type.ID() == arrow.DATE32 || f.Type.ID() == arrow.DATE64 }

// isBareFraction reports whether a column is named for nothing but a part of a second, as "ms" is.
func isBareFraction(f arrow.Field) bool {
	stem, unit := splitUnit(f.Name)
	return stem == "" && unit != "" && unit != "s"
}

// withTimeOfDay corrects a clock if the column at that index turns out to hold only days. It adds
// the time of day from another column, or else takes another clock.
func (c *Catalog) withTimeOfDay(ctx context.Context, p *topicFile, clock tableClock, at int) (tableClock, error) {
	fields := p.topic.Schema.Fields()
	date := fields[at]
	others := timeOfDayCandidates(fields, at)
	saysDate := isDate(date) || mentions(date.Name, "date", "day") && !mentions(date.Name, "time", "update")
	if !saysDate && len(others) == 0 {
		return clock, nil
	}
	rows, err := c.sampleDays(ctx, p, append([]fieldpath.Path{{date.Name}}, others...))
	if err != nil || len(rows) == 0 {
		return clock, err
	}
	var sums []tableClock
	hasHalfOfDay := false
	for i, path := range others {
		// A full timestamp may start at midnight too, and then so does a time of day beside it.
		if isTime, moves := timesOfDay(rows, 1+i); isTime && (moves || saysDate) {
			sums = append(sums, tableClock{Clock: fieldClock(date.Name), plus: path})
		}
		hasHalfOfDay = hasHalfOfDay || strings.EqualFold(rows[0][1+i], "am") || strings.EqualFold(rows[0][1+i], "pm")
	}
	if len(sums) > 0 {
		if sum := &sums[0]; len(sums) > 1 || hasHalfOfDay || slices.ContainsFunc(fields, isBareFraction) {
			sum.doubt = fault.New(fault.AssumedClock, "the time of day is taken from %s alone, though another column has one, or a part such as AM and PM; put the parts in one column, or silence this with --time %q",
				sum.plus, *sum).AtField(sum.plus)
		}
		return sums[0], nil
	}
	// A table with a row for each day needs no more.
	if isDate(date) || len(rows) > 1 && rows[0][0] != rows[1][0] || len(rows) == 1 && !saysDate {
		return clock, nil
	}
	return c.insteadOfDays(ctx, p, clock, at)
}

// insteadOfDays returns the table's next best clock if that has full times, and else warns.
func (c *Catalog) insteadOfDays(ctx context.Context, p *topicFile, days tableClock, at int) (tableClock, error) {
	fields := slices.Delete(p.topic.Schema.Fields(), at, at+1)
	if other := likeliestClock(fields); other.Kind == scan.FieldTime {
		if found := fieldpath.Lookup(fields, other.Field); !isNumber(found[len(found)-1].Type) {
			return tableClock{Clock: other}, nil
		}
		sample, err := c.sampleNumbers(ctx, p, other.Field)
		if _, isEpoch := epochUnit(sample); err != nil || isEpoch {
			return tableClock{Clock: other}, err
		}
	}
	name := days.Field[0]
	days.doubt = fault.New(fault.AssumedClock, "%s has no time of day, so _index is midnight; --time %q adds one, and --time FIELD names another clock",
		name, name+"+FIELD").AtField(days.Field)
	return days, nil
}

// timeOfDayCandidates returns the columns that may go with a date, the likeliest first.
func timeOfDayCandidates(fields []arrow.Field, date int) (paths []fieldpath.Path) {
	const most = 8
	var later []fieldpath.Path
	for i, f := range fields {
		isTime := f.Type.ID() == arrow.TIME32 || f.Type.ID() == arrow.TIME64
		saysTime := isTime || mentions(f.Name, "time", "stamp", "clock", "utc")
		isNear := i >= date-1 && i <= date+2 && nameRank(fields[date].Name) == len(usualNames)
		switch {
		case !isTime && f.Type.ID() != arrow.STRING || mentions(f.Name, "elapsed", "duration", "uptime", "remaining"):
		case nameRank(f.Name) < len(usualNames) || saysTime && i == date+1:
			paths = append(paths, fieldpath.Path{f.Name})
		case saysTime || isNear:
			later = append(later, fieldpath.Path{f.Name})
		}
	}
	paths = append(paths, later...)
	return paths[:min(len(paths), most)]
}

// sampleDays returns the first rows that have a date in the first of the columns, or none if
// that has a time of day of its own.
func (c *Catalog) sampleDays(ctx context.Context, p *topicFile, paths []fieldpath.Path) (rows [][]string, _ error) {
	const enough = 64
	err := c.sampleRows(ctx, p, paths, func(row []string) bool {
		if row[0] == "" {
			return false
		}
		if rows = append(rows, row); !midnight().MatchString(row[0]) {
			rows = nil
		}
		return rows == nil || len(rows) == enough
	})
	if errors.Is(err, fault.InvalidRequest) {
		err = nil // A date that cannot be read is for the read to report.
	}
	return rows, err
}

// timesOfDay reports whether a column has mostly times of day, and any after midnight. A
// cell that is no time of day fails the read later, with its row number.
func timesOfDay(rows [][]string, column int) (isTime, moves bool) {
	var parser timeofday.Parser
	balance := 0
	for _, row := range rows {
		if since, ok := parser.Parse(row[column]); ok {
			balance, moves = balance+1, moves || since != 0
		} else if row[column] != "" {
			balance--
		}
	}
	return balance > 0, moves
}

func mentions(name string, words ...string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}
