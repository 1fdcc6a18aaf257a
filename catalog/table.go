package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/suggest"
	"github.com/unspool/unspool/sdk"
)

// What a table can have besides the capabilities that decoders declare.
const (
	HasLogTime     sdk.Capability = "log-time"
	HasPublishTime sdk.Capability = "publish-time"
)

var metaNeeds = map[string]sdk.Capability{core.MetaLogTime: HasLogTime, core.MetaPublishTime: HasPublishTime}

// A Table is one topic over all files that have it.
type Table struct {
	// Name is the topic's, and Type that of its messages in the first file.
	Name, Type string
	// Schema has the stored fields in stored order, and then the Keys.
	Schema *arrow.Schema
	// Keys are the columns of key=value folders, by name.
	Keys []arrow.Field
	// Meta are the metadata columns that a [Query] can ask for.
	Meta []arrow.Field
	// Capabilities are those that every file has, sorted.
	Capabilities []sdk.Capability

	options    map[string]string
	topicFiles []*topicFile
}

// Table returns a topic, named as in a [Query]. Its fields are those of the first file,
// or of all files in the mode [Union].
func (c *Catalog) Table(topic string, mode SchemaMode) (*Table, error) {
	topicFiles, err := c.topicFilesIn(mode, topic)
	if err != nil {
		return nil, err
	}
	if len(topicFiles) == 0 {
		return nil, suggest.NoTopic(topic, nil)
	}
	stored, conflicts := mode.fieldsOf(topicFiles)
	if len(conflicts) > 0 {
		return nil, suggestTypes(conflicts[0], topicFiles)
	}
	t := &Table{Name: topicFiles[0].topic.Name, Type: topicFiles[0].topic.Type, Keys: c.keyFields(topicFiles, nil), options: lowerKeys(c.config.Options), topicFiles: topicFiles}
	t.Schema = arrow.NewSchema(slices.Concat(stored, t.Keys), nil)
	t.Capabilities = slices.DeleteFunc(topicFiles[0].capabilities(), func(can sdk.Capability) bool { return t.Require(can) != nil })
	t.Meta = slices.DeleteFunc(core.MetaFields(), func(f arrow.Field) bool {
		need, isTime := metaNeeds[f.Name]
		return t.Schema.HasField(f.Name) || isTime && t.Require(need) != nil
	})
	return t, nil
}

// Option returns one of the decoders' options. Keys ignore case.
func (t *Table) Option(key string) (value string, given bool) {
	value, given = t.options[strings.ToLower(key)]
	return value, given
}

// Require returns unsupported-capability, naming the first file without it.
func (t *Table) Require(can sdk.Capability) error {
	return require(t.topicFiles, can, "`unspool plugin list` shows what each decoder can do")
}

func require(topicFiles []*topicFile, can sdk.Capability, remedy string) error {
	for _, p := range topicFiles {
		if !slices.Contains(p.capabilities(), can) {
			return p.fault(fault.New(fault.UnsupportedCapability, "this read needs %s, which the format %s lacks; %s", can, p.format, remedy))
		}
	}
	return nil
}

func (p *topicFile) capabilities() []sdk.Capability {
	all := slices.Clone(p.decoder.Capabilities)
	if p.topic.HasLogTime {
		all = append(all, HasLogTime)
	}
	if p.topic.HasPublishTime {
		all = append(all, HasPublishTime)
	}
	slices.Sort(all)
	return all
}

func lowerKeys(options map[string]string) map[string]string {
	lower := make(map[string]string, len(options))
	for _, key := range slices.Sorted(maps.Keys(options)) {
		lower[strings.ToLower(key)] = options[key]
	}
	return lower
}
