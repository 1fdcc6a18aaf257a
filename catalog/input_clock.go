package catalog

import (
	"context"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op"
)

// lacks reports whether the file has nothing to which the query's Time and TimeUnit could apply.
func (p *topicFile) lacks(q Query) bool {
	named, err := p.namedClock(q.Time)
	if q.Time == "" {
		return q.TimeUnit != "" && named.Kind != scan.FieldTime
	}
	return err != nil || named.Kind == scan.LogTime && !p.topic.HasLogTime || named.Kind == scan.PublishTime && !p.topic.HasPublishTime
}

// mainQuery leaves out a clock that only a step's topic has, if either of the two is a table.
// The catalog is the main topic's.
func (c *Catalog) mainQuery(q Query, topics []op.Topic, files []*file) Query {
	main, _ := c.topicFiles(q.Topic) // Planning reports what cannot be read, here and below.
	if len(main) == 0 || slices.ContainsFunc(main, func(p *topicFile) bool { return !p.lacks(q) }) {
		return q
	}
	for _, t := range topics {
		if t.Clock != "" {
			continue
		}
		others, _ := topicFilesOf(t.Name, files)
		if slices.ContainsFunc(others, func(p *topicFile) bool { return (p.Table || main[0].Table) && !p.lacks(q) }) {
			q.Time, q.TimeUnit = "", ""
			break
		}
	}
	return q
}

// chooseInputClock takes the named clock, or else the main topic's. Between a table and anything
// else, which need not name it alike, one that lacks it keeps its own.
func (c *Catalog) chooseInputClock(ctx context.Context, p, main *topicFile, q Query, named string) error {
	clock := Query{Time: q.Time, TimeUnit: q.TimeUnit}
	switch betweenLogs := !p.Table && !main.Table; {
	case named == op.OwnClock:
		clock = Query{}
	case named != "":
		clock = Query{Time: named}
		if named == q.Time {
			clock.TimeUnit = q.TimeUnit
		}
	case betweenLogs && main.lacks(q):
		clock = Query{}
	case q.Time == "" && !main.lacks(q), !betweenLogs && p.lacks(q):
		// The unit is that of the main topic's field, and so says nothing of another.
		clock = Query{}
		if own := p.defaultClock(); main.timestamp.Field != nil && slices.Equal(own.Field, main.timestamp.Field.Path) {
			clock.TimeUnit = q.TimeUnit
		}
	}
	err := c.chooseClock(ctx, p, clock)
	if err == nil && p.assumed != nil && clock.TimeUnit != q.TimeUnit {
		// It is better than a guess, whose warning would ask for it.
		p.assumed, clock.TimeUnit = nil, q.TimeUnit
		err = c.chooseClock(ctx, p, clock)
	}
	if err == nil && q.Time != "row" && (p.timestamp.Kind == scan.RowNumber && named != "row" || main.timestamp.Kind == scan.RowNumber) {
		return fault.New(fault.UnsupportedTimestamp, "both topics need a time column; name it with --time, or join by position with --time row")
	}
	return err
}
