// Package unspool reads robot logs into Apache Arrow.
//
//	logs, err := unspool.Open(ctx, []string{"drive.mcap"}, nil)
//	defer logs.Close()
//	rows, err := logs.Read(ctx, unspool.Query{Topic: "/imu"})
//	for batch, err := range rows.Batches() { … }
//
// The bundled decoders run in this process unless the program calls [Isolate]. Installed
// plugins are found as the command line finds them. Every error is an [*Error].
//
// Package output writes rows to files. Packages catalog, core and registry, on which
// this one is built, give finer control.
package unspool

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/registry"
)

// Logs is a set of files, as they were listed by [Open]. It is safe for concurrent use.
type Logs struct {
	options  Options
	decoders *registry.Registry
	warnings *warningList // those of Open

	// lifetime ends with Close, and the unfinished reads end with it.
	lifetime context.Context
	cancel   context.CancelFunc
	// closeDecoders closes the registry once.
	closeDecoders func() error

	// mu allows one call to the catalog at a time. The catalog has a single callback for
	// warnings, which adds to the current call's list.
	mu      sync.Mutex
	catalog *catalog.Catalog
	current *warningList
}

// Open lists the sources and reads what topics each file holds. A source is a file, a
// folder or a glob, by path or by address. Options may be nil. The caller must close
// the result.
func Open(ctx context.Context, sources []string, options *Options) (*Logs, error) {
	if len(sources) == 0 {
		return nil, fault.New(fault.InvalidRequest, "there are no sources; name a file, a folder or a glob")
	}
	l := &Logs{}
	if options != nil {
		l.options = *options
	}
	var err error
	if l.decoders, err = l.options.newRegistry(); err != nil {
		return nil, err
	}
	l.warnings = &warningList{onAdd: l.options.OnWarning}
	l.current = l.warnings
	l.catalog, err = catalog.Open(ctx, l.decoders, sources, catalog.Config{
		Format:    l.options.Format,
		Options:   l.options.DecoderOptions,
		OnDamage:  l.options.OnDamage,
		OnWarning: func(warning *Error) { l.current.add(warning) },
	})
	if err != nil {
		_ = l.decoders.Close() // The failure to open is the one to report.
		return nil, err
	}
	l.lifetime, l.cancel = context.WithCancel(context.Background())
	l.closeDecoders = sync.OnceValue(l.decoders.Close)
	return l, nil
}

// Close cancels the unfinished reads, ends the plugins' processes and removes temporary
// files. It does nothing on nil or closed Logs.
func (l *Logs) Close() error {
	if l == nil {
		return nil
	}
	l.cancel()
	return l.closeDecoders()
}

// Warnings returns those of [Open], such as for a file that is cut short or was skipped.
func (l *Logs) Warnings() []*Error { return l.warnings.all() }

// Topics lists the topics by name, with their row counts and time spans.
func (l *Logs) Topics(ctx context.Context) ([]Topic, error) {
	return withCatalog(l, l.warnings, func() ([]Topic, error) { return l.catalog.Topics(ctx) })
}

// Schema returns the fields that a query can select from a topic: those stored in the
// first file that has it, and then the keys of key=value folders. The name may be empty
// if there is only one topic. [Rows.Schema] gives the columns of a read.
func (l *Logs) Schema(topic string) (*arrow.Schema, error) {
	return withCatalog(l, l.warnings, func() (*arrow.Schema, error) {
		table, err := l.catalog.Table(topic, Strict)
		if err != nil {
			return nil, err
		}
		return table.Schema, nil
	})
}

// Read starts to read the rows that a query selects. It is [Logs.Plan] and then [Plan.Read].
func (l *Logs) Read(ctx context.Context, query Query) (*Rows, error) {
	plan, err := l.Plan(ctx, query)
	if err != nil {
		return nil, err
	}
	return plan.Read(ctx)
}

// withCatalog runs a call to the catalog, and adds its warnings to a list. It adds them
// after unlocking, so that [Options.OnWarning] may use the logs.
func withCatalog[T any](l *Logs, warnings *warningList, call func() (T, error)) (result T, err error) {
	if err := l.checkOpen(); err != nil {
		return result, err
	}
	pending := &warningList{}
	defer func() {
		for _, warning := range pending.all() {
			warnings.add(warning)
		}
	}()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current = pending
	return call()
}

func (l *Logs) checkOpen() error {
	if l.lifetime.Err() != nil {
		return fault.New(fault.InvalidRequest, "the logs are closed; call Close after the last read")
	}
	return nil
}
