package lake

import (
	"fmt"
	"hash/crc32"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/unspool/unspool/core/listing"
)

// An Entry is what the journal knows of one source file. It does not change once it is
// in the journal.
type Entry struct {
	// Source is the file's absolute path, or its address without secrets.
	Source string
	// Place is the slash path that its outputs are named after. An entry without one
	// says that the source has been forgotten.
	Place       string
	Fingerprint listing.Fingerprint
	// Format is empty for an unrelated file.
	Format string
	// Opening is that of the recipe, or is empty while outputs are being replaced.
	Opening string
	// Siblings are the files beside the source that its decoder has opened or looked for.
	Siblings []Sibling
	// Outputs has each of the file's topics, converted or not. While an output is being
	// replaced, its topic has one for the old bytes and one for the new.
	Outputs []Output
}

// A Sibling is a side file, as it was when the outputs were made.
type Sibling struct{ Name, Digest string }

// An Output is the Parquet file of one topic of a source.
type Output struct {
	Topic string
	// Recipe is empty unless the output is of the entry's fingerprint.
	Recipe string
	// Content is zero if there is no output.
	Content Content
}

// A Content tells an output from a file that someone else has put in its place.
type Content struct {
	Size int64
	Sum  uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Write adds the file's next bytes.
func (c *Content) Write(p []byte) (int, error) {
	c.Size, c.Sum = c.Size+int64(len(p)), crc32.Update(c.Sum, castagnoli, p)
	return len(p), nil
}

// Exists reports whether the topic has been converted.
func (p Output) Exists() bool { return p.Content.Size > 0 }

// OutputsOf returns the topic's outputs, in a slice of their own. e may be nil.
func (e *Entry) OutputsOf(topic string) (outputs []Output) {
	if e != nil {
		for _, p := range e.Outputs {
			if p.Topic == topic {
				outputs = append(outputs, p)
			}
		}
	}
	return outputs
}

// HasOutputs reports whether any topic has been converted.
func (e *Entry) HasOutputs() bool { return slices.ContainsFunc(e.Outputs, Output.Exists) }

// The journal's line for an entry has fields between tabs: the CRC-32C of the rest, the
// entry's own, and then four for each output. Names may hold any byte, which JSON cannot.
// Opening is followed by each sibling's name and digest, between slashes.
const entryFields, outputFields = 7, 4

var escaper = strings.NewReplacer("%", "%25", "\t", "%09", "\n", "%0A", "\r", "%0D")

// Line returns the entry as the journal stores it.
func (e *Entry) Line() []byte {
	f, escape := e.Fingerprint, escaper.Replace
	body := fmt.Appendf(nil, "%s\t%s\t%d\t%d.%d\t%s\t%s\t%s",
		escape(e.Source), escape(e.Place), f.Size, f.Modified.Unix(), f.Modified.Nanosecond(), escape(f.ETag), e.Format, e.Opening)
	for _, s := range e.Siblings {
		body = fmt.Appendf(body, "/%s/%s", escape(s.Name), s.Digest)
	}
	for _, p := range e.Outputs {
		body = fmt.Appendf(body, "\t%s\t%s\t%d\t%d", escape(p.Topic), p.Recipe, p.Content.Size, p.Content.Sum)
	}
	return fmt.Appendf(nil, "%08x\t%s\n", crc32.Checksum(body, castagnoli), body)
}

// ParseEntry takes a line without its end, and returns nil if it is damaged.
func ParseEntry(line []byte) *Entry {
	const sumDigits = 8
	if len(line) <= sumDigits || line[sumDigits] != '\t' {
		return nil
	}
	body := line[sumDigits+1:]
	sum, err := strconv.ParseUint(string(line[:sumDigits]), 16, 32)
	if err != nil || uint32(sum) != crc32.Checksum(body, castagnoli) {
		return nil
	}
	f := fields{rest: string(body)}
	count := strings.Count(f.rest, "\t") + 1 - entryFields
	if count < 0 || count%outputFields != 0 {
		return nil
	}
	e := &Entry{Source: f.text(), Place: f.text(), Outputs: make([]Output, count/outputFields)}
	e.Fingerprint = listing.Fingerprint{Size: f.number("\t"), Modified: time.Unix(f.number("."), f.number("\t")), ETag: f.text()}
	e.Format = f.text()
	var siblings string
	for e.Opening, siblings, _ = strings.Cut(f.text(), "/"); siblings != ""; {
		var s Sibling
		s.Name, siblings, _ = strings.Cut(siblings, "/")
		s.Digest, siblings, _ = strings.Cut(siblings, "/")
		e.Siblings = append(e.Siblings, s)
	}
	for i := range e.Outputs {
		e.Outputs[i] = Output{f.text(), f.text(), Content{f.number("\t"), uint32(f.number("\t"))}}
	}
	if f.damaged {
		return nil
	}
	return e
}

type fields struct {
	rest    string
	damaged bool
}

func (f *fields) text() (field string) {
	if field, f.rest, _ = strings.Cut(f.rest, "\t"); !strings.Contains(field, "%") {
		return field
	}
	field, err := url.PathUnescape(field)
	f.damaged = f.damaged || err != nil
	return field
}

func (f *fields) number(end string) int64 {
	var field string
	field, f.rest, _ = strings.Cut(f.rest, end)
	n, err := strconv.ParseInt(field, 10, 64)
	f.damaged = f.damaged || err != nil
	return n
}
