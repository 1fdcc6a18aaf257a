package stream

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/internal/util/each"
)

// describeQuery leaves out what has its default, so that a new setting refuses no old offset.
func describeQuery(sources []string, config Config) map[string]string {
	absolute := each.Map(sources, func(source string) string {
		if path, err := storage.LocalPath(source); err == nil && !storage.IsRemote(source) {
			source, _ = filepath.Abs(path)
		}
		return storage.Redact(source)
	})
	instant := func(i *catalog.Instant) string {
		switch {
		case i == nil:
			return ""
		case i.FromStart:
			return "+" + time.Duration(i.Nanos).String()
		}
		return strconv.FormatInt(i.Nanos, 10)
	}
	described, q := map[string]string{}, config.Query
	set := func(name string, value any, isSet bool) {
		if isSet {
			described[name] = fmt.Sprintf("%+q", value)
		}
	}
	for name, text := range map[string]string{
		"--topic": q.Topic, "--start": instant(q.Start), "--end": instant(q.End), "--time": q.Time, "--time-unit": q.TimeUnit,
		"--where": q.Where, "--format": config.Format,
	} {
		set(name, text, text != "")
	}
	set("the sources", slices.Sorted(slices.Values(absolute)), true)
	set("--fields", slices.Sorted(slices.Values(q.Fields)), q.Fields != nil)
	set("--exclude", slices.Sorted(slices.Values(q.Exclude)), len(q.Exclude) > 0)
	set("--meta", q.Meta, len(q.Meta) > 0)
	set("--option", config.DecoderOptions, len(config.DecoderOptions) > 0)
	set("--time-offset", time.Duration(q.TimeOffset), q.TimeOffset != 0)
	set("--rows", fmt.Sprint(q.Rows.Ranges()), !q.Rows.IsAll())
	set("--schema-mode", q.SchemaMode, q.SchemaMode != "" && q.SchemaMode != catalog.Strict)
	set("OmitKeys", "true", q.OmitKeys)
	return described
}

// Check refuses an offset that was made for other sources or another query.
func (s *Stream) Check(o Offset) error {
	if o.IsZero() {
		return fault.New(fault.InvalidRequest, "the offset is empty; a stream starts from its initial offset")
	}
	for _, name := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(o.query)), maps.Keys(s.query)))) {
		if then, now := o.query[name], s.query[name]; then != now {
			return fault.New(fault.InvalidRequest, "it was made for another query, with %s as %s and not as %s; repeat that query, or name a new checkpoint",
				name, cmp.Or(then, "by default"), cmp.Or(now, "by default"))
		}
	}
	return nil
}
