package dataflash

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// learnerOf returns what takes in the messages of a type that describes others, or nil.
func learnerOf(d definition, fields []field) func(*reader, []byte) {
	switch last := len(fields) - 1; {
	case d == fmtDefinition:
		return (*reader).define
	case d.Name == "FMTU" && strings.HasSuffix(d.Letters, "BNN"):
		return func(r *reader, body []byte) {
			if l := r.byType[body[fields[last-2].offset]]; l != nil {
				l.UnitIDs, l.MultiplierIDs = text(fields[last-1].in(body)), text(fields[last].in(body))
			}
		}
	case d.Name == "UNIT" && strings.HasSuffix(d.Letters, "bZ"):
		return func(r *reader, body []byte) { r.Units[body[fields[last-1].offset]] = text(fields[last].in(body)) }
	case d.Name == "MULT" && strings.HasSuffix(d.Letters, "bd"):
		return func(r *reader, body []byte) {
			// Some firmware stores a float32 here, so only seven digits count.
			stored := math.Float64frombits(binary.LittleEndian.Uint64(fields[last].in(body)))
			if m, err := strconv.ParseFloat(fmt.Sprintf("%.7g", stored), 64); err == nil && !math.IsNaN(m) && !math.IsInf(m, 0) {
				r.Multipliers[body[fields[last-1].offset]] = m
			}
		}
	}
	return nil
}

// unitOf returns the unit of a field's values as they are decoded. A multiplier is not
// applied to them, so it becomes part of the unit.
func (s *state) unitOf(l *layout, i int) string {
	if i >= len(l.UnitIDs) {
		return ""
	}
	unit := s.Units[l.UnitIDs[i]]
	if unit == "" || l.fields[i].divisor != 0 || i >= len(l.MultiplierIDs) {
		return unit
	}
	switch m := s.Multipliers[l.MultiplierIDs[i]]; m {
	case 0, 1:
		return unit
	case 1e-1:
		return "d" + unit
	case 1e-2:
		return "c" + unit
	case 1e-3:
		return "m" + unit
	case 1e-6:
		return "µ" + unit
	case 1e-9:
		return "n" + unit
	default:
		return fmt.Sprintf("%.4g %s", m, unit)
	}
}
