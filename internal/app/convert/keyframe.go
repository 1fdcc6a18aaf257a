package convert

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/video"
)

// maxKeyframeAge keeps a clip from reaching into another recording, or through all of a long one.
const maxKeyframeAge = 5 * time.Minute

// codecField returns the field that names the coding of the bytes in the field data, or "".
// Video and compressed images have format, and FFMPEGPacket has encoding.
func (t *track) codecField() string {
	has := func(name string, id arrow.Type) bool {
		fields, _ := t.Schema.FieldsByName(name)
		return len(fields) == 1 && fields[0].Type.ID() == id
	}
	switch {
	case t.Err != nil || !has("data", arrow.BINARY):
		return ""
	case has("format", arrow.STRING):
		return "format"
	case has("encoding", arrow.STRING) && !t.Schema.HasField("step"): // A raw image has a step.
		return "encoding"
	}
	return ""
}

func (t *track) mayBeVideo() bool { return t.codecField() != "" }

// A frame is a message of a camera. Its codec is empty unless it is video.
type frame struct {
	time  int64
	codec video.Codec
	data  []byte
}

// scanFrames visits a track's frames in the window. A limit may be nil.
func (c *conversion) scanFrames(ctx context.Context, t *track, window scan.Window, limit *uint64, visit func(frame)) error {
	plan := t.plan(window, "data", t.codecField())
	plan.Limit = limit
	return c.scan(ctx, plan, c.Registry, func(batch arrow.RecordBatch) {
		times, data, formats := batch.Column(1).(*array.Int64), batch.Column(firstField).(*array.Binary), batch.Column(firstField+1).(*array.String)
		for i := range times.Len() {
			visit(frame{times.Value(i), video.CodecOf(formats.Value(i)), data.Value(i)})
		}
	})
}

// keyframeFor returns the time from which a topic is needed to decode its frames in the window.
func (c *conversion) keyframeFor(ctx context.Context, tracks []*track, window scan.Window) (int64, error) {
	tracks = slices.DeleteFunc(slices.Clone(tracks), func(t *track) bool { return !t.mayBeVideo() })
	if needed, err := c.startsBetweenKeyframes(ctx, tracks, window); err != nil || !needed {
		return window.Start, err
	}
	// Some writers send the parameter sets in a message of their own, ahead of the keyframe.
	var keyframe *int64
	var parameterTimes []int64
	err := lookBack(tracks, window.Start, addClamped(window.Start, -int64(maxKeyframeAge)), func(t *track, earlier scan.Window) error {
		return c.scanFrames(ctx, t, earlier, nil, func(f frame) {
			if f.codec != "" && f.codec.HasParameters(f.data) {
				parameterTimes = append(parameterTimes, f.time)
			}
			if f.codec != "" && (keyframe == nil || f.time > *keyframe) && f.codec.HasKeyframe(f.data) {
				keyframe = new(f.time)
			}
		})
	}, func() bool {
		return latestUpTo(parameterTimes, keyframe) != nil
	})
	if parameters := latestUpTo(parameterTimes, keyframe); parameters != nil || err != nil {
		return *cmp.Or(parameters, &window.Start), err
	}
	c.Options.OnWarning(fault.New(fault.MissingKeyframe,
		"%s has no keyframe with parameter sets in the %v before the window, so its first frames may not play; try an earlier --start", tracks[0].Name, maxKeyframeAge))
	return *cmp.Or(keyframe, &window.Start), nil
}

// latestUpTo returns nil if there is no such time, or no end.
func latestUpTo(times []int64, end *int64) (latest *int64) {
	for _, t := range times {
		if end != nil && t <= *end && (latest == nil || t > *latest) {
			latest = new(t)
		}
	}
	return latest
}

// startsBetweenKeyframes reports whether the first frame in the window is video that needs earlier ones.
func (c *conversion) startsBetweenKeyframes(ctx context.Context, tracks []*track, window scan.Window) (needed bool, _ error) {
	for _, t := range tracks {
		if !t.overlaps(window) {
			continue
		}
		err := c.scanFrames(ctx, t, window, new(uint64(1)), func(f frame) {
			if f.time <= window.End {
				window.End, needed = f.time, f.codec != "" && (!f.codec.HasKeyframe(f.data) || !f.codec.HasParameters(f.data))
			}
		})
		if err != nil {
			return false, err
		}
	}
	return needed, nil
}
