// Package lake knows the folders that sync writes: the names in them, their journal, and
// the topic that each Parquet file holds. docs/sync.md describes the layout.
package lake

// StateFolder is hidden, and holds all that is not an output.
const StateFolder = ".unspool-sync"

// The journal starts with a line of its magic and its version. Each later line is an [Entry].
const (
	JournalName    = StateFolder + "/journal"
	JournalMagic   = "unspool-sync "
	JournalVersion = 1
)
