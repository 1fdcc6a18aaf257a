package stream

import (
	"context"
	"slices"

	"github.com/unspool/unspool/internal/stray"
	"github.com/unspool/unspool/sdk"
)

// passOverAuxiliary keeps the files that give way from having a say in the stream's topic.
func (v *survey) passOverAuxiliary(ctx context.Context) {
	if !v.hasPrimary {
		v.hasPrimary = slices.ContainsFunc(v.candidates, v.isPrimary) || v.hasReadPrimary(ctx)
	}
	for _, c := range v.candidates {
		if v.givesWay(c) {
			c.origin, c.decoder.Table = "", true
		}
	}
}

// isAuxiliary is true of a guest too, unless a topic or an option may ask for its rows.
func (v *survey) isAuxiliary(decoder sdk.Descriptor) bool {
	return stray.IsAuxiliary(decoder) || v.config.Query.Topic == "" && stray.IsGuest(decoder) && len(v.optionsFor(decoder)) == 0
}

func (v *survey) isPrimary(c *candidate) bool {
	// A table that is resting has yet to show that it is no stray text.
	return c.decoder.Name != "" && !v.isAuxiliary(c.decoder) && !v.isUnrelated(c) && (!c.resting || !c.decoder.Table)
}

func (v *survey) hasReadPrimary(ctx context.Context) bool {
	checked := map[string]bool{"": true}
	for _, f := range v.epoch.from.files {
		if checked[f.Format] {
			continue
		}
		checked[f.Format] = true
		if decoder, err := v.registry.Decoder(ctx, f.Format); err == nil && !v.isAuxiliary(decoder.Descriptor()) {
			return true
		}
	}
	return false
}

// givesWay reports whether a file is passed over as auxiliary. One that has been begun is read on.
func (v *survey) givesWay(c *candidate) bool {
	return v.hasPrimary && v.config.Format == "" && c.entry.Listed && c.before.isBlank() && v.isAuxiliary(c.decoder)
}
