// Package parquet decodes Apache Parquet files, each as a table with one topic.
//
// Pages stream straight into Arrow buffers, a window of values at a time, so
// memory depends on the size of a page and not on that of a row group. Only the
// leaves that a request names are read, and only the pages that hold a wanted row.
package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

const int96Option = "int96-unit"

// New returns the decoder of the format "parquet".
func New() sdk.Decoder { return decoder{} }

type decoder struct{}

func (decoder) Descriptor() sdk.Descriptor {
	return sdk.Descriptor{
		Name:       "parquet",
		Version:    "1",
		Summary:    "Apache Parquet tables, nested types included",
		Extensions: []string{".parquet", ".parq", ".pq"},
		Magic:      []string{magic, encryptedMagic},
		Table:      true,
		Options: []sdk.Option{
			{Name: int96Option, Kind: sdk.SettingOption, Help: "unit of legacy int96 timestamps: ns (the default), or us for years outside 1678 to 2261"},
		},
		Capabilities: []sdk.Capability{sdk.CanSplit},
	}
}

func (decoder) Open(_ context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	int96Unit, err := parseInt96Unit(config.Options[int96Option])
	if err != nil {
		return nil, err
	}
	f := &file{src: src, limits: config.Limits.OrDefault()}
	if err := f.readFooter(); err != nil {
		return nil, fault.From(err, fault.CorruptFile)
	}
	if err := f.checkStart(config); err != nil {
		return nil, err
	}
	hints, err := parseHints(f.footer.value(arrowSchemaKey))
	if err != nil {
		config.Warn(fault.New(fault.CorruptFile,
			"the stored Arrow schema is damaged, so time zones, durations and fixed list sizes are not restored: %v", err))
	}
	parser := schemaParser{elements: f.footer.Schema, limits: f.limits, int96Unit: int96Unit}
	if f.root, err = parser.parse(hints); err != nil {
		return nil, fault.From(err, fault.CorruptFile)
	}
	if err := f.numberRows(parser.leaves); err != nil {
		return nil, fault.From(err, fault.CorruptFile)
	}
	return f, nil
}

func parseInt96Unit(text string) (arrow.TimeUnit, error) {
	switch strings.ToLower(text) {
	case "", "ns":
		return arrow.Nanosecond, nil
	case "us":
		return arrow.Microsecond, nil
	}
	return 0, fault.New(fault.InvalidRequest, "option %s is %q; it must be ns or us", int96Option, text)
}

// A file never changes once it is open.
type file struct {
	src    sdk.Source
	limits scan.Limits
	footer footer
	// dataEnd is where the footer starts. Pages and indexes lie before it.
	dataEnd int64
	root    *node
	rows    uint64
}

func (f *file) Topics(context.Context) ([]sdk.Topic, error) {
	name, rows := f.src.Name(), f.rows
	if stem := strings.TrimSuffix(name, path.Ext(name)); stem != "" {
		name = stem
	}
	var metadata *arrow.Metadata
	for _, pair := range f.footer.KeyValues {
		if pair.Key == sdk.TopicKey {
			metadata = new(arrow.NewMetadata([]string{pair.Key}, []string{pair.Value}))
		}
	}
	return []sdk.Topic{{Name: name, Encoding: "parquet", Schema: arrow.NewSchema(f.root.fields(restored), metadata), Rows: &rows}}, nil
}

func (*file) Close() error { return nil }

// readAt fills dst from a range that lies within the file's size.
func (f *file) readAt(dst []byte, offset int64) error {
	n, err := f.src.ReadAt(dst, offset)
	switch {
	case n == len(dst):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return fault.New(fault.StorageError, "the file became shorter while it was being read").AtOffset(offset + int64(n))
	}
	return fault.From(err, fault.StorageError)
}

// isDamage tells apart the two sorts of error in this package. One without a kind
// says that bytes make no sense, and a read can go on behind them. One with a kind
// comes from the source, a limit or a missing feature, and ends the read.
func isDamage(err error) bool {
	var withKind *fault.Error
	return err != nil && !errors.As(err, &withKind)
}

// panicAsDamage is deferred around libraries that trust their input.
func panicAsDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("malformed data: %v", cause)
	}
}
