package stream

import (
	"context"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/suggest"
)

// A tableChoice says which of the tables in a folder hold the stream's topic.
type tableChoice struct {
	// name is the stream's topic, which a table may be named after.
	name string
	// origin is the topic that a table must have been written from, if it records one.
	origin string
	// anyName is set if a table that records none is read whatever its name.
	anyName bool
}

func (t tableChoice) has(c *candidate) bool {
	if c.origin != "" {
		return c.origin == t.origin
	}
	return t.anyName || c.stretch.Description.Topics[0].Name == t.name
}

// chooseTables follows the rules of a batch read, except that a name with a leading slash may
// be that of a log which is yet to come.
func (v *survey) chooseTables() (tableChoice, error) {
	settled := v.epoch.from.shape
	choice := tableChoice{name: v.topic(v.epoch.from)}
	mayBeLog := strings.HasPrefix(choice.name, "/")
	if settled != nil && settled.Origin != "" {
		choice.origin, choice.anyName = settled.Origin, !mayBeLog
		return choice, nil
	}
	// An export often lies beside its log, whose rows it would repeat.
	if settled != nil && settled.Topic != "" || settled == nil && v.hasLogs() {
		return choice, nil
	}
	choice.origin, choice.anyName = choice.name, settled != nil || !mayBeLog
	var origins []string
	for _, c := range v.candidates {
		if c.origin != "" && c.entry.Listed {
			origins = append(origins, c.origin)
		}
	}
	slices.Sort(origins)
	switch origins = slices.Compact(origins); {
	case len(origins) == 1 && choice.anyName:
		choice.origin = origins[0]
	case len(origins) > 1 && choice.name == "":
		return choice, fault.New(fault.AmbiguousTopic, "the tables hold %d topics; choose one with --topic: %s", len(origins), suggest.List(origins, 8))
	case len(origins) > 0 && !slices.Contains(origins, choice.name):
		v.missingTopic = fault.New(fault.TopicNotInFile, "no table holds the topic %s; they hold %s", choice.name, suggest.List(origins, 8))
	}
	return choice, nil
}

func (v *survey) hasLogs() bool {
	for _, f := range v.epoch.from.files {
		if !f.Table {
			return true
		}
	}
	return slices.ContainsFunc(v.candidates, func(c *candidate) bool { return c.decoder.Name != "" && !c.decoder.Table })
}

func (c *candidate) findOrigin(ctx context.Context, lakes *lake.Finder) error {
	if c.stretch == nil || !c.decoder.Table || len(c.stretch.Description.Topics) == 0 || c.stretch.Description.Topics[0].Schema == nil {
		return nil
	}
	recorded, err := lakes.Recorded(ctx, c.uri, c.stretch.Description.Topics[0].Schema)
	if !lake.IsNamedAfter(recorded, c.name) {
		c.origin = recorded
	}
	return err
}

// sharedOrigin returns the topic that some tables were written from, or "" if they disagree.
func sharedOrigin(tables []*candidate) (origin string) {
	for _, c := range tables {
		switch {
		case origin == "":
			origin = c.origin
		case c.origin != "" && c.origin != origin:
			return ""
		}
	}
	return origin
}
