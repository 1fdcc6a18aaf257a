package csv

import (
	"fmt"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/sdk"
)

// tallied are the readings that a few bad cells can rule out for a whole column.
var tallied = [...]readings{asPointNumber, asCommaNumber, asTime}

// A tally counts the cells of a column that lack each of the tallied readings.
type tally struct {
	cells  int
	misses [len(tallied)]misses
}

type misses struct {
	count int
	// first is the first such cell. A probe knows its offset, but not its line.
	first string
	at    place
}

func (t *tally) add(has readings, text []byte, at place) {
	t.cells++
	for i, reading := range tallied {
		if m := &t.misses[i]; has&reading == 0 {
			if m.count++; m.count == 1 {
				m.first, m.at = excerpt(text), at
			}
		}
	}
}

// likeliest returns the index of the reading that most cells have.
func (t *tally) likeliest() (best int) {
	for i := range t.misses {
		if t.misses[i].count < t.misses[best].count {
			best = i
		}
	}
	return best
}

// isText reports whether so many cells are text that counting can stop.
func (t *tally) isText() bool {
	count := t.misses[t.likeliest()].count
	return count > 100 && 2*count > t.cells
}

// doubt names the cell that has made text of a column that is mostly numbers or times.
func (t *tally) doubt(f *field) string {
	best := t.likeliest()
	m := t.misses[best]
	if m.count == 0 || 2*m.count > t.cells {
		return ""
	}
	where, values, k := fmt.Sprint("line ", m.at.line), "numbers", floatKind
	if m.at.line == 0 {
		where = fmt.Sprint("the line near byte ", m.at.offset)
	}
	if tallied[best] == asTime {
		values, k = "times", timeKind
	}
	return fmt.Sprintf("%s has %q in column %q, which is therefore text, though %d of %d sampled cells are %s; "+
		"mend the cell, or name it in --option null if it means no value. %s insists on %s, and %s accepts text",
		where, m.first, f.name, t.cells-m.count, t.cells, values, f.retype(k), values, f.retype(textKind))
}

func isSelected(fields fieldpath.Selection, path fieldpath.Path) (ok bool) {
	for _, name := range path {
		if fields, ok = fields.Child(name); !ok {
			break
		}
	}
	return ok
}

// maxDoubts bounds the warnings about a wide table.
const maxDoubts = 5

// warnOfDoubts warns of the unsure guesses among the columns that a read asks for.
func (t *table) warnOfDoubts(req *sdk.Request, out sdk.Sink) error {
	var warnings []*fault.Error
	more := 0
	for i := range t.fields {
		f := &t.fields[i]
		switch {
		case f.doubt == "" || !isSelected(req.Fields, t.path(f)):
		case f.kind == intKind && slices.Equal(t.path(f), req.Clock.Field): // A clock is no identifier.
		case len(warnings) == maxDoubts:
			more++
		default:
			warnings = append(warnings, fault.New(fault.AssumedTypes, "%s", f.doubt).AtField(t.path(f)))
		}
	}
	if more > 0 {
		warnings[maxDoubts-1].Message += fmt.Sprintf(". The types of %d more columns are in doubt", more)
	}
	for _, warning := range warnings {
		if err := out.Warn(warning); err != nil {
			return err
		}
	}
	return nil
}
