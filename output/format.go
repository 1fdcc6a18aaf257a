package output

import (
	"path/filepath"
	"strings"

	"github.com/unspool/unspool/core/fault"
)

// A Format is a value of --to.
type Format string

// The formats.
const (
	Table   Format = "table"
	Arrow   Format = "arrow"
	Parquet Format = "parquet"
	CSV     Format = "csv"
	JSONL   Format = "jsonl"
)

// ParseFormat returns the format with a name, in any letter case.
func ParseFormat(name string) (Format, error) {
	switch f := Format(strings.ToLower(name)); f {
	case Table, Arrow, Parquet, CSV, JSONL:
		return f, nil
	}
	return "", unknownFormat(name)
}

func unknownFormat(name string) error {
	return fault.New(fault.InvalidRequest, "unknown output format %q; choose table, arrow, parquet, csv or jsonl", name)
}

// FormatOf returns the format that a file's extension stands for.
func FormatOf(path string) (Format, bool) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".arrow", ".arrows", ".feather", ".ipc":
		return Arrow, true
	case ".parquet", ".pq":
		return Parquet, true
	case ".csv":
		return CSV, true
	case ".jsonl", ".ndjson":
		return JSONL, true
	case ".txt":
		return Table, true
	}
	return "", false
}
