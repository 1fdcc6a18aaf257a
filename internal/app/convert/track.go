package convert

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/mcapwrite"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// firstField is the column of a read that follows the row number and the time.
const firstField = 2

// A track is one topic of one file, and where its messages go.
type track struct {
	catalog.Track
	// copied is set if its payloads are written as stored. Otherwise encoder makes them.
	copied  bool
	encoder *mcapwrite.Encoder
	// fields are those that are read, in the order of their columns.
	fields []string
	// channels has the output's channel for each stored one. An encoded track has only 0.
	channels map[uint32]*channel
}

// newTracks refuses a clock that would have no effect.
func newTracks(listed []catalog.Track, clock string) (tracks []*track, err error) {
	hasOwnClock := func(t catalog.Track) bool { return t.Partition.Timestamp.Kind != scan.LogTime }
	if clock != "" && clock != "log" && len(listed) > 0 && !slices.ContainsFunc(listed, hasOwnClock) {
		return nil, fault.New(fault.InvalidRequest,
			"convert keeps log times, so --time is only for topics without one; `unspool read --time %s -o FILE.mcap` writes a topic on that clock", clock)
	}
	tracks = make([]*track, len(listed))
	for i := range listed {
		if tracks[i], err = newTrack(listed[i]); err != nil {
			return nil, err
		}
	}
	return tracks, nil
}

func newTrack(listed catalog.Track) (t *track, err error) {
	t = &track{Track: listed, channels: map[uint32]*channel{}}
	if t.copied = t.Err != nil || slices.ContainsFunc(t.Channels, standsAlone); t.copied {
		t.fields = []string{wire.ChannelColumn, wire.DataColumn, wire.SequenceColumn}
		return t, nil
	}
	values := core.ValueFields(t.Schema.Fields())
	slices.SortFunc(values, func(a, b arrow.Field) int { return cmp.Compare(a.Name, b.Name) })
	for _, f := range values {
		t.fields = append(t.fields, f.Name)
	}
	origin := []arrow.Field{{Type: arrow.PrimitiveTypes.Uint64}, {Type: arrow.PrimitiveTypes.Int64}}
	t.encoder, err = mcapwrite.NewEncoder(t.Name, arrow.NewSchema(append(origin, values...), nil), 0, 1)
	return t, err
}

// standsAlone reports whether a payload can be read without the decoder of its log: by a stored
// schema, by the name of a ROS type, or because it describes itself.
func standsAlone(c sdk.Channel) bool {
	return len(c.Schema) > 0 || slices.Contains([]string{"cdr", "ros1", "json", "cbor", "msgpack"}, c.MessageEncoding)
}

func (t *track) file() string { return t.Partition.ID }
func (t *track) uri() string  { return t.Partition.ScanTasks[0].Object.URI }

// overlaps reports whether the track may have rows in the window.
func (t *track) overlaps(window scan.Window) bool {
	if t.Rows != nil && *t.Rows == 0 {
		return false
	}
	if t.LogSpan == nil || t.Partition.Timestamp.Kind != scan.LogTime {
		return true
	}
	offset := t.Partition.TimeOffset
	return window.Overlaps(scan.Window{Start: addClamped(t.LogSpan.Start, offset), End: addClamped(t.LogSpan.End, offset)})
}

// plan reads some of the track's fields, in stored order.
func (t *track) plan(window scan.Window, fields ...string) *core.Plan {
	refs := make([]core.FieldRef, len(fields))
	for i, name := range fields {
		refs[i].Path = fieldpath.Path{name}
	}
	return &core.Plan{
		Version: core.PlanVersion, TopicID: t.Name, Window: &window,
		Projection: core.Projection{Fields: refs}, Partitions: []core.Partition{t.Partition},
	}
}

// mix replaces the tracks of a file by one, where its decoder can give all payloads in stored
// order. That spares a small batch for each topic of each chunk.
func mix(tracks []*track, window scan.Window) (mixed []*track) {
	for len(tracks) > 0 {
		end := slices.IndexFunc(tracks, func(t *track) bool { return t.uri() != tracks[0].uri() })
		if end < 0 {
			end = len(tracks)
		}
		own := tracks[:end]
		mixable := !slices.ContainsFunc(own, func(t *track) bool { return !t.Mixable || !t.copied })
		if mixable && len(piecesWithin(own, window)) > 1 {
			own = []*track{mixedTrack(own)}
		}
		mixed, tracks = append(mixed, own...), tracks[end:]
	}
	return mixed
}

func mixedTrack(tracks []*track) *track {
	first := tracks[0]
	mixed := &track{copied: true, fields: first.fields, channels: map[uint32]*channel{}}
	mixed.Name, mixed.HasPublishTime, mixed.Partition = sdk.MixedTopic, true, first.Partition
	task := first.Partition.ScanTasks[0]
	task.TopicName = sdk.MixedTopic
	mixed.Partition.ScanTasks = []core.ScanTask{task}
	for _, t := range tracks {
		mixed.HasPublishTime = mixed.HasPublishTime && t.HasPublishTime
		maps.Copy(mixed.channels, t.channels)
	}
	return mixed
}

// A payloadOpener opens topics for their stored messages.
type payloadOpener struct{ core.FileDecoderOpener }

func (o payloadOpener) Open(ctx context.Context, req core.OpenRequest) (core.FileDecoder, error) {
	req.Payloads = true
	return o.FileDecoderOpener.Open(ctx, req)
}
