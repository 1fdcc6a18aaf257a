package catalog

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/union"
	"github.com/unspool/unspool/sdk"
)

// Continue returns partitions with which the files can go on a plan that was made for the
// same query over other files, and whose result has that schema. They are in the order in
// which their data begins. A file with a selected column that the schema cannot hold is
// partition-schema-mismatch.
//
// Deprecated: Only for unspool's own packages. Package stream reads files that grow.
func (c *Catalog) Continue(ctx context.Context, plan *core.Plan, schema *arrow.Schema, q Query) ([]core.Partition, error) {
	topicFiles, err := c.topicFiles(q.Topic)
	if err != nil || len(topicFiles) == 0 {
		return nil, err
	}
	fields := slices.DeleteFunc(core.ValueFields(schema.Fields()), func(f arrow.Field) bool {
		return slices.Contains(plan.Meta, f.Name) || slices.ContainsFunc(plan.Keys, func(k core.Field) bool { return k.Name == f.Name })
	})
	earlier := &topicFile{file: &file{File: File{Name: "the files before it"}}, topic: sdk.Topic{Schema: arrow.NewSchema(fields, nil)}}
	for _, p := range topicFiles {
		alignGuesses([]*topicFile{earlier, p}, true) // A column that was empty at first has become text.
		if err := p.fits(earlier, plan, q); err != nil {
			return nil, p.fault(err)
		}
	}
	if err := c.setClocks(ctx, topicFiles, q); err != nil {
		return nil, err
	}
	if topicFiles, err = c.arrange(ctx, topicFiles, allTime, 0); err != nil {
		return nil, err
	}
	var partitions []core.Partition
	for _, p := range topicFiles {
		if p.assumed != nil {
			c.config.OnWarning(p.assumed.InFile(p.Name))
		}
		partition := p.partition(q.TimeOffset)
		partition.Keys = p.planKeys(plan.Keys)
		partitions = append(partitions, partition)
	}
	return partitions, nil
}

// fits checks that the file's selected columns fit the schema of the earlier files.
func (p *topicFile) fits(earlier *topicFile, plan *core.Plan, q Query) error {
	own, s := p.fields(), selection{excluded: pathsAmong(p.fields(), q.Exclude)}
	if len(plan.Steps) > 0 && !plan.Projection.All {
		// The steps may have narrowed the projection.
		s, q.Fields = selection{included: fieldpath.Select(projected(plan)...)}, []string{}
	} else if q.Fields != nil {
		s.included = fieldpath.Select(pathsAmong(own, q.Fields)...)
	}
	want, got := earlier.fields(), s.apply(own)
	if q.SchemaMode == Union {
		widest, conflicts := union.Of(union.Member{File: earlier.Name, Fields: want}, union.Member{File: p.Name, Fields: got})
		if got = widest; len(conflicts) > 0 {
			return conflicts[0]
		}
	}
	if err := core.CompareFields(earlier.Name, want, p.Name, got); err != nil {
		return suggestTypes(err, []*topicFile{earlier, p})
	}
	for _, k := range p.keys {
		i := slices.IndexFunc(plan.Keys, func(f core.Field) bool { return f.Name == k.name })
		problem := ""
		if i >= 0 && plan.Keys[i].Type == "int64" && k.value != "" && !isInteger(k.value) {
			problem = "is no integer, as those of the files before it are"
		} else if i < 0 && q.Fields == nil && !q.OmitKeys && !hasField(own, k.name) && !hasField(want, k.name) && !slices.Contains(q.Exclude, k.name) {
			problem = "would be a new column"
		}
		if problem != "" {
			return fault.New(fault.PartitionSchemaMismatch, "its folder %s %s", k.name+"="+k.value, problem)
		}
	}
	return nil
}

// pathsAmong passes over the names that the fields lack.
func pathsAmong(fields []arrow.Field, names []string) (paths []fieldpath.Path) {
	for _, name := range names {
		if path, ok := parsePath(fields, name); ok {
			paths = append(paths, path)
		}
	}
	return paths
}
