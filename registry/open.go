package registry

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/sidefile"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/internal/util/guard"
	"github.com/unspool/unspool/sdk"
)

// Open implements [core.FileDecoderOpener]. The context covers all use of the decoder.
func (r *Registry) Open(ctx context.Context, req core.OpenRequest) (core.FileDecoder, error) {
	if s := r.stretches[req.URI]; s != nil {
		return s.openTopic(ctx, req)
	}
	f, err := r.open(ctx, req)
	if err != nil {
		return nil, err
	}
	topic, err := f.topic(req.Topic)
	if err != nil {
		_ = f.Close() // It was only read.
		return nil, err
	}
	return &topicDecoder{f, topic}, nil
}

// An openFile is a file with its decoder.
type openFile struct {
	descriptor  sdk.Descriptor
	object      *storage.Object
	file        sdk.File
	description *Description
	growing     bool
	registry    *Registry
	// stretch is set if the file was opened for one.
	stretch *Stretch
	// keepsChannels leaves the topics as their decoder lists them, with no encoding's plugin.
	keepsChannels bool
	// watch is nil for a stretch, since a stream detects overwritten files itself.
	watch *storage.Watch
	// release removes the private copies of the files that the options name.
	release func()
	// siblings has those that the decoder has asked for since openedAt.
	siblings sidefile.Siblings
	openedAt time.Time

	mu       sync.Mutex
	warnings []*fault.Error
}

func newOpenFile(decoder sdk.Decoder, options map[string]string) *openFile {
	f := &openFile{descriptor: decoder.Descriptor()}
	f.descriptor.Table = f.descriptor.IsTable(options)
	return f
}

func (r *Registry) open(ctx context.Context, req core.OpenRequest) (*openFile, error) {
	pinned := func(ctx context.Context, uri string) (*storage.Object, error) {
		return r.store.OpenPinned(ctx, uri, req.Pin)
	}
	use := planning
	if req.Payloads {
		use = showingChannels
	}
	return r.openBy(ctx, pinned, use, req.URI, req.Format, req.Options)
}

func (r *Registry) openBy(ctx context.Context, open func(context.Context, string) (*storage.Object, error), use purpose, uri, format string, options map[string]string) (*openFile, error) {
	decoder, err := r.Decoder(ctx, format)
	if err != nil {
		return nil, err
	}
	f := newOpenFile(decoder, options)
	f.registry, f.keepsChannels = r, use == showingChannels
	if options, f.release, err = r.prepareOptions(ctx, f.descriptor, options); err != nil {
		return nil, err
	}
	if f.object, err = open(ctx, uri); err != nil {
		f.release()
		return nil, err
	}
	if f.watch = f.object.Watch(); slices.Contains(f.descriptor.Capabilities, sdk.CanOutlastUpdates) {
		f.watch.AllowUpdates()
	}
	f.object.Identity = r.withSideFiles(ctx, f.object.Identity, uri, f.descriptor, options)
	f.traceSiblings(ctx)
	if f.object.Damage != nil {
		f.warn(f.object.Damage)
	}
	known := r.lookUpFile(ctx, f, uri, options, use)
	defer known.endTurn()
	err = guard.Call(func() error {
		config := sdk.Config{Options: options, Limits: r.config.Limits, CutShort: f.object.Damage != nil, OnWarning: f.warn}
		config.SpanReads, config.Index = use.spanReads(f), known.index
		config.AllChannels = f.keepsChannels
		file, err := decoder.Open(ctx, f.object, config)
		if err == nil {
			f.file = file
		}
		return err
	})
	if err == nil {
		f.description, err = r.completeDescription(ctx, f, uri, known)
	}
	if err = cmp.Or(f.watch.Check(), err); err != nil {
		_ = f.Close() // It was only read.
		return nil, fault.From(err, fault.CorruptFile)
	}
	f.description.noteEncodings(ctx, true)
	return f, nil
}

func (f *openFile) warn(warning *fault.Error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.warnings = append(f.warnings, warning)
}

func (f *openFile) warningsSoFar() []*fault.Error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.warnings)
}

// brokenRule describes an answer that breaks the decoder contract.
func (f *openFile) brokenRule(format string, args ...any) *fault.Error {
	return fault.New(fault.PluginProtocol, "the %s plugin "+format+"; `unspool plugin test` checks a decoder", append([]any{f.descriptor.Name}, args...)...)
}

// blame replaces the process that broke a rule in a finished call, if there is one.
func (f *openFile) blame(wrong *fault.Error) error {
	if inPlugin, ok := f.file.(interface{ Blame(*fault.Error) error }); ok {
		return inPlugin.Blame(wrong)
	}
	return wrong
}

func (f *openFile) protocolFault(format string, args ...any) error {
	return f.blame(f.brokenRule(format, args...))
}

func (f *openFile) Close() (err error) {
	if f.file != nil {
		err = guard.Call(f.file.Close)
	}
	f.release()
	f.watch.Close()
	return errors.Join(err, f.object.Close())
}

// A topicDecoder is the executor's view of one topic of an open file.
type topicDecoder struct {
	*openFile
	topic sdk.Topic
}

func (d *topicDecoder) Stored() core.StoredTopic {
	t := d.topic
	return core.StoredTopic{
		Format: d.descriptor.Name, Fields: t.Schema.Fields(), Rows: t.Rows,
		HasLogTime: t.HasLogTime, HasPublishTime: t.HasPublishTime, LogSpan: t.LogSpan, Warnings: d.description.Warnings,
	}
}

// Pin implements [core.Pinner].
func (d *topicDecoder) Pin() (string, error) { return d.object.Pin() }

func (d *topicDecoder) Splits(ctx context.Context, fields fieldpath.Selection, columns []fieldpath.Path) (splits []scan.Split, err error) {
	splitter, ok := d.file.(sdk.Splitter)
	if !ok || !slices.Contains(d.descriptor.Capabilities, sdk.CanSplit) {
		return nil, nil
	}
	if len(d.topic.Channels) > 0 {
		fields, columns = fieldpath.Selection{}, nil // Its decoder knows none of them.
	}
	err = guard.Call(func() (err error) {
		splits, err = splitter.Splits(ctx, &sdk.SplitRequest{Topic: d.topic.Name, Fields: fields, Columns: columns})
		return err
	})
	if err = cmp.Or(d.watch.Check(), err); err != nil {
		return nil, err
	}
	if err := d.checkSplits(splits, len(columns)); err != nil {
		return nil, err
	}
	return splits, nil
}

func (d *topicDecoder) Read(ctx context.Context, req core.ReadRequest, out core.Sink) error {
	return d.readBy(ctx, req, out, d.file.Read)
}

// readBy validates what a read of the topic sends.
func (d *topicDecoder) readBy(ctx context.Context, req core.ReadRequest, out core.Sink, read func(context.Context, *sdk.Request, sdk.Sink) error) error {
	if err := d.announce(ctx, req); err != nil {
		return err
	}
	request := &sdk.Request{
		Topic: d.topic.Name, Fields: req.Fields, Rows: req.Rows, Clock: req.Clock, Window: req.Window, Filter: req.Filter,
		LogTime: req.LogTime || req.Clock.Kind == scan.LogTime, PublishTime: req.PublishTime || req.Clock.Kind == scan.PublishTime,
		BatchBytes: req.BatchBytes, Workers: req.Workers,
	}
	if request.Payloads = d.keepsChannels; !request.Payloads {
		read = d.registry.throughEncoding(d.object.ID, d.topic, read)
	}
	sink := newValidator(d, request, out)
	d.watch.SampleThroughout()
	err := guard.Call(func() error { return read(ctx, request, watchedSink{sink, d.watch}) })
	return sink.finish(cmp.Or(d.watch.Check(), err))
}
