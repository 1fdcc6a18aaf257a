package record

import (
	"context"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A listing is what the first pass found. Only its codecs change, under the file's turn.
type listing struct {
	topics []*topic
	byName map[string]*topic
	// points start with the top of the file.
	points []point
	// end is where the records end: the file's size, unless it is growing.
	end      int64
	warnings []*fault.Error
	// damage is the corrupt-file that ended the pass, if one did.
	damage *fault.Error

	// Of a growing file, headerEnd is where the records start, and last is the point at end.
	headerEnd int64
	last      point
}

// bytesOf returns the bytes of a segment.
func (s *listing) bytesOf(segment int) (start, end int64) {
	if segment+1 < len(s.points) {
		return s.points[segment].offset, s.points[segment+1].offset
	}
	return s.points[segment].offset, s.end
}

func (s *listing) topic(name string) (*topic, error) {
	if t := s.byName[name]; t != nil {
		return t, nil
	}
	return nil, fault.New(fault.TopicNotInFile, "there is no topic %s", name)
}

func (f *file) Topics(ctx context.Context) (topics []sdk.Topic, err error) {
	err = f.withListing(ctx, func(found *listing) error {
		topics = make([]sdk.Topic, 0, len(found.topics))
		for _, t := range found.topics {
			// In a growing file the schema may yet come.
			if awaitsCodec := f.config.Growing && t.err == nil && len(t.codecs) == 0 && !t.isForPlugin(); !awaitsCodec {
				topics = append(topics, f.offer(t))
			}
		}
		return nil
	})
	return topics, err
}

// Splits gives one for each segment that has rows of the topic.
func (f *file) Splits(ctx context.Context, req *sdk.SplitRequest) (splits []scan.Split, err error) {
	if !f.resumes {
		return nil, nil
	}
	err = f.withListing(ctx, func(found *listing) error {
		t, err := found.topic(req.Topic)
		if err != nil {
			return err
		}
		for i, p := range t.parts {
			start, end := found.bytesOf(p.Segment)
			split := scan.Split{Rows: t.rowsOf(i), Bytes: []scan.Range{{Start: uint64(start), End: uint64(end)}}}
			if !t.untimed {
				split.LogTime = new(p.Span)
			}
			splits = append(splits, split)
		}
		return nil
	})
	return splits, err
}

// withListing calls use while it holds the file's turn.
func (f *file) withListing(ctx context.Context, use func(*listing) error) error {
	if ctx.Err() != nil {
		return canceled(ctx)
	}
	select {
	case <-ctx.Done():
		return canceled(ctx)
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	}
	if f.listing == nil {
		found, err := f.list(ctx)
		if err != nil {
			return err
		}
		for _, warning := range found.warnings {
			f.config.Warn(warning)
		}
		f.listing = found
	}
	return use(f.listing)
}

func (f *file) list(ctx context.Context) (*listing, error) {
	if err := f.readHead(); err != nil {
		return nil, err
	}
	if f.config.Growing {
		return f.listGrowing(ctx)
	}
	if kept := f.keptListing(); kept != nil {
		return kept, nil
	}
	log := f.newLog(ctx, point{})
	log.makesPoints = true
	failure := log.run()
	found := log.listing()
	switch {
	case failure == nil:
	case failure.Kind == fault.TruncatedFile:
		found.warnings = append(found.warnings, failure)
	case failure.Kind == fault.CorruptFile && len(found.topics) > 0:
		found.damage = endOfReading(failure)
		found.warnings = append(found.warnings, found.damage)
	default:
		return nil, failure
	}
	return found, nil
}

func endOfReading(damage *fault.Error) *fault.Error {
	damage.Message += "; nothing after it can be read"
	return damage
}

// listing returns what a pass that has ended found.
func (l *Log) listing() *listing {
	l.closeSegment()
	for _, t := range l.topics {
		t.log, t.handle = nil, nil // The listing outlives the pass, and should not hold on to its buffers.
	}
	return &listing{
		topics: l.topics, byName: l.byName, points: l.points, end: l.end, warnings: l.warnings,
		headerEnd: l.headerEnd, last: l.last,
	}
}
