package unspool

import (
	"time"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/scan"
)

type (
	// A Topic sums up one topic over all files that have it.
	Topic = catalog.Topic
	// A Query selects rows and fields of one topic. The zero value is all of the only topic.
	Query = catalog.Query
	// An Instant is one end of a query's time window; see [At] and [FromStart].
	Instant = catalog.Instant
	// A RowMask is a set of row numbers; see [ParseRows].
	RowMask = scan.Mask
	// A Join adds a column with another topic's latest row at or before each row.
	Join = catalog.Join
	// An Order says how a read's rows follow one another.
	Order = core.Order
	// A SchemaMode says how files with different fields are read.
	SchemaMode = catalog.SchemaMode
)

const (
	// StoredOrder reads file by file. It is the default.
	StoredOrder = core.StoredOrder
	// TimeOrder sorts the rows of all files by time.
	TimeOrder = core.TimeOrder

	// Strict refuses files whose fields differ. It is the default.
	Strict = catalog.Strict
	// Union reads every field of any file. What a file lacks is null.
	Union = catalog.Union
)

// At returns a time as a query's Start or End. A time before 1678 or after 2262, which
// no row can have, becomes the nearest that a row can.
func At(t time.Time) *Instant { return &Instant{Nanos: int64(t.Sub(time.Unix(0, 0)))} }

// FromEnd returns the time d before the end of the recording, as a query's Start or End.
func FromEnd(d time.Duration) *Instant { return &Instant{Nanos: -int64(d), FromEnd: true} }

// FromStart returns a time after the start of the recording, as a query's Start or End.
func FromStart(d time.Duration) *Instant { return &Instant{Nanos: int64(d), FromStart: true} }

// ParseRows reads ranges of row numbers such as "0:100,5000:5100". A range excludes its end.
func ParseRows(text string) (RowMask, error) { return catalog.ParseRows(text) }
