package stream

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/sidefile"
	"github.com/unspool/unspool/internal/suggest"
	"github.com/unspool/unspool/sdk"
)

// A decoding is what a file's rows depend on besides its bytes. It never changes once an offset
// has it.
type decoding struct {
	// Version is the decoder's, and Options has a digest for each path option.
	Version  string            `json:"version,omitempty"`
	Options  map[string]string `json:"options,omitempty"`
	Siblings []sibling         `json:"siblings,omitempty"`
}

// A sibling is a file beside the log that the decoder has opened or looked for.
type sibling struct {
	Name   anyText `json:"name"`
	Digest string  `json:"digest"`
}

func (s *Stream) digester() sidefile.Digester { return sidefile.In(s.registry.Lister()) }

// decodingOf returns what holds for all files of a format in this survey.
func (v *survey) decodingOf(ctx context.Context, decoder sdk.Descriptor) *decoding {
	d, _ := v.decodings.Get(decoder.Name, func() (*decoding, error) {
		return &decoding{Version: decoder.Version, Options: v.digester().Options(ctx, decoder, v.config.DecoderOptions)}, nil
	})
	return d
}

// withSiblings returns d with the asked ones that it lacks.
func (s *Stream) withSiblings(ctx context.Context, d *decoding, uri string, asked *sidefile.Siblings) *decoding {
	for _, name := range asked.Names() {
		if !slices.ContainsFunc(d.Siblings, func(known sibling) bool { return string(known.Name) == name }) {
			d = new(*d)
			d.Siblings = append(slices.Clip(d.Siblings), sibling{anyText(name), s.digester().Siblings(ctx, uri, name)})
		}
	}
	return d
}

// currentDecoding returns a file's decoding as it would be now, and names what has changed.
func (v *survey) currentDecoding(ctx context.Context, f *file, uri string) (_ *decoding, changed string) {
	decoder, err := v.registry.Decoder(ctx, f.Format)
	if err != nil {
		return f.Decoding, "" // A poll reports it, if the decoder is needed.
	}
	then, now := f.Decoding, new(*v.decodingOf(ctx, decoder.Descriptor()))
	for _, s := range then.Siblings {
		digest := v.digester().Siblings(ctx, uri, string(s.Name))
		if now.Siblings = append(now.Siblings, sibling{s.Name, digest}); digest != s.Digest {
			changed = "the side file " + string(s.Name)
		}
	}
	for name, digest := range now.Options {
		if digest != then.Options[name] {
			changed = fmt.Sprintf("what --option %s=%s names", name, v.config.DecoderOptions[name])
		}
	}
	if now.Version != then.Version {
		changed = fmt.Sprintf("the %s decoder, from version %q to %q,", f.Format, then.Version, now.Version)
	}
	return now, changed
}

// checkDecoding returns a file's offset for its side files and decoder as they are. Those of a
// file at rest are looked at as often as the sources are listed.
func (v *survey) checkDecoding(ctx context.Context, id int, f *file, seen *fileStat) *file {
	if v.mayHaveMissedTopic(ctx, f) {
		return f.unread()
	}
	if f.Decoding == nil || f.Format == "" || !v.relisted && f.Seen.Equal(seen.fingerprint) {
		return f
	}
	now, changed := v.currentDecoding(ctx, f, seen.uri)
	if changed == "" || ctx.Err() != nil {
		return f
	}
	if f.Row > 0 {
		v.outdated[changed] = append(v.outdated[changed], seen.name)
	}
	if f.Row == 0 || v.config.OnChange == RereadOnChange {
		return f.unread()
	}
	f = new(*f)
	f.Decoding = now
	v.epoch.set(id, f)
	return f
}

// unread returns the offset from which the file is read as if it were new.
func (f *file) unread() *file {
	return &file{URI: f.URI, Name: f.Name, identity: identity{Inode: f.Inode}}
}

// mayHaveMissedTopic reports whether the first release took no row from a file in which it
// looked for the topic under one spelling only, such as /tf and not tf.
func (v *survey) mayHaveMissedTopic(ctx context.Context, f *file) bool {
	if f.Decoding != nil || f.Format == "" || f.Row > 0 || f.Partition != nil || f.isBlank() {
		return false
	}
	decoder, err := v.registry.Decoder(ctx, f.Format)
	return err == nil && decoder.Descriptor().OptionalSlash
}

// warnOfOutdated warns once for each change, however many files it concerns.
func (v *survey) warnOfOutdated() {
	outcome := "They stay as they were, and later rows are decoded the new way; with --on-change reread, such files are read again"
	if v.config.OnChange == RereadOnChange {
		outcome = "They are read again"
	}
	for _, changed := range slices.Sorted(maps.Keys(v.outdated)) {
		names := slices.Sorted(slices.Values(v.outdated[changed]))
		v.warn(fault.New(fault.SourceChanged, "%s has changed since rows of %s were read. %s", changed, suggest.List(names, 3), outcome))
	}
}
