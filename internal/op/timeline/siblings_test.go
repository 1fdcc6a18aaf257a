package timeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fieldpath"
)

func TestSiblings(t *testing.T) {
	floats := func(names string) (fields []arrow.Field) {
		for name := range strings.FieldsSeq(names) {
			fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Float64})
		}
		return fields
	}
	pose := arrow.StructOf(
		arrow.Field{Name: "position", Type: arrow.StructOf(floats("x y z")...)},
		arrow.Field{Name: "orientation", Type: arrow.StructOf(floats("x y z w")...)})
	stored := append(floats("qx qy qz qw ax ay az aw q1 q2 q3 q4 q5"),
		arrow.Field{Name: "poses", Type: arrow.ListOf(pose)},
		arrow.Field{Name: "box", Type: arrow.StructOf(floats("x y z w h")...)},
		arrow.Field{Name: "name", Type: arrow.ListOf(arrow.BinaryTypes.String)},
		arrow.Field{Name: "ids", Type: arrow.ListOf(arrow.PrimitiveTypes.Int32)},
		arrow.Field{Name: "effort", Type: arrow.ListOf(arrow.PrimitiveTypes.Float32)})
	for selected, want := range map[string]string{
		"qz":                      "[qx qy qw]",
		"az ids":                  "[]",
		"q1 q2 q3 q4":             "[q5]",
		"box.x box.y box.z box.w": "[box.h]",
		"effort":                  "[name]",
		"name poses.position.x":   "[]",
		"name poses.orientation":  "[]",
		"poses.orientation.z":     "[poses.orientation.x poses.orientation.y poses.orientation.w name]",
	} {
		var paths []fieldpath.Path
		for dotted := range strings.FieldsSeq(selected) {
			paths = append(paths, strings.Split(dotted, "."))
		}
		if got := fmt.Sprint(Siblings(stored, fieldpath.Select(paths...))); got != want {
			t.Errorf("%s needs %s, want %s", selected, got, want)
		}
	}
}
