package lake

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

// IsNamedAfter reports whether a table's topic is only its file's name, as "imu" is of imu.csv
// and of imu.csv.parquet, which sync makes of that. Such a name says nothing about the rows.
func IsNamedAfter(topic, file string) bool {
	return strings.HasPrefix(path.Base(filepath.ToSlash(file))+".", topic+".")
}

// Recorded returns the topic that a table was written from: the one that its schema names, or
// else the one that the journal of its lake does. It is empty if neither knows.
func (f *Finder) Recorded(ctx context.Context, uri string, schema *arrow.Schema) (string, error) {
	if !IsUnlabeled(schema) {
		topic, _ := schema.Metadata().GetValue(sdk.TopicKey)
		return topic, nil
	}
	topic, _, err := f.Topic(ctx, uri)
	return topic, err
}

// IsUnlabeled reports whether a table is an output that does not name its topic, as those of
// the first release do not.
func IsUnlabeled(schema *arrow.Schema) bool {
	return schema.Metadata().FindKey(sdk.TopicKey) < 0 &&
		slices.ContainsFunc(schema.Fields(), func(field arrow.Field) bool { return core.Marked(field, core.RowNumberMarker) })
}

// TopicOf returns the topic that a plan reads, for its output to record. It is empty if the
// plan reads several, or only tables that came from no log.
func TopicOf(ctx context.Context, plan *core.Plan, r *registry.Registry) (topic string) {
	for _, partition := range plan.Partitions {
		for _, task := range partition.ScanTasks {
			if task.TopicName == "" || task.TopicName == topic {
				continue
			}
			if decoder, err := r.Decoder(ctx, task.Format); err != nil || decoder.Descriptor().Table && IsNamedAfter(task.TopicName, task.Object.ID) {
				continue
			}
			if topic != "" {
				return ""
			}
			topic = task.TopicName
		}
	}
	return topic
}
