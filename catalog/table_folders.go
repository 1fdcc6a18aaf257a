package catalog

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/slash"
)

// A lake of the first release has its topics only in its journal, which is hidden and so is
// often not copied. All that is left then is that sync writes FOLDER/LOG.parquet for each topic.

// setLakePaths gives each table that may come from such a lake its path below their common folder.
func setLakePaths(tables []*file) {
	var outputs []*file
	common := ""
	for _, f := range tables {
		uri := filepath.ToSlash(f.URI)
		log, isParquet := strings.CutSuffix(uri, ".parquet")
		if !isParquet || path.Ext(log) == "" || f.recorded != "" || f.copyOf != "" || !lake.IsUnlabeled(f.Topics[0].Schema) {
			continue
		}
		if f.lakePath, outputs = uri, append(outputs, f); len(outputs) == 1 {
			common, _ = path.Split(uri)
		}
		for !strings.HasPrefix(uri, common) {
			common, _ = path.Split(strings.TrimSuffix(common, "/"))
		}
	}
	for _, f := range outputs {
		f.lakePath = f.lakePath[len(common):]
	}
}

// isInFolderOf reports whether such a table lies in the folder that sync gives a topic.
func (f *file) isInFolderOf(topic string) bool {
	return f.lakePath != "" && topic != "" && slices.ContainsFunc([]string{topic, slash.Toggle(topic)}, func(name string) bool {
		return strings.Contains("/"+f.lakePath, "/"+lake.TopicFolder(name)+"/")
	})
}

// warnOfMergedFolders warns if a read has what looks like two topics of one log.
func (c *Catalog) warnOfMergedFolders(topicFiles []*topicFile, name string) {
	byLog := map[string]*topicFile{}
	for _, p := range topicFiles {
		folder, log, found := strings.Cut(p.lakePath, "/")
		if !found || strings.Contains(folder, "=") || p.isInFolderOf(name) {
			continue
		}
		if other := byLog[log]; other != nil {
			c.config.OnWarning(fault.New(fault.AssumedTopic,
				"%s and %s are read as one topic, but may be two of a lake that lacks its %s folder; name one topic's folder as the source, or copy %[3]s too",
				other.Name, p.Name, lake.StateFolder))
			return
		}
		byLog[log] = p
	}
}
