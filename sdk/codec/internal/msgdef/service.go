package msgdef

import (
	"strings"

	"github.com/unspool/unspool/sdk/codec/internal/rostype"
)

// actionParts are the endings of the types that the three parts of an action declare.
var actionParts = [...]string{"_Goal", "_Result", "_Feedback"}

// generated returns a type that ROS derives from a service or an action, of which
// the log stores only the parts.
func (r *resolver) generated(typeName string, texts []section) (*rostype.Type, error) {
	parts := make([]*rostype.Type, len(texts))
	for i, text := range texts {
		var err error
		if parts[i], err = r.message(text); err != nil {
			return nil, err
		}
	}
	t := derive(typeName, parts)
	if t == nil {
		return nil, texts[1].errorAt(-1, `"---" divides a service or an action, and the type's name is not that of one`)
	}
	return t, t.Check(typeName, r.limits)
}

// derive returns nil if the parts give no type of that name.
func derive(typeName string, parts []*rostype.Type) *rostype.Type {
	base := parseName(typeName).base
	switch isService := len(parts) == 2; {
	case isService && strings.HasSuffix(base, "_Event"):
		return rostype.ServiceEvent(typeName, parts[0], parts[1])
	case isService && strings.HasSuffix(base, "Request"):
		return parts[0]
	case isService && strings.HasSuffix(base, "Response"):
		return parts[1]
	case len(parts) != len(actionParts):
		return nil
	}
	for i, ending := range actionParts {
		if strings.HasSuffix(base, ending) {
			return parts[i]
		}
	}
	return rostype.ActionMessage(typeName, parts[0], parts[1], parts[2])
}
