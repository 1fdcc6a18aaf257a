package catalog

import (
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/annotation"
	"github.com/unspool/unspool/internal/filter"
	"github.com/unspool/unspool/internal/util/each"
)

// warnOfMixedUnits warns once of each field that is used and whose files give different units.
func (c *Catalog) warnOfMixedUnits(topicFiles []*topicFile, plan *core.Plan, needed []fieldpath.Path) {
	var used fieldpath.Selection
	if !plan.Projection.All {
		paths := each.Map(plan.Projection.Fields, func(f core.FieldRef) fieldpath.Path { return f.Path })
		if where, _ := filter.Parse(plan.Where); where != nil {
			paths = append(paths, where.Paths()...)
		}
		used = fieldpath.Select(append(paths, needed...)...)
	}
	type origin struct{ unit, file string }
	first, warned := map[string]origin{}, map[string]bool{}
	for i, p := range topicFiles {
		if len(topicFiles) == 1 || i > 0 && p.topic.Schema == topicFiles[i-1].topic.Schema {
			continue
		}
		annotation.EachUnit(nil, used.Apply(p.fields()), func(path fieldpath.Path, unit string) {
			name := path.String()
			if known, ok := first[name]; !ok {
				first[name] = origin{unit, p.Name}
			} else if unit != known.unit && !warned[name] {
				warned[name] = true
				c.config.OnWarning(fault.New(fault.MixedUnits, "%s is in %q here, and in %q in %s; no value is converted, so read the files apart",
					name, unit, known.unit, known.file).InFile(p.Name))
			}
		})
	}
}
