package bagfile

import (
	"slices"
	"strings"

	"github.com/unspool/unspool/plugins/internal/container"
)

// joinSpellings renames the connections of tf to /tf if the bag has both, since a recorder
// stores a name as it was typed. With different types they stay two topics. It returns nil if
// there is nothing to rename.
func joinSpellings(channels []container.Channel) (joined []container.Channel) {
	type typedName struct{ topic, typeName string }
	rooted := map[typedName]bool{}
	for _, c := range channels {
		if rest, ok := strings.CutPrefix(c.Topic, "/"); ok && rest != "" && rest[0] != '/' {
			rooted[typedName{rest, c.Schema.TypeName}] = true
		}
	}
	for i, c := range channels {
		if rooted[typedName{c.Topic, c.Schema.TypeName}] {
			if joined == nil {
				joined = slices.Clone(channels)
			}
			joined[i].Topic = "/" + c.Topic
		}
	}
	return joined
}

// withOneSpelling applies joinSpellings to an index, which may be nil.
func withOneSpelling(index *container.Index) *container.Index {
	if index != nil {
		if joined := joinSpellings(index.Channels); joined != nil {
			index.Channels = joined
		}
	}
	return index
}
