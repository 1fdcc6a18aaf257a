package registry

import (
	"context"
	"slices"
	"sync"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// EncodingDecoder is [Registry.Decoder] for checking an encoding's plugin: the decoder of a
// format, with only the topics that the plugin is given.
func (r *Registry) EncodingDecoder(ctx context.Context, format, encoding string) (sdk.Decoder, error) {
	e := r.encodingNamed(encoding)
	if e == nil {
		return nil, fault.New(fault.UnsupportedEncoding, "there is no plugin %s", EncodingExecutableName(encoding))
	}
	container, err := r.Decoder(ctx, format)
	if err != nil {
		return nil, err
	}
	return encodingDecoder{r, e, container}, nil
}

type encodingDecoder struct {
	registry  *Registry
	encoding  *entry
	container sdk.Decoder
}

// Descriptor leaves out the abilities in which the encoding has no part.
func (d encodingDecoder) Descriptor() sdk.Descriptor {
	descriptor := d.container.Descriptor()
	descriptor.Name = d.encoding.name
	descriptor.Capabilities = slices.DeleteFunc(slices.Clone(descriptor.Capabilities), func(c sdk.Capability) bool { return c != sdk.CanSplit })
	return descriptor
}

func (d encodingDecoder) Open(ctx context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	file, err := d.container.Open(ctx, src, config)
	if err != nil {
		return nil, err
	}
	return &encodingFile{File: file, encodingDecoder: d, name: src.Name()}, nil
}

type encodingFile struct {
	sdk.File
	encodingDecoder
	name string

	mu     sync.Mutex
	topics []sdk.Topic
}

func (f *encodingFile) Topics(ctx context.Context) ([]sdk.Topic, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.topics != nil {
		return f.topics, nil
	}
	listed, err := f.File.Topics(ctx)
	if err != nil {
		return nil, err
	}
	topics := slices.DeleteFunc(slices.Clone(listed), func(t sdk.Topic) bool { return f.registry.encodingFor(&t) != f.encoding })
	if err := f.registry.resolveEncodings(ctx, &openFile{file: f.File}, topics); err != nil {
		return nil, err
	}
	f.topics = topics
	return topics, nil
}

func (f *encodingFile) Read(ctx context.Context, req *sdk.Request, out sdk.Sink) error {
	topics, err := f.Topics(ctx)
	if err != nil {
		return err
	}
	t, err := (&Description{Topics: topics}).Topic(req.Topic)
	if err != nil {
		return err
	}
	return f.registry.throughEncoding(f.name, t, f.File.Read)(ctx, req, out)
}

func (f *encodingFile) Splits(ctx context.Context, req *sdk.SplitRequest) ([]scan.Split, error) {
	splitter, ok := f.File.(sdk.Splitter)
	if !ok {
		return nil, nil
	}
	return splitter.Splits(ctx, &sdk.SplitRequest{Topic: req.Topic})
}
