package registry

import (
	"context"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/internal/util/guard"
	"github.com/unspool/unspool/sdk"
)

// A StretchRequest asks for the rows that were appended to a file since a position.
//
// Deprecated: Only for unspool's own packages. Package stream reads files that grow.
type StretchRequest struct {
	URI, Format string
	// Options has lower-case keys.
	Options map[string]string
	// From is empty, or the state of the position of an earlier stretch.
	From []byte
	// FirstRow is the first row that a read of the stretch returns. It must not lie before From.
	FirstRow uint64
	// UpTo, if not zero, is the most bytes of a local file to look at.
	UpTo int64
	// Finished opens the file as one that nobody writes to, and ignores From.
	Finished bool
}

// A Stretch is a range of a file's rows that stays fixed while the file grows. It keeps nothing
// open, and is read with [Registry.Through].
//
// Deprecated: Only for unspool's own packages. Package stream reads files that grow.
type Stretch struct {
	// Description counts the rows before the stretch too. Its warnings are in Warnings, and
	// no read repeats them.
	Description *Description
	Warnings    []*fault.Error
	// Position is where the stretch ends. It is nil if the file was opened as a finished
	// one, as are those that are remote, wrapped, or in a format that cannot resume.
	Position *sdk.Position
	// Size is the file's uncompressed size when the stretch was taken.
	Size int64

	registry *Registry
	request  StretchRequest
	id       string
	// keepsChannels is as in an openFile.
	keepsChannels bool
	// index is that of a finished file, with the request's options.
	index []byte
}

// Stretch describes a file from a position up to its last whole record.
//
// Deprecated: Only for unspool's own packages. Package stream reads files that grow.
func (r *Registry) Stretch(ctx context.Context, req StretchRequest) (*Stretch, error) {
	s := &Stretch{registry: r, request: req}
	f, err := s.open(ctx, req.Options)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // It was only read.
	if f.growing {
		if s.Position, err = f.position(ctx, s.Size); err != nil {
			return nil, err
		}
	} else if s.index, err = f.makeIndex(ctx); err != nil {
		return nil, fault.From(err, fault.CorruptFile)
	}
	f.description.noteEncodings(ctx, false)
	s.Description = new(*f.description)
	s.Description.Warnings, s.Warnings = nil, f.description.Warnings
	return s, nil
}

// Unpacked calls use with the file's bytes, decompressed if it is compressed whole.
//
// Deprecated: Only for unspool's own packages.
func (r *Registry) Unpacked(ctx context.Context, uri string, use func(content io.ReaderAt, size int64) error) error {
	object, err := r.store.Open(ctx, uri)
	if err != nil {
		return err
	}
	defer object.Close() //nolint:errcheck // It is only read.
	return use(object, object.Size())
}

// Through returns a view of r in which each stretch stands in for its file, so that it can
// be planned and read like a whole file. A decoder may still return more rows, so a plan
// should mask the rest. The view shares the plugins of r and is usable until r is closed.
// Closing the view does nothing.
//
// Deprecated: Only for unspool's own packages. Package stream reads files that grow.
func (r *Registry) Through(stretches ...*Stretch) *Registry {
	view := &Registry{config: r.config, entries: r.entries, encodings: r.encodings, inferred: r.inferred, store: r.store, stretches: make(map[string]*Stretch, len(stretches))}
	for _, s := range stretches {
		view.stretches[s.request.URI] = s
	}
	return view
}

// open opens the file, cut to the size that it had on the first call.
func (s *Stretch) open(ctx context.Context, options map[string]string) (*openFile, error) {
	r := s.registry
	decoder, err := r.Decoder(ctx, s.request.Format)
	if err != nil {
		return nil, err
	}
	f, sameOptions := &openFile{registry: r, descriptor: decoder.Descriptor(), stretch: s, keepsChannels: s.keepsChannels}, maps.Equal(options, s.request.Options)
	f.descriptor.Table = f.descriptor.IsTable(options)
	if options, f.release, err = r.prepareOptions(ctx, f.descriptor, options); err != nil {
		return nil, err
	}
	if f.object, err = r.store.Open(ctx, s.request.URI); err != nil {
		f.release()
		return nil, err
	}
	f.object.Identity = r.withSideFiles(ctx, f.object.Identity, s.request.URI, f.descriptor, options)
	f.traceSiblings(ctx)
	f.growing = !s.request.Finished && !f.object.Costly() && slices.Contains(f.descriptor.Capabilities, sdk.CanResume)
	if s.id == "" {
		if s.id, s.Size = f.object.ID, f.object.Size(); !f.object.Costly() && s.request.UpTo > 0 {
			s.Size = min(s.Size, s.request.UpTo)
		}
	}
	config := sdk.Config{Options: options, Limits: r.config.Limits, CutShort: f.object.Damage != nil, Growing: f.growing, OnWarning: f.warn}
	if sameOptions && f.object.ID == s.id {
		config.Index = s.index
	}
	var source sdk.Source = f.object
	switch {
	case f.growing:
		config.From, source = s.request.From, prefix{f.object, s.id, s.Size}
	case f.object.Damage != nil:
		f.warn(f.object.Damage)
	case !f.object.Costly() && f.object.Size() > s.Size:
		source = prefix{f.object, s.id, s.Size}
	}
	err = guard.Call(func() error {
		file, err := decoder.Open(ctx, source, config)
		if err == nil {
			f.file = file
			f.description, err = r.describe(ctx, f)
		}
		return err
	})
	if err != nil {
		_ = f.Close() // It was only read.
		return nil, fault.From(err, fault.CorruptFile)
	}
	return f, nil
}

func (f *openFile) position(ctx context.Context, size int64) (*sdk.Position, error) {
	resumer, ok := f.file.(sdk.Resumer)
	if !ok {
		return nil, f.protocolFault("declares that it can resume, and its file gives no position")
	}
	var p sdk.Position
	if err := guard.Call(func() (err error) { p, err = resumer.Position(ctx); return err }); err != nil {
		return nil, err
	}
	if p.Offset < 0 || p.Offset > size || slices.ContainsFunc(p.Witness, func(r scan.Range) bool { return r.Start > r.End || r.End > uint64(p.Offset) }) {
		return nil, f.protocolFault("gives a position or a witness outside the bytes that it has read")
	}
	if slices.ContainsFunc(f.description.Topics, func(t sdk.Topic) bool { return t.Err == nil && t.Rows == nil }) {
		return nil, f.protocolFault("lists a topic of a growing file without its rows")
	}
	return &p, nil
}

func (s *Stretch) openTopic(ctx context.Context, req core.OpenRequest) (core.FileDecoder, error) {
	listed, err := s.Description.Topic(req.Topic)
	if err != nil {
		return nil, err
	}
	f, err := s.open(ctx, req.Options)
	if err != nil {
		return nil, err
	}
	topic, err := f.description.Topic(req.Topic)
	if err != nil {
		_ = f.Close() // It was only read.
		return nil, err
	}
	rows := scan.Range{Start: s.request.FirstRow, End: math.MaxUint64}
	if f.growing {
		// By now the same bytes may show more rows, since a writer fills in lengths afterwards.
		rows.End = max(rows.Start, *listed.Rows)
	}
	return &stretchDecoder{&topicDecoder{f, topic}, scan.MaskOf(rows)}, nil
}

// A stretchDecoder asks only for the rows of its stretch.
type stretchDecoder struct {
	*topicDecoder
	rows scan.Mask
}

func (d *stretchDecoder) Stored() core.StoredTopic {
	stored := d.topicDecoder.Stored()
	stored.Warnings = nil
	return stored
}

func (d *stretchDecoder) Read(ctx context.Context, req core.ReadRequest, out core.Sink) error {
	req.Rows = req.Rows.Intersect(d.rows)
	return d.topicDecoder.Read(ctx, req, out)
}

// A prefix is the first bytes of a local file.
type prefix struct {
	*storage.Object
	id   string
	size int64
}

func (p prefix) Size() int64 { return p.size }

func (p prefix) ReadAt(b []byte, offset int64) (int, error) {
	return io.NewSectionReader(p.Object, 0, p.size).ReadAt(b, offset)
}

func (p prefix) OnDisk() (folder, path, id string) {
	folder, path, _ = p.Object.OnDisk()
	return folder, path, p.id
}
