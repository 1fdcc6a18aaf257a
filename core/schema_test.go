package core

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
)

func TestUnsignedMarkerStaysOutOfTheOutput(t *testing.T) {
	output := func(metadata arrow.Metadata) *arrow.Schema {
		stamp := arrow.StructOf(arrow.Field{Name: "sec", Type: arrow.PrimitiveTypes.Int32, Metadata: metadata})
		deep := arrow.MapOf(arrow.BinaryTypes.String, arrow.ListOf(arrow.FixedSizeListOf(2, stamp)))
		return outputSchema([]arrow.Field{{Name: "stamp", Type: stamp}, {Name: "deep", Type: deep}})
	}
	marked := output(arrow.NewMetadata([]string{column.UnsignedMarker}, []string{"true"}))
	if want := output(arrow.Metadata{}); !marked.Equal(want) {
		t.Errorf("got %s, want %s", marked, want)
	}
}
