package idl

import (
	"crypto/md5" //nolint:gosec // DDS-XTypes derives member ids from it.
	"encoding/binary"
	"strings"

	"github.com/unspool/unspool/sdk/codec/internal/rostype"
)

const maxMemberID = 1<<28 - 1

// unknownID stands for an id that cannot be evaluated, and for those that count on from it.
// It is a fault only where a payload names members by their ids.
const unknownID = maxMemberID + 1<<30

// field resolves a member of d. Its id follows that of the last field before it,
// unless an annotation says otherwise.
func (r *resolver) field(d *declaration, m member, before []rostype.Field) (rostype.Field, error) {
	t, err := r.resolve(&m.spec, d.in)
	f := rostype.Field{Name: m.name, Type: t, Optional: m.annotations.isSet("optional")}
	if err != nil {
		return f, err
	}
	_, isHashed := m.annotations["hashid"]
	switch stated := m.annotations.value("id"); {
	case len(stated) > 0:
		f.ID = unknownID
		if id, err := r.tryEvaluate(stated, d.in, m.spec.line); err == nil && id.IsUint64() && id.Uint64() <= maxMemberID {
			f.ID = uint32(id.Uint64())
		}
	case isHashed || d.hashesIDs:
		name := m.name
		if text := m.annotations.value("hashid"); len(text) > 0 && text[0].text != `""` {
			name = strings.Trim(text[0].text, `"`)
		}
		sum := md5.Sum([]byte(name)) //nolint:gosec // See the import.
		f.ID = binary.LittleEndian.Uint32(sum[:]) & maxMemberID
	case len(before) > 0:
		f.ID = before[len(before)-1].ID + 1
	}
	return f, nil
}

// checkIDs checks the ids that payloads hold: all of a mutable type, and those of optional members.
func (r *resolver) checkIDs(d *declaration, fields []rostype.Field, extensibility rostype.Extensibility) error {
	names, mutable := map[uint32]string{}, extensibility == rostype.Mutable
	for _, f := range fields {
		if f.ID > maxMemberID && (mutable || f.Optional) {
			return r.errorAt(d.line, "%s has no valid id; an @id is an integer constant from 0 to %d", f.Name, maxMemberID)
		}
		if other, taken := names[f.ID]; taken && mutable {
			return r.errorAt(d.line, "%s and %s have the same id, %d", other, f.Name, f.ID)
		}
		names[f.ID] = f.Name
	}
	return nil
}

// hashesIDs reports whether the nearest @autoid asks for hashes, as a bare one does.
func hashesIDs(notes annotations, in *scope) bool {
	for {
		if _, ok := notes["autoid"]; ok {
			return !strings.HasPrefix(notes.argument("autoid"), "sequential")
		}
		if in == nil {
			return false
		}
		notes, in = in.annotations, in.parent
	}
}

// extensibility returns the one that a type is marked with, or else the inherited one.
func (a annotations) extensibility(inherited rostype.Extensibility) rostype.Extensibility {
	switch {
	case a.isMarked("mutable"):
		return rostype.Mutable
	case a.isMarked("final"):
		return rostype.Final
	case a.isMarked("appendable"), a.isMarked("extensible"):
		return rostype.Appendable
	}
	return inherited
}
