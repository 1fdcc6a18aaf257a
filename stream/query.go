package stream

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/query"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/internal/util/each"
)

// describeQuery returns what an offset stores of its stream, for [Stream.Check] to compare.
func describeQuery(sources []string, config Config) map[string]string {
	absolute := each.Map(sources, func(source string) string {
		if path, err := storage.LocalPath(source); err == nil && !storage.IsRemote(source) {
			source, _ = filepath.Abs(path)
		}
		return storage.Redact(source)
	})
	identity := query.FollowIdentity(config.Query, catalog.Config{Format: config.Format, Options: config.DecoderOptions})
	identity["the sources"] = fmt.Sprintf("%+q", slices.Sorted(slices.Values(absolute)))
	return identity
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
