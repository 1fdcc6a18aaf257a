package decodertest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/guard"
	"github.com/unspool/unspool/sdk"
)

// A file is a source that the decoder has opened. No call on it can panic or hang.
type file struct {
	decoded sdk.File
	timeout time.Duration
	listed  []sdk.Topic

	mu sync.Mutex
	// damage has the warnings of Open and Topics that tell of lost rows.
	damage []*fault.Error
}

// openSample opens the whole sample afresh.
func (c *checker) openSample(ctx context.Context) (*file, error) {
	src, err := c.freshSample(ctx)
	if err != nil {
		return nil, err
	}
	return c.open(ctx, src)
}

// freshSample returns the sample under an id that no plugin has open.
func (c *checker) freshSample(ctx context.Context) (sdk.Source, error) {
	path, err := c.sample.LocalPath(ctx)
	return diskSource{c.sample, path, rand.Text()}, err
}

// A diskSource is one that the registry lets a plugin open by itself.
type diskSource struct {
	sdk.Source
	path, id string
}

func (s diskSource) OnDisk() (folder, path, id string) { return "", s.path, s.id }

// open opens a source and lists its topics.
func (c *checker) open(ctx context.Context, src sdk.Source) (*file, error) {
	return c.openWith(ctx, src, sdk.Config{})
}

// openWith adds the check's own settings to config.
func (c *checker) openWith(ctx context.Context, src sdk.Source, config sdk.Config) (*file, error) {
	f := &file{timeout: c.config.Timeout}
	config.Options, config.Limits, config.OnWarning = c.config.Options, c.config.Limits, f.warn
	err := f.call(ctx, nil, func(ctx context.Context) (err error) {
		f.decoded, err = c.decoder.Open(ctx, src, config)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("opening it: %w", err)
	}
	err = f.call(ctx, nil, func(ctx context.Context) (err error) {
		f.listed, err = f.decoded.Topics(ctx)
		return err
	})
	if err != nil {
		_ = f.close(ctx) // The first failure is the one to report.
		return nil, fmt.Errorf("listing its topics: %w", err)
	}
	return f, nil
}

func (f *file) close(ctx context.Context) error {
	if err := f.call(context.WithoutCancel(ctx), nil, func(context.Context) error { return f.decoded.Close() }); err != nil {
		return fmt.Errorf("closing it: %w", err)
	}
	return nil
}

func (f *file) warn(warning *fault.Error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if isDamage(warning) {
		f.damage = append(f.damage, warning)
	}
}

func (f *file) damageSoFar() []*fault.Error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.damage)
}

func isDamage(warning *fault.Error) bool {
	return warning.Kind == fault.TruncatedFile || warning.Kind == fault.CorruptFile
}

// call runs a method of the decoder, and gives it up if it neither returns nor sends
// on alive. As in a host, the method's context ends when it returns.
func (f *file) call(ctx context.Context, alive <-chan struct{}, method func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- guard.Call(func() error { return method(ctx) }) }()
	for {
		select {
		case err := <-done:
			return err
		case <-alive:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(f.timeout):
			return fault.New(fault.PluginTimeout, "it hangs: nothing came for %v", f.timeout)
		}
	}
}

// kindOf returns the kind that the host would give a decoder's error.
func kindOf(err error) fault.Kind { return fault.From(err, fault.CorruptFile).Kind }

// isMisconduct tells a crash, a hang or a broken rule from an orderly refusal.
func isMisconduct(err error) bool {
	_, broken := errors.AsType[*breach](err)
	return broken || slices.Contains([]fault.Kind{fault.PluginCrashed, fault.PluginTimeout, fault.PluginProtocol}, kindOf(err))
}
