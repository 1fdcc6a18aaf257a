package stream

import (
	"context"
	"slices"

	"github.com/unspool/unspool/internal/stray"
	"github.com/unspool/unspool/sdk"
)

// passOverAuxiliary keeps the files that give way from having a say in the stream's topic.
func (v *survey) passOverAuxiliary(ctx context.Context) {
	if !v.hostHasTopic && slices.ContainsFunc(v.candidates, func(c *candidate) bool { return stray.IsGuest(c.decoder) }) {
		v.hostHasTopic = slices.ContainsFunc(v.candidates, v.isHostOfTopic) || v.hasRead(ctx, func(f *file) bool { return f.Row > 0 }, isHost)
	}
	if !v.hasPrimary {
		v.hasPrimary = slices.ContainsFunc(v.candidates, v.isPrimary) ||
			v.hasRead(ctx, func(*file) bool { return true }, func(d sdk.Descriptor) bool { return !v.isAuxiliary(d) })
	}
	for _, c := range v.candidates {
		if v.givesWay(c) {
			c.origin, c.decoder.Table = "", true
		}
	}
}

// isAuxiliary is true of a guest too, unless an option or a topic that no other file has may ask for its rows.
func (v *survey) isAuxiliary(decoder sdk.Descriptor) bool {
	return stray.IsAuxiliary(decoder) || (v.config.Query.Topic == "" || v.hostHasTopic) && stray.IsGuest(decoder) && len(v.optionsFor(decoder)) == 0
}

func isHost(decoder sdk.Descriptor) bool {
	return !stray.IsGuest(decoder) && !stray.IsAuxiliary(decoder)
}

func (v *survey) isHostOfTopic(c *candidate) bool {
	return c.stretch != nil && isHost(c.decoder) &&
		slices.ContainsFunc(c.stretch.Description.Topics, func(t sdk.Topic) bool { return t.Name == v.config.Query.Topic })
}

func (v *survey) isPrimary(c *candidate) bool {
	// A table that is resting has yet to show that it is no stray text.
	return c.decoder.Name != "" && !v.isAuxiliary(c.decoder) && !v.isUnrelated(c) && (!c.resting || !c.decoder.Table)
}

// hasRead reports whether the offset has a file that counts, of a format that does.
func (v *survey) hasRead(ctx context.Context, counts func(*file) bool, formatCounts func(sdk.Descriptor) bool) bool {
	checked := map[string]bool{"": true}
	for _, f := range v.epoch.from.files {
		if checked[f.Format] || !counts(f) {
			continue
		}
		checked[f.Format] = true
		if decoder, err := v.registry.Decoder(ctx, f.Format); err == nil && formatCounts(decoder.Descriptor()) {
			return true
		}
	}
	return false
}

// givesWay reports whether a file is passed over as auxiliary. One that has been begun is read on.
func (v *survey) givesWay(c *candidate) bool {
	return v.hasPrimary && v.config.Format == "" && c.entry.Listed && c.before.isBlank() && v.isAuxiliary(c.decoder)
}
