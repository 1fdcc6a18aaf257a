// Package record makes a decoder of one loop over a file's records.
//
// The loop reads from a [Log] and adds each record to a topic, as a Go struct
// ([Structs]) or as a payload in one of the codec package's encodings
// ([Log.Payloads]). This package derives the schemas, numbers the rows, lists the
// topics, sizes the batches and leaves out what a read does not want.
//
// # Passes
//
// The loop runs once to list a file's topics, and again for each read, perhaps
// several times at once. It must keep its state in local variables and do the same
// each time. A read, of one topic or of several, ends the loop after the last row
// that it wants. The host keeps the listing, so later commands do not repeat it.
//
// # Restart points
//
// A loop that calls [Log.Restartable] or [Log.RestartableWith] can start in the middle
// of a file. A read then passes only over the parts that have its rows and times, runs
// on all of its workers, and `unspool follow` reads the file while it is written.
//
// # Damage
//
// The loop returns the first error that it meets, and the records before it stay
// readable. Running into the end of the file is a truncated-file warning. An error
// made with the fault package keeps its kind, and any other is corrupt-file. Each
// carries the offset of the record that [Log.Next] began.
//
// A format with an index of its own, or with columns, is read faster by
// implementing [sdk.Decoder] itself.
package record

import (
	"context"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// New returns the decoder of a format, given the loop that reads a file from its
// first byte. If the descriptor has Magic, a file without it is corrupt-file.
//
// If the loop has restart points, the descriptor lists [sdk.CanResume]. New adds the other
// capabilities.
func New(format sdk.Descriptor, loop func(*Log) error) sdk.Decoder { return newDecoder(format, loop) }

func newDecoder(format sdk.Descriptor, loop func(*Log) error) *decoder {
	derived := []sdk.Capability{sdk.CanKeepIndex}
	if slices.Contains(format.Capabilities, sdk.CanResume) {
		derived = append(derived, sdk.CanSplit, wire.RestartCapability)
	}
	for _, c := range derived {
		if !slices.Contains(format.Capabilities, c) {
			format.Capabilities = append(slices.Clip(format.Capabilities), c)
		}
	}
	return &decoder{format: format, loop: loop}
}

type decoder struct {
	format sdk.Descriptor
	loop   func(*Log) error
	// listExtras may be nil.
	listExtras func(context.Context, sdk.Source) (sdk.Extras, error)
}

func (d *decoder) Descriptor() sdk.Descriptor { return d.format }

func (d *decoder) Open(_ context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	if src.Size() == 0 && !config.Growing {
		return nil, fault.New(fault.CorruptFile, "the file is empty")
	}
	if err := d.checkMagic(src); err != nil {
		return nil, err
	}
	config.Limits = config.Limits.OrDefault()
	resumes := slices.Contains(d.format.Capabilities, sdk.CanResume)
	return &file{loop: d.loop, listExtras: d.listExtras, resumes: resumes, renames: renamesEncodings(d.format), source: src, config: config, turn: make(chan struct{}, 1)}, nil
}

func (d *decoder) checkMagic(src sdk.Source) error {
	for _, magic := range d.format.Magic {
		// A file that ends within its magic is only cut short.
		head := make([]byte, min(int64(len(magic)), src.Size()))
		if n, err := src.ReadAt(head, 0); n < len(head) {
			return err
		}
		if string(head) == magic[:len(head)] {
			return nil
		}
	}
	if len(d.format.Magic) == 0 {
		return nil
	}
	return fault.New(fault.CorruptFile, "the file does not start with %q, as %s files do; --format NAME chooses another decoder",
		d.format.Magic[0], d.format.Name).AtOffset(0)
}

type file struct {
	loop       func(*Log) error
	listExtras func(context.Context, sdk.Source) (sdk.Extras, error)
	resumes    bool
	// renames is set if the format has [sdk.EncodingOption].
	renames bool
	source  sdk.Source
	config  sdk.Config

	// turn is held for listing. Unlike a mutex, a canceled call can give up on it.
	turn    chan struct{}
	listing *listing
	// head is the file's first bytes. Every pass reads the header, wherever it then starts.
	head []byte
}

func (f *file) readHead() error {
	f.head = make([]byte, min(smallRead, f.source.Size()))
	if n, err := f.source.ReadAt(f.head, 0); n < len(f.head) {
		return fault.From(err, fault.StorageError).AtOffset(0)
	}
	return nil
}

func (*file) Close() error { return nil }

func canceled(ctx context.Context) error { return fault.From(context.Cause(ctx), fault.Canceled) }
