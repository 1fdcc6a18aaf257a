package output

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/encode"
	"github.com/unspool/unspool/output/internal/arrowipc"
	"github.com/unspool/unspool/output/internal/csv"
	"github.com/unspool/unspool/output/internal/jsonl"
	"github.com/unspool/unspool/output/internal/mcap"
	"github.com/unspool/unspool/output/internal/parquet"
	"github.com/unspool/unspool/output/internal/table"
)

// A Format is a way to encode rows. Its text is a value of the command line's --to.
type Format string

// The formats.
const (
	Table   Format = "table"
	Arrow   Format = "arrow"
	Parquet Format = "parquet"
	CSV     Format = "csv"
	JSONL   Format = "jsonl"
	// MCAP has a protobuf message for each row, in the order given. Viewers expect time order.
	MCAP Format = "mcap"
)

var encoders = map[Format]func(io.Writer, *arrow.Schema, encode.Options) (encode.Encoder, error){
	Table:   table.New,
	Arrow:   arrowipc.New,
	Parquet: parquet.New,
	CSV:     csv.New,
	JSONL:   jsonl.New,
	MCAP:    mcap.New,
}

// ParseFormat returns the format with a name, in any letter case.
func ParseFormat(name string) (Format, error) {
	if f := Format(strings.ToLower(name)); encoders[f] != nil {
		return f, nil
	}
	return "", unknownFormat(name)
}

func unknownFormat(name string) error {
	return fault.New(fault.InvalidRequest, "unknown output format %q; choose table, arrow, parquet, csv, jsonl or mcap", name)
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
	case ".mcap":
		return MCAP, true
	case ".txt":
		return Table, true
	}
	return "", false
}
