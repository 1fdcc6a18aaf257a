package registry

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/registry/internal/payloads"
	"github.com/unspool/unspool/registry/internal/remote"
	"github.com/unspool/unspool/sdk"
)

// A sampler returns a topic's first payloads.
type sampler func(ctx context.Context, topic string) ([][]byte, error)

// encodingFor returns the plugin that is to decode a listed topic, or nil.
func (r *Registry) encodingFor(t *sdk.Topic) *entry {
	if len(t.Channels) == 0 || t.Err == nil || fault.From(t.Err, fault.UnsupportedEncoding).Kind != fault.UnsupportedEncoding {
		return nil
	}
	return r.encodingNamed(t.Encoding)
}

// resolveEncoding gives a topic that its decoder cannot read the schema from its encoding's
// plugin. Only such a topic keeps its channels, by which a read knows it. A plugin's failure
// is that topic's alone.
func (r *Registry) resolveEncoding(ctx context.Context, t *sdk.Topic, infer func(*entry, sdk.Topic) (*arrow.Schema, error)) error {
	e := r.encodingFor(t)
	if e == nil {
		t.Channels = nil
		return nil
	}
	t.Schema, t.Err = r.encodedSchema(ctx, e, *t, nil)
	if errors.Is(t.Err, remote.ErrWantsSample) {
		t.Schema, t.Err = infer(e, *t)
	}
	if t.Err == nil {
		return nil
	}
	f := fault.From(t.Err, fault.UnsupportedEncoding)
	if concernsFile(f) {
		return f
	}
	t.Channels, t.Err = nil, fault.New(f.Kind, "%s cannot be decoded by %s: %s", t.Name, EncodingExecutableName(e.name), f.Message)
	return nil
}

func (r *Registry) encodedSchema(ctx context.Context, e *entry, t sdk.Topic, sample [][]byte) (schema *arrow.Schema, err error) {
	if _, err := e.load(ctx, time.Now().Add(-retryInterval)); err != nil {
		return nil, err
	}
	for _, channel := range t.Channels {
		own, err := e.plugin.ParseSchema(ctx, channel, r.config.Limits, sample)
		switch {
		case err != nil:
			return nil, err
		case schema == nil:
			schema = own
		case !own.Equal(schema):
			return nil, fault.New(fault.AmbiguousTopic, "its channels %d and %d have different fields", t.Channels[0].ID, channel.ID)
		}
	}
	return schema, nil
}

// inferrer takes the fields of a topic from its first payloads.
func (r *Registry) inferrer(ctx context.Context, take sampler) func(*entry, sdk.Topic) (*arrow.Schema, error) {
	return func(e *entry, t sdk.Topic) (*arrow.Schema, error) {
		sample, err := take(ctx, t.Name)
		if err != nil {
			return nil, err
		}
		return r.encodedSchema(ctx, e, t, sample)
	}
}

// resolveEncodings is [Registry.resolveEncoding] for all of a file's topics.
func (r *Registry) resolveEncodings(ctx context.Context, f *openFile, topics []sdk.Topic) error {
	if f.keepsChannels {
		return nil
	}
	infer := r.inferrer(ctx, func(ctx context.Context, topic string) ([][]byte, error) { return payloads.Sample(ctx, f.file, topic) })
	if f.stretch != nil && f.growing {
		infer = f.stretch.inferrer(ctx, infer)
	}
	for i := range topics {
		if err := r.resolveEncoding(ctx, &topics[i], infer); err != nil {
			return err
		}
	}
	return nil
}

// inferredSchemas are those of growing files, whose columns must not change from one stretch
// to the next. They start afresh when they are many.
type inferredSchemas struct {
	mu      sync.Mutex
	schemas map[string]*arrow.Schema
}

func (c *inferredSchemas) get(key string) *arrow.Schema {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.schemas[key]
}

func (c *inferredSchemas) put(key string, schema *arrow.Schema) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.schemas == nil || len(c.schemas) == 4096 {
		c.schemas = map[string]*arrow.Schema{}
	}
	c.schemas[key] = schema
}

// inferrer samples a growing file from its start, which a later stretch does not reach.
func (s *Stretch) inferrer(ctx context.Context, own func(*entry, sdk.Topic) (*arrow.Schema, error)) func(*entry, sdk.Topic) (*arrow.Schema, error) {
	r := s.registry
	return func(e *entry, t sdk.Topic) (schema *arrow.Schema, err error) {
		if t.Rows != nil && *t.Rows == 0 {
			return r.encodedSchema(ctx, e, t, [][]byte{})
		}
		key := fmt.Sprintf("%q %q %q %q", s.request.URI, t.Name, e.name, t.Channels[0].Schema)
		if len(s.request.From) == 0 {
			schema, err = own(e, t)
		} else if schema = r.inferred.get(key); schema == nil {
			schema, err = r.inferrer(ctx, s.sampleFromStart)(e, t)
		}
		if err == nil {
			r.inferred.put(key, schema)
		}
		return schema, err
	}
}

func (s *Stretch) sampleFromStart(ctx context.Context, topic string) ([][]byte, error) {
	whole := *s
	whole.request.From, whole.keepsChannels = nil, true
	f, err := whole.open(ctx, s.request.Options)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // It was only read.
	return payloads.Sample(ctx, f.file, topic)
}

// throughEncoding returns the read of a resolved topic's rows, given that of its file.
func (r *Registry) throughEncoding(fileID string, t sdk.Topic, read payloads.Read) payloads.Read {
	if len(t.Channels) == 0 {
		return read
	}
	return func(ctx context.Context, req *sdk.Request, out sdk.Sink) error {
		decoding, err := r.encodingNamed(t.Encoding).plugin.NewDecoding(fileID, t, r.config.Limits)
		if err != nil {
			return err
		}
		return payloads.Decode(ctx, read, decoding, len(t.Channels), req, out)
	}
}

// Channels returns what a file stores about the payloads of one of its topics, even of one that
// cannot be decoded. It is empty if the format offers none. Options have lower-case keys.
func (r *Registry) Channels(ctx context.Context, uri, format string, options map[string]string, topic string) ([]sdk.Channel, error) {
	d, err := r.describeFor(ctx, showingChannels, uri, format, options)
	if err != nil {
		return nil, err
	}
	t, err := d.Topic(topic)
	if len(t.Channels) > 0 {
		return t.Channels, nil
	}
	return nil, err
}
