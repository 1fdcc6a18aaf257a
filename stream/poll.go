package stream

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/sidefile"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/internal/stray"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

const (
	// A file that cannot show that it is complete is read whole once it has not changed for this
	// long.
	minQuietTime = 2 * time.Second
	// Within modTimeResolution of a write, another may leave the modification time the same.
	modTimeResolution  = 50 * time.Millisecond
	noID               = -1
	maxConcurrentPolls = 32
)

// A candidate is a file that may have new rows.
type candidate struct {
	// id is noID for a file that has no partition yet.
	id int
	fileStat
	before *file

	// Polling sets the rest. end is the offset once all of the stretch has been read.
	end     *file
	decoder sdk.Descriptor
	// stretch is nil if the decoder was not asked, or could not read the file.
	stretch  *registry.Stretch
	warnings []*fault.Error
	// siblings has those that the decoder has asked for, in the poll and in the read.
	siblings *sidefile.Siblings
	// origin is the topic of a log that a table was written from.
	origin string
	// moved is set if the file changed under the poll, and resting if it was too new to open.
	moved, resting bool
	// halfLine is set if a last line without its end was taken for a row.
	halfLine bool
	err      error
}

// pollAll returns the candidates with rows, and gives the epoch the offsets of the others.
func (v *survey) pollAll(ctx context.Context) ([]*candidate, error) {
	var group errgroup.Group
	group.SetLimit(cmp.Or(v.config.Options.Partitions, maxConcurrentPolls))
	lakes := &lake.Finder{Registry: v.registry}
	for _, c := range v.candidates {
		group.Go(func() error {
			c.siblings = new(sidefile.Siblings)
			if c.err = v.poll(ctx, c); c.err == nil {
				c.err = c.findOrigin(ctx, lakes)
			}
			now := fileStat{uri: c.uri}
			// The poll's result is valid only if the name still refers to the same file.
			c.moved = c.isLocal() && (!now.refresh() || now.inode != c.inode || c.id != noID && !c.before.isAt(c.uri))
			return nil
		})
	}
	_ = group.Wait()
	// Files that were there before are likely to have the earlier rows.
	slices.SortStableFunc(v.candidates, func(a, b *candidate) int { return cmp.Compare(uint(a.id), uint(b.id)) })
	v.passOverAuxiliary(ctx)
	var polled []*candidate
	tables, err := v.chooseTables()
	if err != nil {
		return nil, err
	}
	for _, c := range v.candidates {
		if c.moved {
			v.epoch.stale = true
			continue
		}
		if c.isLocal() && c.err == nil {
			v.warnIfDecodedWhole(c.decoder)
		}
		hasRows, err := v.hasNewRows(c, tables)
		if err == nil && !hasRows {
			err = v.report(c.name, c.warnings)
		}
		if err != nil {
			return nil, fault.From(err, fault.CorruptFile).InFile(c.name)
		}
		if v.record(c, hasRows); hasRows {
			polled = append(polled, c)
		}
	}
	if len(polled) == 0 {
		v.warnOfMissingTopic()
	}
	return polled, nil
}

// warnOfMissingTopic warns once of a topic that no log has had so far, since it may be mistyped.
func (v *survey) warnOfMissingTopic() {
	if v.missingTopic != nil && !v.warnedOfMissingTopic && !v.config.Once && v.epoch.from.shape == nil {
		v.missingTopic.Message += ". It is waited for"
		v.warn(v.missingTopic)
		v.warnedOfMissingTopic = true
	}
}

// record numbers a new partition, and keeps the offset of a file without rows.
func (v *survey) record(c *candidate, hasRows bool) {
	v.sources.again = v.sources.again || c.end.Seen.Modified.IsZero() && c.isLocal()
	if c.end.Unfinished {
		v.epoch.Unfinished = append(v.epoch.Unfinished, c.name)
	}
	if c.id == noID {
		// A file without rows needs no partition, unless a source names it: a rename would then lose
		// it.
		if !hasRows && c.end.isBlank() && (c.entry.Listed || c.end.Format == "") {
			v.idle[string(c.end.URI)] = &file{Seen: c.end.Seen, Unfinished: c.end.Unfinished}
			return
		}
		delete(v.idle, string(c.end.URI))
		c.id, v.nextID = v.nextID, v.nextID+1
		v.epoch.Added = append(v.epoch.Added, c.name)
	}
	if !hasRows && c.end.isBlank() {
		// The file has no identity yet, so the next poll starts over, which costs little.
		c.end.Format, c.end.State, c.end.identity = "", nil, identity{Inode: c.inode}
	}
	if !hasRows {
		v.epoch.set(c.id, c.end)
	}
}

// poll asks the decoder what a file has gained.
func (v *survey) poll(ctx context.Context, c *candidate) (err error) {
	ctx = sidefile.Trace(ctx, c.siblings)
	end := *c.before
	end.URI, end.Name, c.end = anyText(storage.Redact(c.uri)), anyText(c.name), &end
	end.Unfinished, end.Behind = false, false
	age := time.Since(c.fingerprint.Modified)
	if end.Seen = c.fingerprint; c.isLocal() && age.Abs() < modTimeResolution {
		end.Seen.Modified = time.Time{}
	}
	isFresh := c.isLocal() && !v.config.Once && !v.waitIsOver(&c.fileStat) && age.Abs() < minQuietTime
	if c.resting = isFresh && c.isWrapped(); c.resting {
		return nil
	}
	if end.Format = cmp.Or(end.Format, v.config.Format); end.Format == "" {
		if end.Format, err = v.registry.Detect(ctx, c.uri); err != nil {
			return err
		}
	}
	decoder, err := v.registry.Decoder(ctx, end.Format)
	if err != nil {
		return err
	}
	c.decoder = decoder.Descriptor()
	c.decoder.Table = c.decoder.IsTable(v.optionsFor(c.decoder))
	if v.givesWay(c) {
		return nil
	}
	end.Table = c.decoder.Table
	resumes := slices.Contains(c.decoder.Capabilities, sdk.CanResume) && !c.isWrapped()
	mayGrow := isFresh || (v.config.FinishedAfter != nil || c.hasSidecar()) && !v.waitIsOver(&c.fileStat)
	if c.resting = !resumes && !hasFooter(c.decoder) && mayGrow; c.resting {
		return nil
	}
	if end.Decoding == nil || c.before.isBlank() {
		end.Decoding = v.decodingOf(ctx, c.decoder)
	}
	err = v.takeStretch(ctx, c, resumes)
	end.Decoding = v.withSiblings(ctx, end.Decoding, c.uri, c.siblings)
	return err
}

// takeStretch opens a file that is ready for it.
func (v *survey) takeStretch(ctx context.Context, c *candidate, resumes bool) error {
	end := c.end
	req := registry.StretchRequest{URI: c.uri, Format: end.Format, Options: v.optionsFor(c.decoder), From: end.State, FirstRow: end.Row}
	if lines := v.wholeLines(ctx, c, req); lines != nil {
		end.Unfinished = lines.Size < c.fingerprint.Size
		return c.recordStretch(lines)
	}
	stretch, err := v.registry.Stretch(ctx, req)
	if err == nil && isUnfinished(stretch) && v.waitIsOver(&c.fileStat) {
		req.Finished, end.Partition = true, nil
		stretch, err = v.registry.Stretch(ctx, req)
	}
	isCut := errors.Is(err, fault.CorruptFile) && !resumes || err == nil && stretch.Position == nil && slices.ContainsFunc(stretch.Warnings, isDamage)
	if end.Unfinished = isCut && !v.waitIsOver(&c.fileStat); end.Unfinished {
		return nil
	} else if err != nil {
		return err
	}
	return c.recordStretch(stretch)
}

func isUnfinished(s *registry.Stretch) bool { return s.Position != nil && s.Position.Offset < s.Size }

func isDamage(warning *fault.Error) bool {
	return warning.Kind == fault.TruncatedFile || warning.Kind == fault.CorruptFile
}

func (c *candidate) recordStretch(stretch *registry.Stretch) (err error) {
	c.stretch, c.warnings = stretch, stretch.Warnings
	p := stretch.Position
	if p != nil && !p.Closed {
		c.end.State, c.end.Unfinished = p.State, isUnfinished(stretch)
		c.end.identity, err = c.identify(p.Offset, p.Witness)
		return err
	}
	if p != nil {
		// The write that closed it may have come after it was listed.
		inode := c.inode
		c.refresh()
		c.inode, c.fingerprint.Size = inode, stretch.Size
	}
	return c.finish()
}

func (c *candidate) finish() (err error) {
	c.end.State, c.end.Finished, c.end.Seen = nil, true, c.fingerprint
	size := c.fingerprint.Size
	if c.end.MayGrow = c.isLocal() && isDecodedWhole(c.decoder) && !c.halfLine && !slices.ContainsFunc(c.warnings, isDamage); c.end.Unfinished {
		size = c.stretch.Size
	}
	c.end.identity, err = c.identify(size, endsOf(size))
	return err
}

// hasNewRows reports whether a polled file has new rows of the stream's topic.
func (v *survey) hasNewRows(c *candidate, tables tableChoice) (hasRows bool, _ error) {
	switch {
	case v.givesWay(c):
		if c.fingerprint.Size > 0 && c.before.Seen.Size == 0 {
			v.warn(stray.AuxiliaryWarning([]string{c.name}))
		}
		c.end, c.warnings = &file{URI: c.end.URI, Name: c.end.Name, Table: true, Seen: c.end.Seen}, nil
		return false, nil
	case c.resting:
		c.end.Seen.Modified, c.end.Unfinished = time.Time{}, true
		return false, nil
	case v.isUnrelated(c):
		if c.entry.Listed && c.fingerprint.Size > 0 && c.before.Seen.Size == 0 {
			v.warn(fault.New(fault.SkippedFiles, "passed over, since it is in no known format").InFile(c.name))
		}
		c.end, c.warnings = &file{URI: c.end.URI, Name: c.end.Name, Table: c.before.Table, Seen: c.end.Seen}, nil
		return false, nil
	case c.err != nil:
		warning := v.config.Options.OnDamage.Excuse(c.err)
		if warning == nil {
			return false, c.err
		}
		c.warnings = []*fault.Error{warning} // It is tried again if it changes.
		return false, nil
	case c.stretch == nil || len(c.stretch.Description.Topics) == 0:
		return false, nil
	}
	d, name := c.stretch.Description, v.topic(v.epoch.from)
	if d.Table && c.entry.Listed && c.end.Row == 0 && !tables.has(c) {
		c.end, c.warnings = &file{URI: c.end.URI, Name: c.end.Name, Table: true, Skipped: true}, nil
		return false, nil
	}
	topic, err := d.Topic(name)
	switch {
	case errors.Is(err, fault.TopicNotInFile) && name != "":
		v.missingTopic = fault.From(err, fault.TopicNotInFile).InFile(c.name)
		if c.entry.Listed && stray.IsGuest(c.decoder) { // Its damage must not stop a stream of the others.
			for _, warning := range c.warnings {
				v.warn(warning.InFile(c.name))
			}
			c.warnings = nil
		}
		return false, nil
	case topic.Rows != nil && *topic.Rows <= c.end.Row:
		return false, nil
	case err == nil && topic.Rows != nil:
		c.end.Row = *topic.Rows
	}
	return err == nil, err
}

// isUnrelated reports whether a file is no log, or too short to show that it is one.
func (v *survey) isUnrelated(c *candidate) bool {
	switch {
	case !c.before.isBlank():
		return false
	case c.end.Format == "":
		return errors.Is(c.err, fault.UnsupportedFormat) && (c.entry.Listed || c.fingerprint.Size < storage.HeadBytes)
	case !c.entry.Listed:
		return false
	case c.err != nil:
		return stray.IsRefused(c.name, c.fingerprint.Size, c.decoder, c.err)
	case c.stretch == nil || !c.decoder.Table || v.config.Format != "":
		return false
	case len(c.stretch.Description.Topics) == 0:
		return stray.IsRefused(c.name, c.fingerprint.Size, c.decoder, fault.CorruptFile)
	}
	return stray.IsProse(c.name, c.stretch.Description.Topics[0].Schema)
}

// topic returns the name to look for, which is empty for each file's only topic.
func (s *Stream) topic(o Offset) string {
	if o.shape == nil {
		return s.config.Query.Topic
	}
	return cmp.Or(s.config.Query.Topic, o.shape.Topic)
}
