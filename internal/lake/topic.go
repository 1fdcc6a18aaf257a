package lake

import (
	"context"
	"path"
	"path/filepath"
	"strings"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/registry"
)

// IsNamedAfter reports whether a table's topic is only its file's name, as "imu" is of imu.csv
// and of imu.csv.parquet, which sync makes of that. Such a name says nothing about the rows.
func IsNamedAfter(topic, file string) bool {
	return strings.HasPrefix(path.Base(filepath.ToSlash(file))+".", topic+".")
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
