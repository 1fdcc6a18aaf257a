//go:build unix

package registry_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/registry"
)

// describeFields returns NAME=VALUE for each field of a struct, sorted.
func describeFields(request any) []string {
	var fields []string
	for field, value := range reflect.ValueOf(request).Fields() {
		fields = append(fields, fmt.Sprintf("%s=%+v", field.Name, value))
	}
	slices.Sort(fields)
	return fields
}

// A request is converted for the SDK, and again for the wire. A field that is added to the
// executor's type or the SDK's fails this test until it arrives in a plugin's process.
func TestEveryFieldOfARequestReachesThePlugin(t *testing.T) {
	t.Parallel()
	sent := core.ReadRequest{
		Fields: fieldpath.Select(fieldpath.Path{"n"}), Rows: scan.MaskOf(scan.Range{Start: 1, End: 4}),
		Clock: scan.Clock{Kind: scan.FieldTime, Field: []string{"n"}, Unit: "ms"}, Window: &scan.Window{Start: -5, End: 6},
		LogTime: true, PublishTime: true, Filter: "n > 1", BatchBytes: 77, Workers: 3,
	}
	for field, value := range reflect.ValueOf(sent).Fields() {
		if value.IsZero() {
			t.Fatalf("give %s a value in this test", field.Name)
		}
	}
	d := get(newRegistry(t, registry.Config{}).Open(t.Context(), core.OpenRequest{URI: spec{Do: "echo"}.file(t), Format: "toy", Topic: "a"}))
	defer func() { must(d.Close()) }()
	var c collector
	must(d.Read(t.Context(), sent, &c))
	want := append(describeFields(sent), "Topic=a", "Payloads=false") // The executor never asks for payloads.
	if slices.Sort(want); !slices.Equal(c.warnings, []string{fmt.Sprint(want)}) {
		t.Errorf("the plugin got\n%s\nnot\n%s", c.warnings, want)
	}
}
