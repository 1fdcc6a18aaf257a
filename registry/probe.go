package registry

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/guard"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// A hungProbe is remembered for retryInterval, so that it does not delay every file.
type hungProbe struct {
	err error
	at  time.Time
}

// probe asks a decoder about a file. That of a bundled decoder is part of this executable, and
// is called without a process.
func (r *Registry) probe(ctx context.Context, l *loaded, file signature) (verdict sdk.Verdict, err error) {
	if l.Probe != nil {
		err = guard.Call(func() error {
			verdict = l.Probe(string(file.Name), file.Head)
			return nil
		})
		return verdict, err
	}
	if l.plugin == nil || !slices.Contains(l.Capabilities, wire.ProbeCapability) {
		return sdk.Unsure, nil
	}
	if hung, ok := r.hungProbes.Load(l.entry); ok && time.Since(hung.(hungProbe).at) < retryInterval {
		return sdk.Unsure, hung.(hungProbe).err
	}
	if verdict, err = l.plugin.Probe(ctx, file.Name, file.Head); errors.Is(err, fault.PluginTimeout) {
		r.hungProbes.Store(l.entry, hungProbe{err, time.Now()})
	}
	return verdict, err
}
