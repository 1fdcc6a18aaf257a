package rostype

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
)

// Time returns the struct of a ROS 2 time, or of a duration in ROS 1 or ROS 2.
func Time() *Type {
	return builtin("builtin_interfaces/Time", Field{Name: "sec", Type: Primitive("int32")}, Field{Name: "nanosec", Type: Primitive("uint32")})
}

// UnsignedTime returns the struct of a ROS 1 time, whose seconds go on past 2038. It
// has the Arrow type of [Time], so that logs of both versions append, and a marker.
func UnsignedTime() *Type {
	t := Time()
	t.Fields[0].Type.HoldsUnsigned = true
	columns := t.Arrow.(*arrow.StructType).Fields()
	columns[0].Metadata = arrow.NewMetadata([]string{column.UnsignedMarker}, []string{"true"})
	t.Arrow = arrow.StructOf(columns...)
	return t
}

// ServiceEvent returns the message that ROS 2 publishes about a call of a service.
func ServiceEvent(name string, request, response *Type) *Type {
	info := builtin("service_msgs/ServiceEventInfo",
		Field{Name: "event_type", Type: Primitive("uint8")},
		Field{Name: "stamp", Type: Time()},
		Field{Name: "client_gid", Type: ArrayOf(Primitive("char"), 16)},
		Field{Name: "sequence_number", Type: Primitive("int64")},
	)
	return builtin(name, Field{Name: "info", Type: info}, Field{Name: "request", Type: SequenceOf(request)}, Field{Name: "response", Type: SequenceOf(response)})
}

// ActionMessage returns the message of an action's hidden topic that typeName, by
// its ending, names. For any other name it returns nil.
func ActionMessage(typeName string, goal, result, feedback *Type) *Type {
	id := Field{Name: "goal_id", Type: builtin("unique_identifier_msgs/UUID", Field{Name: "uuid", Type: ArrayOf(Primitive("uint8"), 16)})}
	switch {
	case strings.HasSuffix(typeName, "_FeedbackMessage"):
		return builtin(typeName, id, Field{Name: "feedback", Type: feedback})
	case strings.HasSuffix(typeName, "_SendGoal_Event"):
		return ServiceEvent(typeName,
			builtin(typeName, id, Field{Name: "goal", Type: goal}),
			builtin(typeName, Field{Name: "accepted", Type: Primitive("bool")}, Field{Name: "stamp", Type: Time()}))
	case strings.HasSuffix(typeName, "_GetResult_Event"):
		return ServiceEvent(typeName,
			builtin(typeName, id),
			builtin(typeName, Field{Name: "status", Type: Primitive("int8")}, Field{Name: "result", Type: result}))
	}
	return nil
}

func builtin(name string, fields ...Field) *Type {
	t, _ := StructOf(name, fields) // It fails only if a name repeats.
	return t
}
