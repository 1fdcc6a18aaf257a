package catalog

import (
	"slices"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/slash"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/util/memo"
	"github.com/unspool/unspool/sdk"
)

// A narrower reduces descriptions to the topics of one query. Of the others it keeps the names,
// for spellings and suggestions, in one list for all files that have the same.
type narrower struct {
	// wanted have their slash, and a step's may end in its fields.
	wanted []string
	names  memo.Map[string, []sdk.Topic]
}

// newNarrower returns nil if the query may need any topic.
func newNarrower(q Query) *narrower {
	operators, err := q.operators()
	if q.Topic == "" || err != nil {
		return nil
	}
	n := &narrower{wanted: []string{slash.With(q.Topic)}}
	for _, t := range needsOf(operators).Topics {
		n.wanted = append(n.wanted, slash.With(t.Name))
	}
	return n
}

func (n *narrower) wants(topic string) bool {
	topic = slash.With(topic)
	return slices.ContainsFunc(n.wanted, func(wanted string) bool {
		rest, ok := strings.CutPrefix(wanted, topic)
		return ok && (rest == "" || rest[0] == ':')
	})
}

// narrowed is what a file keeps besides the names of its topics.
type narrowed struct {
	topics []sdk.Topic
	// stated and starts are the results of statedStart and logStarts.
	stated *int64
	starts []int64
	// end is the result of logEnd.
	end *int64
}

func (n *narrower) narrow(f *file) {
	if n == nil || f.err != nil || len(f.Topics) <= 1 {
		return
	}
	kept := &narrowed{stated: f.statedStart(), end: f.logEnd()}
	if starts := f.logStarts(); starts != nil {
		kept.starts = []int64{slices.Min(starts)}
	}
	var key strings.Builder
	for _, t := range f.Topics {
		if n.wants(t.Name) {
			kept.topics = append(kept.topics, t)
		}
		key.WriteString(t.Name)
		key.WriteByte(0xff) // No UTF-8 has it.
	}
	d := *f.Description
	d.Topics, _ = n.names.Get(key.String(), func() ([]sdk.Topic, error) {
		return each.Map(f.Topics, func(t sdk.Topic) sdk.Topic { return sdk.Topic{Name: t.Name} }), nil
	})
	f.Description, f.narrowed = &d, kept
}

// Topic is that of the description, before it was narrowed.
func (f *file) Topic(name string) (sdk.Topic, error) {
	named, err := f.Description.Topic(name)
	if f.narrowed == nil || err != nil {
		return named, err
	}
	for _, t := range f.narrowed.topics {
		if t.Name == named.Name {
			return t, t.Err
		}
	}
	return sdk.Topic{}, fault.New(fault.InvalidRequest, "the catalog was opened for a query without the topic %s; open one for this query", name)
}
