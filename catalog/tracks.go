package catalog

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/slash"
	"github.com/unspool/unspool/sdk"
)

// A Track is one topic of one file.
//
// Deprecated: Only for unspool's own packages.
type Track struct {
	// Topic has its channels, if the decoder offers payloads. It has Err only beside them.
	sdk.Topic
	// Partition reads the track on its clock.
	Partition core.Partition
	// Mixable is set if [sdk.MixedTopic] holds exactly the messages of this file's tracks.
	Mixable bool
}

// Tracks returns each file's topics that the patterns match, as in [Catalog.PlanTopics] but
// whatever their schemas, and the query's window with one origin for them all. Of the query,
// only the window and the clock count, and the clock only for topics without a log time.
// No channel is in two tracks.
//
// Deprecated: Only for unspool's own packages.
func (c *Catalog) Tracks(ctx context.Context, patterns []string, q Query) ([]Track, scan.Window, error) {
	if err := q.checkUnit(); err != nil {
		return nil, scan.Window{}, err
	}
	names, _, err := c.matchTopics(patterns)
	if err != nil {
		return nil, scan.Window{}, err
	}
	chosen := map[string]bool{}
	for _, name := range names {
		chosen[name] = true
	}
	wanted := func(name string) bool { return chosen[name] || chosen[slash.With(name)] && !c.hasBoth(name) }
	var all []*topicFile
	mixable := map[*file]bool{}
	for _, f := range c.files {
		own, err := c.tracksOf(ctx, f, wanted)
		if err != nil {
			return nil, scan.Window{}, f.fault(err)
		}
		all, mixable[f] = append(all, own...), f.isMixable(own)
	}
	alignGuessesByName(all)
	for _, p := range all {
		if err := c.chooseTrackClock(ctx, p, q); err != nil {
			return nil, scan.Window{}, p.fault(err)
		}
	}
	window, err := c.window(ctx, all, c.files, q)
	if err != nil {
		return nil, scan.Window{}, err
	}
	tracks := make([]Track, len(all))
	for i, p := range all {
		if p.assumed != nil {
			c.config.OnWarning(p.assumed.InFile(p.Name))
		}
		tracks[i] = Track{p.topic, p.partition(q.TimeOffset), mixable[p.file]}
		tracks[i].Name = p.nameOf(p.topic)
	}
	return tracks, *window, nil
}

func (c *Catalog) tracksOf(ctx context.Context, f *file, wanted func(string) bool) (own []*topicFile, _ error) {
	if f.copyOf != "" {
		return nil, nil // Its log has the same rows.
	}
	d, err := c.registry.DescribeChannels(ctx, f.URI, f.format, f.options)
	if err != nil {
		return nil, err
	}
	// A topic whose schemas disagree is listed whole, and then again in parts such as /imu#1.
	whole := map[string]bool{}
	for _, t := range d.Topics {
		isPart := slices.ContainsFunc(t.Channels, func(c sdk.Channel) bool { return c.Topic != t.Name && whole[c.Topic] })
		if isPart || !wanted(f.nameOf(t)) {
			continue
		}
		if t.Err != nil && len(t.Channels) == 0 {
			warning := c.config.OnDamage.Excuse(t.Err)
			if warning == nil {
				return nil, t.Err
			}
			c.config.OnWarning(warning.InFile(f.Name))
			continue
		}
		own, whole[t.Name] = append(own, &topicFile{file: f, topic: t}), errors.Is(t.Err, fault.AmbiguousTopic)
	}
	return own, nil
}

// alignGuessesByName gives the files of each topic one schema, where only guesses differ.
func alignGuessesByName(tracks []*topicFile) {
	topics := map[string][]*topicFile{}
	for _, p := range tracks {
		if name := p.nameOf(p.topic); p.topic.Err == nil {
			topics[name] = append(topics[name], p)
		}
	}
	for _, topicFiles := range topics {
		alignGuesses(topicFiles, false)
	}
}

func isOnLogTime(t sdk.Topic) bool {
	return t.HasLogTime && (t.Err != nil || cmp.Or(t.Clock.Kind, scan.LogTime) == scan.LogTime)
}

func (c *Catalog) chooseTrackClock(ctx context.Context, p *topicFile, q Query) error {
	switch {
	case isOnLogTime(p.topic):
		p.timestamp.Kind = scan.LogTime
	case p.topic.Err != nil:
		p.timestamp.Kind = scan.RowNumber
	default:
		return c.chooseClock(ctx, p, q)
	}
	return nil
}

// isMixable reports whether the tracks are all of the file's topics, on the log time.
func (f *file) isMixable(tracks []*topicFile) bool {
	covered := map[string]bool{}
	for _, p := range tracks {
		covered[p.topic.Name] = isOnLogTime(p.topic)
	}
	return slices.Contains(f.decoder.Capabilities, sdk.CanMixPayloads) &&
		!slices.ContainsFunc(f.Topics, func(t sdk.Topic) bool { return !covered[t.Name] || t.Name == sdk.MixedTopic })
}
