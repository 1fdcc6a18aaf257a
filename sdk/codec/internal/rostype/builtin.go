package rostype

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
)

// Time returns the struct of a ROS 2 time, or of a duration in ROS 1 or ROS 2.
func Time() *Type {
	return builtin("builtin_interfaces/Time", Field{"sec", Primitive("int32")}, Field{"nanosec", Primitive("uint32")})
}

// UnsignedTime returns the struct of a ROS 1 time, whose seconds go on past 2038. It
// has the Arrow type of [Time], so that logs of both versions append, and a marker.
func UnsignedTime() *Type {
	t := Time()
	columns := t.Arrow.(*arrow.StructType).Fields()
	columns[0].Metadata = arrow.NewMetadata([]string{column.UnsignedMarker}, []string{"true"})
	t.Arrow = arrow.StructOf(columns...)
	return t
}

// ServiceEvent returns the message that ROS 2 publishes about a call of a service.
func ServiceEvent(name string, request, response *Type) *Type {
	info := builtin("service_msgs/ServiceEventInfo",
		Field{"event_type", Primitive("uint8")},
		Field{"stamp", Time()},
		Field{"client_gid", ArrayOf(Primitive("char"), 16)},
		Field{"sequence_number", Primitive("int64")},
	)
	return builtin(name, Field{"info", info}, Field{"request", SequenceOf(request)}, Field{"response", SequenceOf(response)})
}

// ActionMessage returns the message of an action's hidden topic that typeName, by
// its ending, names. For any other name it returns nil.
func ActionMessage(typeName string, goal, result, feedback *Type) *Type {
	id := Field{"goal_id", builtin("unique_identifier_msgs/UUID", Field{"uuid", ArrayOf(Primitive("uint8"), 16)})}
	switch {
	case strings.HasSuffix(typeName, "_FeedbackMessage"):
		return builtin(typeName, id, Field{"feedback", feedback})
	case strings.HasSuffix(typeName, "_SendGoal_Event"):
		return ServiceEvent(typeName,
			builtin(typeName, id, Field{"goal", goal}),
			builtin(typeName, Field{"accepted", Primitive("bool")}, Field{"stamp", Time()}))
	case strings.HasSuffix(typeName, "_GetResult_Event"):
		return ServiceEvent(typeName,
			builtin(typeName, id),
			builtin(typeName, Field{"status", Primitive("int8")}, Field{"result", result}))
	}
	return nil
}

func builtin(name string, fields ...Field) *Type {
	t, _ := StructOf(name, fields) // It fails only if a name repeats.
	return t
}
