package core

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/op/operators"
)

func checkVersion(version int) error {
	if version == PlanVersion {
		return nil
	}
	return fault.New(fault.InvalidPlan, "plan_version is %d, and this release reads version %d", version, PlanVersion)
}

// validate checks what needs no file and no assignment.
func (p *Plan) validate() error {
	if err := checkVersion(p.Version); err != nil {
		return err
	}
	if err := p.check(); err != nil {
		return fault.New(fault.InvalidPlan, "%w", err)
	}
	_, err := p.filter()
	return err
}

func (p *Plan) check() error {
	known := map[string]bool{}
	for _, addition := range additions {
		known[addition.name] = true
	}
	for _, name := range p.Requires {
		if !known[name] && !operators.Has(name) {
			return fmt.Errorf("the plan requires %q, which this release does not know; upgrade unspool", name)
		}
	}
	if p.Projection.All == (p.Projection.Fields != nil) {
		return errors.New(`projection needs exactly one of "all": true and "fields"`)
	}
	for i, field := range p.Projection.Fields {
		if field.Path == nil {
			return fmt.Errorf("projection.fields[%d].path is missing", i)
		}
	}
	if err := checkWindow(p.Window); err != nil {
		return err
	}
	for i, r := range p.Rows {
		if err := checkRange(fmt.Sprintf("rows[%d]", i), r); err != nil {
			return err
		}
	}
	d, err := p.declared()
	if err != nil {
		return err
	}
	for i := range p.Partitions {
		if err := cmp.Or(p.Partitions[i].check(p.Window), d.checkKeys(p.Partitions[i].Keys)); err != nil {
			return fmt.Errorf("partitions[%d].%w", i, err)
		}
	}
	_, err = p.loadSteps()
	return err
}

func checkWindow(w *scan.Window) error {
	if w != nil && w.Start > w.End {
		return fmt.Errorf("window starts at %d, after its end at %d", w.Start, w.End)
	}
	return nil
}

func checkRange(key string, r []uint64) error {
	if len(r) != 2 || r[0] > r[1] {
		return fmt.Errorf("%s is %v; it must be the first row and the one past the last", key, r)
	}
	return nil
}

func (p *Partition) check(planWindow *scan.Window) error {
	if len(p.ScanTasks) == 0 {
		return nil
	}
	if p.Window == nil && planWindow == nil {
		return errors.New("window is missing, and the plan has none either")
	}
	if err := checkWindow(p.Window); err != nil {
		return err
	}
	if err := checkRange("data_range", p.DataRange); p.DataRange != nil && err != nil {
		return err
	}
	switch p.Timestamp.Kind {
	case scan.LogTime, scan.PublishTime, scan.RowNumber:
	case scan.FieldTime:
		if p.Timestamp.Field == nil || len(p.Timestamp.Field.Path) == 0 {
			return fmt.Errorf("timestamp.field needs a path when the kind is %s", scan.FieldTime)
		}
	default:
		return fmt.Errorf("timestamp.kind is %q; it must be %s, %s, %s or %s",
			p.Timestamp.Kind, scan.LogTime, scan.PublishTime, scan.FieldTime, scan.RowNumber)
	}
	if plus := p.Timestamp.Plus; plus != nil && (len(plus.Path) == 0 || p.Timestamp.Kind != scan.FieldTime) {
		return fmt.Errorf("timestamp.plus needs a path, and the kind %s", scan.FieldTime)
	}
	for i := range p.ScanTasks {
		if err := p.ScanTasks[i].check(); err != nil {
			return fmt.Errorf("scan_tasks[%d].%w", i, err)
		}
	}
	return nil
}

func (t *ScanTask) check() error {
	switch {
	case t.Object.ID == "":
		return errors.New("object.fs_node_id is missing")
	case t.Format == "":
		return errors.New("format is missing")
	case t.Subtree != nil && t.Subtree.Path == nil:
		return errors.New("subtree.path is missing; leave subtree out to cover the whole schema")
	case len(lowerKeys(t.Options)) != len(t.Options):
		return errors.New("options has two keys that differ only in case")
	}
	return nil
}

func lowerKeys(options map[string]string) map[string]string {
	lower := make(map[string]string, len(options))
	for key, value := range options {
		lower[strings.ToLower(key)] = value
	}
	return lower
}
