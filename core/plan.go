package core

import (
	"slices"

	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/filter"
)

// PlanVersion is the version of the plan format that this package reads.
const PlanVersion = 1

// A Plan names the files that hold one topic, and how to interpret them. Its JSON
// form is a stored format; read it with [ParsePlan].
type Plan struct {
	Version int `json:"plan_version"`
	// Requires names the additions to version 1 that change this plan's result, so
	// that an executor without them refuses it; see [Plan.Requirements].
	Requires []string `json:"requires,omitempty"`
	TopicID  string   `json:"topic_id"`
	// Window applies to each partition that has none of its own.
	Window     *scan.Window `json:"window"`
	Schema     *SchemaRef   `json:"schema"`
	Projection Projection   `json:"projection"`
	// Rows, unless it is nil, keeps only these row numbers of each partition. Each
	// element is a first row and the one past the last.
	Rows [][]uint64 `json:"rows,omitzero"`
	// Where keeps only the rows of which it is true; see docs/filters.md. In a plan, every
	// dot outside quotes separates two names.
	Where string `json:"where,omitempty"`
	// Skip leaves out that many rows at the start of the result, before Limit applies.
	Skip uint64 `json:"skip,omitempty"`
	// Limit ends the read after that many rows.
	Limit *uint64 `json:"limit,omitempty"`
	// Union, unless it is nil, gives the type of every stored field that is projected or
	// filtered on. A file's own are widened to it, and what a file lacks is null.
	Union []Field `json:"union,omitzero"`
	// Annotations, unless it is nil, gives the units, descriptions and constants of the
	// result, in place of those of the first file.
	Annotations []Field `json:"annotations,omitzero"`
	// Keys are fields of type utf8 or int64 whose values the partitions give. They are
	// projected and filtered on like stored ones.
	Keys []Field `json:"keys,omitempty"`
	// Meta names the metadata columns that follow the values; see [MetaFields]. The filter
	// may name them too. A projected field of the same name hides one.
	Meta []string `json:"meta,omitempty"`
	// With, Steps and Order process the rows after the scan, in that order; see
	// [Plan.AllSteps]. With adds columns from other topics.
	With  []Join `json:"with,omitempty"`
	Steps []Step `json:"steps,omitempty"`
	// Order is [StoredOrder] if it is empty. Limit applies after it.
	Order      Order       `json:"order,omitempty"`
	Partitions []Partition `json:"partitions"`
}

// A SchemaRef identifies the topic's schema.
type SchemaRef struct {
	ID       string `json:"schema_id"`
	Checksum string `json:"checksum"`
	// FieldPaths lists the schema's fields, which saves looking them up.
	FieldPaths []fieldpath.Path `json:"field_paths,omitzero"`
}

// A Projection has either All set or Fields not nil. An empty Fields reads only
// row numbers and timestamps.
type Projection struct {
	All    bool       `json:"all,omitempty"`
	Fields []FieldRef `json:"fields,omitzero"`
}

// A FieldRef names a field by its path.
type FieldRef struct {
	ID   string         `json:"field_id,omitempty"`
	Path fieldpath.Path `json:"path"`
}

// A Partition is a run of the topic's rows, stored in one file or, field by
// field, in several.
type Partition struct {
	ID string `json:"topic_part_id"`
	// Recording is the same for partitions that share the partitions of a step's [Input].
	Recording string `json:"recording,omitempty"`
	// TimeOffset is added to each stored time before the window applies.
	TimeOffset int64        `json:"time_offset_ns"`
	Window     *scan.Window `json:"window,omitempty"`
	Timestamp  Timestamp    `json:"timestamp"`
	// DataRange is nil, or the first row number and the one past the last.
	DataRange []uint64 `json:"data_range,omitzero"`
	// Keys has the values of the plan's, as text. One that is absent or empty is null.
	Keys      map[string]string `json:"keys,omitempty"`
	ScanTasks []ScanTask        `json:"scan_tasks"`
}

// A Timestamp names a partition's clock.
type Timestamp struct {
	Kind scan.ClockKind `json:"kind"`
	// Field and Unit belong to [scan.FieldTime]. The unit is "s", "ms", "us" or, by
	// default, "ns".
	Field *FieldRef `json:"field,omitempty"`
	Unit  string    `json:"unit,omitempty"`
	// Plus, unless it is nil, is added to Field: the fraction of its seconds, or the time
	// of its day, which may be text. PlusUnit is to it what Unit is to Field.
	Plus     *FieldRef `json:"plus,omitempty"`
	PlusUnit string    `json:"plus_unit,omitempty"`
}

// A ScanTask offers one file as the source of a part of the schema.
type ScanTask struct {
	Object Object `json:"object"`
	Format string `json:"format"`
	// TopicName may be empty when the file has only one topic.
	TopicName string `json:"topic_name,omitempty"`
	// Of the tasks that cover a field, the one of highest Precedence supplies it.
	Precedence int64 `json:"precedence"`
	// Subtree is the part that the task covers; nil is the whole schema.
	Subtree *FieldRef `json:"subtree,omitempty"`
	// Transformations say how the file was derived. They are compared, never applied.
	Transformations []string `json:"transformations,omitempty"`
	// Options go to the decoder. Their keys ignore case.
	Options map[string]string `json:"options,omitempty"`
}

// An Object is a file.
type Object struct {
	// ID identifies the file in the plan, and names it in messages.
	ID string `json:"fs_node_id"`
	// URI says where the file is. Without one, see [Options.Locate].
	URI     string `json:"uri,omitempty"`
	Size    *int64 `json:"size_bytes,omitempty"`
	Version any    `json:"version,omitempty"`
	// Pin, which [Slice] sets, makes the read fail if the file has been replaced since.
	Pin string `json:"pin,omitempty"`
}

// additions are the names that Requires may hold besides those of operators, each with its test for use.
var additions = []struct {
	name   string
	usedBy func(*Plan) bool
}{
	{"rows", func(p *Plan) bool { return p.Rows != nil }},
	{"where", func(p *Plan) bool { return p.Where != "" }},
	{"limit", func(p *Plan) bool { return p.Limit != nil }},
	{"skip", func(p *Plan) bool { return p.Skip > 0 }},
	{"union", func(p *Plan) bool { return p.Union != nil }},
	{"keys", func(p *Plan) bool { return len(p.Keys) > 0 }},
	{"meta", func(p *Plan) bool { return len(p.Meta) > 0 }},
	{"pin", func(p *Plan) bool { return p.anyPartition(isPinned) }},
	{"plus", func(p *Plan) bool { return p.anyPartition(func(p Partition) bool { return p.Timestamp.Plus != nil }) }},
	{"steps", func(p *Plan) bool { return len(p.Steps) > 0 }},
}

// Requirements returns what Requires must hold before the plan is stored.
func (p *Plan) Requirements() []string {
	var names []string
	for _, addition := range additions {
		if addition.usedBy(p) {
			names = append(names, addition.name)
		}
	}
	for _, s := range p.AllSteps() {
		if !slices.Contains(names, s.Op) {
			names = append(names, s.Op)
		}
	}
	return names
}

func (p *Plan) mask() scan.Mask {
	if p.Rows == nil {
		return scan.Mask{}
	}
	ranges := make([]scan.Range, len(p.Rows))
	for i, r := range p.Rows {
		ranges[i] = scan.Range{Start: r[0], End: r[1]}
	}
	return scan.MaskOf(ranges...)
}

// filter returns nil if the plan has none.
func (p *Plan) filter() (*filter.Filter, error) {
	if p.Where == "" {
		return nil, nil
	}
	parsed, err := filter.Parse(p.Where)
	if err != nil {
		return nil, planFault(err)
	}
	return parsed, nil
}

// anyPartition looks at those of the steps' inputs too.
func (p *Plan) anyPartition(test func(Partition) bool) bool {
	return slices.ContainsFunc(p.Partitions, test) || slices.ContainsFunc(p.AllSteps(), func(s Step) bool {
		return slices.ContainsFunc(s.Inputs, func(in Input) bool { return slices.ContainsFunc(in.Partitions, test) })
	})
}

func isPinned(p Partition) bool {
	return slices.ContainsFunc(p.ScanTasks, func(t ScanTask) bool { return t.Object.Pin != "" })
}

func (t ScanTask) subtree() fieldpath.Path {
	if t.Subtree == nil {
		return nil
	}
	return t.Subtree.Path
}
