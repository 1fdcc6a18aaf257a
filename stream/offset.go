package stream

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/internal/wire"
)

// OffsetVersion is the version of the JSON form of offsets.
const OffsetVersion = 1

// An Offset says how far each file of a stream has been read. It never changes, and is
// stored as JSON.
type Offset struct {
	// query has the settings that decide which rows come out, by the names of their flags.
	query map[string]string
	since *int64
	// shape is nil until there has been a row.
	shape *shape
	// files has the partitions by number. One keeps its number when its file is renamed.
	files map[int]*file
	// unchecked is set if it comes from a checkpoint without checksums.
	unchecked bool
}

// A PartitionOffset says how far one file has been read. It is stored as JSON.
type PartitionOffset struct {
	id int
	// file is nil to forget it.
	file *file
}

// A shape is the plan and schema of a stream, as the first files with rows have fixed them.
type shape struct {
	// Plan has no partitions.
	Plan core.Plan `json:"plan"`
	// Topic is empty if the files are tables.
	Topic string `json:"topic,omitempty"`
	// Origin is the topic of a log that the tables were written from, if they say.
	Origin string `json:"origin,omitempty"`
	Schema []byte `json:"schema"`
	// Scanned is the schema before the plan's steps, if it has any.
	Scanned         []byte `json:"scanned,omitempty"`
	schema, scanned *arrow.Schema
}

// A file is the offset of one partition. It never changes once an offset has it.
type file struct {
	// URI has no secrets.
	URI    anyText `json:"uri"`
	Name   anyText `json:"name"`
	Format string  `json:"format,omitempty"`
	Table  bool    `json:"table,omitempty"`
	identity
	// Seen is how the file looked at the last poll. Without a time, it may have changed since.
	Seen listing.Fingerprint `json:"seen,omitzero"`

	// State is the decoder's position. Row, the next to read, lies at it or beyond.
	State []byte `json:"state,omitempty"`
	Row   uint64 `json:"row,omitempty"`
	// Partition is kept from the first rows on, so that the clock stays the same.
	Partition *core.Partition `json:"partition,omitempty"`

	// Decoding is nil until the file has been decoded, and in an offset of the first release.
	Decoding *decoding `json:"decoding,omitempty"`

	// Behind is set if rows that were seen have not been read.
	Behind bool `json:"behind,omitempty"`
	// Unfinished is set if there are bytes after the position, and Finished if none may come.
	Unfinished bool `json:"unfinished,omitempty"`
	Finished   bool `json:"finished,omitempty"`
	// MayGrow is set if it is finished only because its format cannot resume.
	MayGrow bool `json:"may_grow,omitempty"`
	// Skipped is set if neither the file nor one that replaces it is read.
	Skipped bool `json:"skipped,omitempty"`
	// Gone is when it disappeared.
	Gone time.Time `json:"gone,omitzero"`
}

// anyText survives JSON even if it is not UTF-8, as a file's name need not be.
type anyText string

func (t anyText) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(t))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

func (t *anyText) UnmarshalText(text []byte) error {
	plain, err := strconv.Unquote(`"` + string(text) + `"`)
	*t = anyText(plain)
	return err
}

// IsZero reports whether o is the zero value, which is no stream's offset.
func (o Offset) IsZero() bool { return o.query == nil }

// Schema returns that of the stream's batches, or nil if there has been no row yet.
func (o Offset) Schema() *arrow.Schema {
	if o.shape == nil {
		return nil
	}
	return o.shape.schema
}

// Topic returns the topic that the stream's rows come from. It is empty if there has been no
// row yet, or if they are of tables that came from no log.
func (o Offset) Topic() string {
	if o.shape == nil {
		return ""
	}
	return cmp.Or(o.shape.Topic, o.shape.Origin)
}

// Merge returns the offset with some partitions moved on. It must be that of the epoch
// that they belong to, or a later one. Of two for one partition, the last counts.
func (o Offset) Merge(parts ...PartitionOffset) Offset {
	if len(parts) == 0 {
		return o
	}
	files := make(map[int]*file, len(o.files)+len(parts))
	maps.Copy(files, o.files)
	for _, p := range parts {
		if files[p.id] = p.file; p.file == nil {
			delete(files, p.id)
		}
	}
	o.files = files
	return o
}

// A storedOffset is the JSON form of an offset, or of what has changed in one.
type storedOffset struct {
	Version int               `json:"offset_version"`
	Query   map[string]string `json:"query,omitempty"`
	Since   *int64            `json:"since,omitempty"`
	Shape   *shape            `json:"shape,omitempty"`
	// Files has null for one that is forgotten.
	Files map[int]*file `json:"files,omitempty"`
}

// changesSince returns the changes that turn before into o; see [storedOffset.applyTo].
func (o Offset) changesSince(before Offset) (s storedOffset, changed bool) {
	s = storedOffset{Version: OffsetVersion, Files: map[int]*file{}}
	if before.IsZero() {
		s.Query, s.Since = o.query, o.since
	}
	if o.shape != before.shape {
		s.Shape = o.shape
	}
	for id, f := range o.files {
		if before.files[id] != f {
			s.Files[id] = f
		}
	}
	for id := range before.files {
		if o.files[id] == nil {
			s.Files[id] = nil
		}
	}
	return s, s.Query != nil || s.Shape != nil || len(s.Files) > 0
}

// applyTo changes an offset that nobody else has yet.
func (s storedOffset) applyTo(o *Offset) (err error) {
	if s.Version != OffsetVersion {
		return fault.New(fault.InvalidRequest, "the offset has version %d, and this unspool knows %d; use the one that wrote it", s.Version, OffsetVersion)
	}
	if s.Query != nil {
		o.query, o.since = s.Query, s.Since
	}
	if s.Shape != nil {
		if s.Shape.Plan.Window == nil {
			return errors.New("the plan has no window")
		}
		o.shape = s.Shape
		if o.shape.schema, err = wire.UnmarshalSchema(s.Shape.Schema); err != nil {
			return err
		}
		if s.Shape.Scanned != nil {
			if o.shape.scanned, err = wire.UnmarshalSchema(s.Shape.Scanned); err != nil {
				return err
			}
		}
	}
	if o.files == nil {
		o.files = map[int]*file{}
	}
	for id, f := range s.Files {
		switch {
		case f == nil:
			delete(o.files, id)
		case id < 0 || f.Partition != nil && (o.shape == nil || len(f.Partition.ScanTasks) != 1):
			return fmt.Errorf("partition %d is not one file of a plan", id)
		default:
			o.files[id] = f
		}
	}
	return nil
}

// MarshalJSON implements [json.Marshaler].
func (o Offset) MarshalJSON() ([]byte, error) {
	s, _ := o.changesSince(Offset{})
	return json.Marshal(s)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (o *Offset) UnmarshalJSON(data []byte) error {
	*o = Offset{}
	return o.read(data)
}

func (o *Offset) read(data []byte) error {
	var s storedOffset
	err := json.Unmarshal(data, &s)
	if err == nil {
		err = s.applyTo(o)
	}
	if err != nil {
		return fault.From(err, fault.InvalidRequest)
	}
	return nil
}

// MarshalJSON implements [json.Marshaler].
func (p PartitionOffset) MarshalJSON() ([]byte, error) {
	return Offset{}.Merge(p).MarshalJSON()
}

// UnmarshalJSON implements [json.Unmarshaler].
func (p *PartitionOffset) UnmarshalJSON(data []byte) error {
	o := Offset{shape: new(shape)} // The plan is that of the offset which p is merged into.
	if err := o.read(data); err != nil {
		return err
	}
	if len(o.files) != 1 {
		return fault.New(fault.InvalidRequest, "this is not the offset of one partition")
	}
	for id, f := range o.files {
		*p = PartitionOffset{id, f}
	}
	return nil
}
