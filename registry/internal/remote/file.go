package remote

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// A Local is a source that a plugin can open by itself.
type Local interface {
	// OnDisk returns the file's path, and an id that changes when its bytes do. With an
	// empty path, the source is not local after all. With a folder, the path is relative
	// to that, and must not lead out of it.
	OnDisk() (folder, path, id string)
	// Moved reports whether the path has ceased to lead to the file.
	Moved() bool
}

// Open makes no call: the plugin opens the file when it is first asked about it.
func (pl *Plugin) Open(ctx context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	source, id, err := pl.onDisk(ctx, src)
	if err != nil {
		return nil, err
	}
	f := &file{plugin: pl, src: src, id: id, config: config, withdraw: func() {}}
	if source != nil {
		f.request = f.requestFor(source)
	}
	if _, err := f.currentRequest(); err != nil {
		return nil, err
	}
	return f, nil
}

// onDisk returns no source if the plugin has to ask the host for the bytes.
func (pl *Plugin) onDisk(ctx context.Context, src sdk.Source) (_ *wire.Source, id string, _ error) {
	local, ok := src.(Local)
	if !ok {
		return nil, "", nil
	}
	folder, path, id := local.OnDisk()
	source := &wire.Source{Id: id, Name: []byte(src.Name()), Size: src.Size()}
	switch {
	case path == "":
		return nil, id, nil
	case folder == "":
		source.Path = []byte(path)
		return source, id, nil
	}
	if hello, err := pl.hello(ctx); err != nil || !hello.OpensBeneath {
		return nil, id, err
	}
	source.Beneath = &wire.Beneath{Folder: []byte(folder), Path: []byte(path)}
	return source, id, nil
}

type file struct {
	plugin *Plugin
	src    sdk.Source
	// id is empty unless src is a [Local].
	id      string
	config  sdk.Config
	serving atomic.Int64

	mu       sync.Mutex
	request  *wire.File
	withdraw func()

	// last is the process of the latest call.
	last atomic.Pointer[process]
	// position came with the topics.
	position atomic.Pointer[wire.Position]
	// listedIndex did too.
	listedIndex atomic.Pointer[[]byte]
}

func (f *file) requestFor(source *wire.Source) *wire.File {
	c := f.config
	return &wire.File{
		Source: source, Options: c.Options, Limits: wire.NewLimits(c.Limits), CutShort: c.CutShort,
		AllChannels: c.AllChannels, Growing: c.Growing, From: c.From, SpanReads: int64(c.SpanReads), IndexOffered: len(c.Index) > 0,
	}
}

// currentRequest has the host serve a file to which no path leads, or none any longer.
func (f *file) currentRequest() (*wire.File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.request == nil || f.checkPath(f.request) != nil {
		source, withdraw, err := f.plugin.sources.offer(offered{f.src, &f.serving})
		if err != nil {
			return nil, err
		}
		f.request, f.withdraw = f.requestFor(source), withdraw
	}
	return f.request, nil
}

var errMoved = errors.New("the file has moved")

// checkPath ends a call whose plugin may have found another file at the request's path, or
// none. It is for the first answer, by when the plugin has opened the file.
func (f *file) checkPath(request *wire.File) error {
	if request.Source.Host == nil && f.src.(Local).Moved() {
		return finalError{error: errMoved}
	}
	return nil
}

// call runs work again if checkPath has ended it.
func (f *file) call(ctx context.Context, work func(*call, *wire.File) error) error {
	request, err := f.currentRequest()
	if err != nil {
		return err
	}
	err = f.plugin.call(ctx, subject{cmp.Or(f.id, request.Source.Id), request.Source.Id}, func(c *call) error {
		f.last.Store(c.process)
		c.serving.Store(&f.serving)
		return f.withIndexOnDemand(c, request, work)
	})
	if errors.Is(err, errMoved) {
		return f.call(ctx, work)
	}
	return err
}

// Blame treats what the caller found wrong with the answer to a finished call as a
// failure of the plugin: the process is replaced, and the error shows its output.
func (f *file) Blame(wrong *fault.Error) error {
	if p := f.last.Load(); p != nil {
		return f.plugin.blame(p, wrong)
	}
	return wrong
}

func (f *file) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.withdraw()
	return nil
}

func (f *file) Topics(ctx context.Context) (topics []sdk.Topic, err error) {
	err = f.call(ctx, func(c *call, request *wire.File) error {
		known, listed := *cmp.Or(f.plugin.lastSchemas.Load(), new(schemaSet)), schemaSet{}
		response, err := c.client.ListTopics(c.ctx, &wire.ListTopicsRequest{
			File: request, WantsIndex: !request.Growing && !request.IndexOffered, TakesSchemaDigests: true, KnownSchemas: known.digests(),
		})
		if err = cmp.Or(err, f.checkPath(request)); err != nil {
			return err
		}
		c.config.BytesRead.Add(response.BytesRead)
		f.noteSiblings(response.Siblings)
		for _, warning := range response.Warnings {
			f.config.Warn(warning.Value())
		}
		if response.Error != nil {
			return answered(response.Error)
		}
		f.position.Store(response.Position)
		f.listedIndex.Store(&response.Index)
		topics = make([]sdk.Topic, len(response.Topics))
		for i, m := range response.Topics {
			if topics[i] = newTopic(m); topics[i].Err != nil {
				continue
			}
			if topics[i].Schema, err = listed.add(m, known); err != nil {
				return wire.Malformed("the schema of " + m.Name + " is invalid: " + err.Error())
			}
		}
		f.plugin.lastSchemas.Store(&listed)
		return nil
	})
	return topics, err
}

// noteSiblings tells the source of those that the plugin has asked for by itself.
func (f *file) noteSiblings(names [][]byte) {
	if src, ok := f.src.(interface{ NoteSibling(name string) }); ok {
		for _, name := range names {
			src.NoteSibling(string(name))
		}
	}
}

func (f *file) Position(context.Context) (sdk.Position, error) {
	m := f.position.Load()
	if m == nil {
		return sdk.Position{}, f.Blame(fault.New(fault.PluginProtocol, "the plugin declares that it can resume, and lists a growing file without a position"))
	}
	return sdk.Position{State: m.State, Offset: m.Offset, Closed: m.Closed, Witness: wire.RangeValues(m.Witness)}, nil
}

// newTopic returns the topic without its schema.
func newTopic(m *wire.Topic) sdk.Topic {
	return sdk.Topic{
		Name: m.Name, Type: m.Type, Encoding: m.Encoding, Err: m.Error.Err(), Rows: m.Rows, Volatile: m.Volatile,
		HasLogTime: m.HasLogTime, HasPublishTime: m.HasPublishTime, LogSpan: m.LogSpan.Value(), Clock: m.Clock.Value(),
		ExactSpan: m.ExactSpan, RecordingStart: m.RecordingStart, Channels: each.Map(m.Channels, channelValue),
	}
}

func (f *file) Splits(ctx context.Context, req *sdk.SplitRequest) (splits []scan.Split, err error) {
	err = f.call(ctx, func(c *call, request *wire.File) error {
		response, err := c.client.ListSplits(c.ctx, &wire.ListSplitsRequest{
			File: request, Topic: req.Topic, Fields: wire.NewSelection(req.Fields), Columns: each.Map(req.Columns, wire.NewPath),
		})
		if err = cmp.Or(err, f.checkPath(request)); err != nil {
			return err
		}
		c.config.BytesRead.Add(response.BytesRead)
		splits = each.Map(response.Splits, (*wire.Split).Value)
		return answered(response.Error)
	})
	return splits, err
}
