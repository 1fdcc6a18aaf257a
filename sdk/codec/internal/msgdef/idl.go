package msgdef

import (
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk/codec/internal/idl"
	"github.com/unspool/unspool/sdk/codec/internal/rostype"
)

// idlFiles are the sections in IDL, which rosbag2 puts after the text of a service or an
// action for the types that have no .msg file.
type idlFiles struct {
	text   []byte
	names  map[name]bool
	parsed int
}

// The whole text is parsed for each type that is taken from it.
const maxIDLTypes = 100

func (f *idlFiles) add(s section) {
	if f.names == nil {
		f.names = map[name]bool{}
	}
	f.names[parseName(s.name)] = true
	f.text = append(f.text, s.text()+"\n"...)
}

func (r *resolver) fromIDL(typeName string) (*rostype.Type, error) {
	if r.idl.parsed++; r.idl.parsed > maxIDLTypes {
		return nil, fault.New(fault.UnsupportedEncoding, "the .msg text of %s uses more than %d types in IDL", r.root, maxIDLTypes)
	}
	return idl.Parse(typeName, r.idl.text, r.limits)
}

// rootFromIDL also gives the messages of an action, whose IDL file has only its parts.
func (r *resolver) rootFromIDL() (*rostype.Type, error) {
	t, rootErr := r.fromIDL(r.root)
	base := parseName(r.root).base
	action, _, isDerived := strings.Cut(base, "_")
	if rootErr == nil || !isDerived {
		return t, rootErr
	}
	var parts []*rostype.Type
	for _, ending := range actionParts {
		part, err := r.fromIDL(strings.TrimSuffix(r.root, base) + action + ending)
		if err != nil {
			return nil, rootErr
		}
		parts = append(parts, part)
	}
	if t = derive(r.root, parts); t == nil {
		return nil, rootErr
	}
	return t, t.Check(r.root, r.limits)
}
