package remote

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/each"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// A Local is a source that a plugin can open by itself.
type Local interface {
	// OnDisk returns the file's path, and an id that changes when its bytes do. With an
	// empty path, the source is not local after all. With a folder, the path is relative
	// to that, and must not lead out of it.
	OnDisk() (folder, path, id string)
}

// Open makes no call: the plugin opens the file when it is first asked about it.
func (pl *Plugin) Open(ctx context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	source, id, err := pl.onDisk(ctx, src)
	serving, withdraw := new(atomic.Int64), func() {}
	if source == nil && err == nil {
		source, withdraw, err = pl.sources.offer(offered{src, serving})
	}
	if err != nil {
		return nil, err
	}
	request := &wire.File{Source: source, Options: config.Options, Limits: wire.NewLimits(config.Limits), CutShort: config.CutShort}
	request.Growing, request.From, request.SpanReads = config.Growing, config.From, int64(config.SpanReads)
	return &file{plugin: pl, subject: subject{cmp.Or(id, source.Id), source.Id}, request: request, config: config, withdraw: withdraw, serving: serving}, nil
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
	plugin   *Plugin
	subject  subject
	request  *wire.File
	config   sdk.Config
	withdraw func()
	serving  *atomic.Int64
	// last is the process of the latest call.
	last atomic.Pointer[process]
	// position came with the topics.
	position atomic.Pointer[wire.Position]
}

func (f *file) call(ctx context.Context, work func(*call) error) error {
	return f.plugin.call(ctx, f.subject, func(c *call) error {
		f.last.Store(c.process)
		c.serving.Store(f.serving)
		return work(c)
	})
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
	f.withdraw()
	return nil
}

func (f *file) Topics(ctx context.Context) (topics []sdk.Topic, err error) {
	err = f.call(ctx, func(c *call) error {
		response, err := c.client.ListTopics(c.ctx, &wire.ListTopicsRequest{File: f.request})
		if err != nil {
			return err
		}
		c.config.BytesRead.Add(response.BytesRead)
		for _, warning := range response.Warnings {
			f.config.Warn(warning.Value())
		}
		if response.Error != nil {
			return answered(response.Error)
		}
		f.position.Store(response.Position)
		topics = make([]sdk.Topic, len(response.Topics))
		for i, m := range response.Topics {
			if topics[i], err = newTopic(m); err != nil {
				return err
			}
		}
		return nil
	})
	return topics, err
}

func (f *file) Position(context.Context) (sdk.Position, error) {
	m := f.position.Load()
	if m == nil {
		return sdk.Position{}, f.Blame(fault.New(fault.PluginProtocol, "the plugin declares that it can resume, and lists a growing file without a position"))
	}
	return sdk.Position{State: m.State, Offset: m.Offset, Closed: m.Closed, Witness: wire.RangeValues(m.Witness)}, nil
}

func newTopic(m *wire.Topic) (t sdk.Topic, err error) {
	t = sdk.Topic{
		Name: m.Name, Type: m.Type, Encoding: m.Encoding, Err: m.Error.Err(), Rows: m.Rows, Volatile: m.Volatile,
		HasLogTime: m.HasLogTime, HasPublishTime: m.HasPublishTime, LogSpan: m.LogSpan.Value(), Clock: m.Clock.Value(),
		ExactSpan: m.ExactSpan, RecordingStart: m.RecordingStart,
	}
	if len(m.Schema) > 0 && t.Err == nil {
		if t.Schema, err = wire.UnmarshalSchema(m.Schema); err != nil {
			return t, wire.Malformed("the schema of " + m.Name + " is invalid: " + err.Error())
		}
	}
	return t, nil
}

func (f *file) Splits(ctx context.Context, req *sdk.SplitRequest) (splits []scan.Split, err error) {
	err = f.call(ctx, func(c *call) error {
		response, err := c.client.ListSplits(c.ctx, &wire.ListSplitsRequest{
			File: f.request, Topic: req.Topic, Fields: wire.NewSelection(req.Fields), Columns: each.Map(req.Columns, wire.NewPath),
		})
		if err != nil {
			return err
		}
		c.config.BytesRead.Add(response.BytesRead)
		splits = each.Map(response.Splits, (*wire.Split).Value)
		return answered(response.Error)
	})
	return splits, err
}
