// Package command is the decoder of a command manifest. It runs a team's own dump tool on a
// log, keeps what that prints, and reads it with a bundled decoder.
package command

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/arrow"
	"github.com/unspool/unspool/plugins/csv"
	"github.com/unspool/unspool/plugins/jsonl"
	"github.com/unspool/unspool/plugins/mcap"
	"github.com/unspool/unspool/sdk"
)

// Config is the command block of a manifest.
type Config struct {
	// Run is the program and its arguments, among which {path} stands for the log.
	Run []string `yaml:"run"`
	// Files are what else the program needs from the manifest's folder.
	Files  []string `yaml:"files"`
	Output string   `yaml:"output"`
	// Topic and Time name columns of the output.
	Topic    string `yaml:"topic"`
	Time     string `yaml:"time"`
	TimeUnit string `yaml:"time_unit"`
}

const pathPlaceholder = "{path}"

var readers = map[string]func() sdk.Decoder{"jsonl": jsonl.New, "csv": csv.New, "arrow": arrow.New, "mcap": mcap.New}

func (c Config) check() error {
	switch {
	case len(c.Run) == 0:
		return errors.New(`command.run is missing; it lists the program and its arguments, as in [./dump, "{path}"]`)
	case !slices.ContainsFunc(c.Run[1:], func(word string) bool { return strings.Contains(word, pathPlaceholder) }):
		return errors.New(`command.run has no argument with {path}; no shell splits it, so list each word, as in [./dump, "{path}"]`)
	case readers[c.Output] == nil:
		return fmt.Errorf("command.output is %q; it must be one of %s", c.Output, strings.Join(slices.Sorted(maps.Keys(readers)), ", "))
	case c.Output == "mcap" && c.Topic+c.Time != "":
		return errors.New("MCAP has topics and times of its own; remove command.topic and command.time")
	case c.TimeUnit != "" && c.Time == "":
		return errors.New("command.time_unit needs command.time")
	case !slices.Contains([]string{"", "s", "ms", "us", "ns"}, c.TimeUnit):
		return fmt.Errorf("command.time_unit is %q; it must be s, ms, us or ns", c.TimeUnit)
	}
	return nil
}

// New returns the decoder. The command runs in dir, and the cache, unless it is nil, keeps its
// outputs between runs.
func New(format sdk.Descriptor, config Config, dir string, cache func(room int64) (folder string)) (sdk.Decoder, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	d := &decoder{config: config, dir: dir, reader: readers[config.Output](), outputs: outputs{cache: cache}}
	inner := d.reader.Descriptor()
	format.Table = config.Output != "mcap" && config.Topic == ""
	format.Options = slices.DeleteFunc(slices.Clone(inner.Options), func(o sdk.Option) bool { return o.Name == sdk.TopicOption })
	format.Capabilities = []sdk.Capability{sdk.CanKeepIndex}
	for _, c := range []sdk.Capability{sdk.CanSplit, sdk.CanListExtras, sdk.CanMeasureTraffic} {
		if slices.Contains(inner.Capabilities, c) && !d.partsRows() {
			format.Capabilities = append(format.Capabilities, c)
		}
	}
	d.format = format
	return d, nil
}

type decoder struct {
	format  sdk.Descriptor
	config  Config
	dir     string
	reader  sdk.Decoder
	outputs outputs
}

func (d *decoder) Descriptor() sdk.Descriptor { return d.format }

// partsRows reports whether the reader gives one table, which has to be parted into topics here.
func (d *decoder) partsRows() bool { return d.config.Topic != "" && d.config.Output != "jsonl" }

func (d *decoder) Open(ctx context.Context, src sdk.Source, config sdk.Config) (sdk.File, error) {
	key, readersIndex, ok := parseIndex(src, config.Index)
	var out *output
	var err error
	if ok {
		if out, err = d.outputs.get(ctx, key, progress{src}, nil); err != nil {
			return nil, err
		}
	}
	if out == nil {
		if key, err = d.keyOf(ctx, src); err != nil {
			return nil, err
		}
		if out, err = d.outputs.get(ctx, key, progress{src}, func(w io.Writer) error { return d.run(ctx, src, config.Limits.OrDefault(), w) }); err != nil {
			return nil, err
		}
		readersIndex = nil
	}
	config.Index, config.CutShort, config.Options = readersIndex, false, d.readersOptions(config.Options)
	if warn := config.OnWarning; warn != nil {
		config.OnWarning = func(warning *fault.Error) { warn(aboutOutput(warning)) }
	}
	stem := strings.TrimSuffix(src.Name(), filepath.Ext(src.Name()))
	f := &file{log: src, output: outputSource{src, out, stem + "." + d.config.Output}, key: key, config: &d.config}
	if f.File, err = d.reader.Open(ctx, f.output, config); err != nil {
		return nil, inOutput(err)
	}
	if d.partsRows() {
		f.File = &partedFile{table: f.File, column: d.config.Topic, unnamed: stem, limits: config.Limits.OrDefault()}
	}
	return f, nil
}

// readersOptions adds what the manifest's topic column asks of the reader.
func (d *decoder) readersOptions(given sdk.Options) sdk.Options {
	options := sdk.Options{}
	maps.Copy(options, given)
	switch {
	case d.config.Topic == "":
	case d.config.Output == "jsonl":
		options[sdk.TopicOption] = d.config.Topic
	case d.config.Output == "csv":
		// As numbers, 1.1 and 1.10 would be one topic.
		options[sdk.WidenOption] = strings.TrimPrefix(options[sdk.WidenOption]+","+d.config.Topic+":utf8", ",")
	}
	return options
}

// keyOf sums all of the log, since a remote or packed one has no path or time that lasts.
func (d *decoder) keyOf(ctx context.Context, src sdk.Source) (key outputKey, _ error) {
	sum := sha256.New()
	_, _ = fmt.Fprintf(sum, "%q %q %q\n", d.format.Name, d.format.Version, src.Name())
	for log := io.NewSectionReader(src, 0, src.Size()); ctx.Err() == nil; {
		if _, err := io.CopyN(sum, log, 16<<20); errors.Is(err, io.EOF) {
			return outputKey(sum.Sum(nil)), nil
		} else if err != nil {
			return key, err
		}
	}
	return key, fault.From(context.Cause(ctx), fault.Canceled)
}

// An outputSource has the bytes that the command printed for a log.
type outputSource struct {
	sdk.Source
	output *output
	name   string
}

func (s outputSource) Size() int64  { return s.output.size }
func (s outputSource) Name() string { return s.name }

func (s outputSource) ReadAt(p []byte, offset int64) (int, error) {
	showProgress(s.Source)
	n, err := s.output.file.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, fault.New(fault.StorageError, "the command's output cannot be read: %w", err)
	}
	return n, err
}

// showProgress reads a byte of the log, which is how the host tells a slow plugin from a hung one.
func showProgress(log sdk.Source) { _, _ = log.ReadAt(make([]byte, 1), 0) }

// progress shows progress at each write.
type progress struct{ log sdk.Source }

func (p progress) Write(data []byte) (int, error) {
	showProgress(p.log)
	return len(data), nil
}

// inOutput says that a fault's line or offset is not one of the log.
func inOutput(err error) error {
	if !errors.Is(err, fault.CorruptFile) && !errors.Is(err, fault.TruncatedFile) && !errors.Is(err, fault.UnsupportedFormat) {
		return err
	}
	return aboutOutput(err)
}

func aboutOutput(err error) *fault.Error {
	f := fault.From(err, fault.CorruptFile)
	f.Message, f.Offset = "in the command's output: "+f.Message, nil
	return f
}
