package chunked

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/sdk"
)

// A Sample yields a topic's first payloads, for an encoding whose type must be
// inferred. Each is valid until the next. If the file cannot be read the sample ends
// early, and that error takes the place of the type.
type Sample = iter.Seq[[]byte]

// SampleOption is for the descriptor of a format that takes samples.
func SampleOption() sdk.Option {
	return sdk.Option{Name: "sample", Kind: sdk.SettingOption, Help: "the number of messages from which a topic without a schema gets its columns, or all"}
}

// DescribesItself reports whether the columns of messages in that encoding can be inferred.
func DescribesItself(encoding string) bool {
	return encoding == "json" || encoding == "cbor" || encoding == "msgpack"
}

// InferOption is for the descriptor of a format that stores schemas for JSON messages.
func InferOption() sdk.Option {
	return sdk.Option{Name: "infer", Kind: sdk.SettingOption, Help: "true takes the columns of JSON, CBOR and MessagePack topics from their messages, whatever the stored schema says"}
}

// channels returns the file's channels with their actual encodings, and without the schemas that the option infer overrides.
// Channels that differ only in those then share one sample.
func (f *file) channels() []container.Channel {
	channels := slices.Clone(f.index.Channels)
	for i := range channels {
		c := &channels[i]
		if c.Schema = f.renamed(c.Schema); f.infer && DescribesItself(c.Schema.MessageEncoding) {
			c.Schema.Encoding, c.Schema.Definition, c.SchemaLost = "", "", false
		}
	}
	return channels
}

// A sampleSize ends a sample at whichever bound comes first.
type sampleSize struct{ messages, bytes int64 }

func parseSampleSize(options sdk.Options) (sampleSize, error) {
	value, chosen := options[SampleOption().Name]
	switch n, err := strconv.ParseInt(value, 10, 64); {
	case !chosen:
		return sampleSize{1000, 16 << 20}, nil
	case strings.EqualFold(value, "all"):
		return sampleSize{math.MaxInt64, math.MaxInt64}, nil
	case err == nil && n > 0:
		return sampleSize{n, math.MaxInt64}, nil
	}
	return sampleSize{}, fault.New(fault.InvalidRequest, "option sample is %q; it must be a number of messages, or all", value)
}

// sample implements [Sample]. It skips damage, which a read reports.
func (f *file) sample(ctx context.Context, name string, channels channelSet, yield func([]byte) bool) error {
	g := newGatherer(f, []*topic{{channels: channels}})
	found := &g.buffers[0]
	left := f.sampleSize
	candidates, used := f.sampleChunks(channels)
	for _, p := range candidates {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		err := g.gather(chunkRead{p.Chunk, []selection{{rows: p.rows}}}, (*gatherer).load)
		if err = cmp.Or(err, found.check(name)); container.IsDamage(err) {
			g.release()
			continue
		} else if err != nil {
			return err
		}
		used(p)
		for _, m := range found.messages {
			left.messages, left.bytes = left.messages-1, left.bytes-int64(len(m.Data))
			if !f.yieldUnpacked(m, yield) || left.messages == 0 || left.bytes <= 0 {
				g.release()
				return nil
			}
		}
		g.release()
	}
	return nil
}

// yieldUnpacked undoes the compression of a single message.
func (f *file) yieldUnpacked(m sdk.Message, yield func([]byte) bool) bool {
	if container.IsZstd(m.Data) {
		if payload, err := f.bytes.UnpackMessage(m.Offset, m.Data); err == nil {
			defer payload.Free()
			return yield(payload.Data)
		}
	}
	return yield(m.Data)
}
