package column_test

import (
	"runtime"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/internal/util/arena"
)

func TestAnAbandonedBuilderGivesBackItsPartOfTheArena(t *testing.T) {
	a, err := arena.New()
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	heap, err := arena.Open(int(a.File().Fd()))
	if err != nil {
		t.Fatal(err)
	}
	arena.Columns.Store(heap)
	defer arena.Columns.Store(nil)

	// Only two of these fit. Their pages are never touched.
	const size = arena.Size * 2 / 5
	list := column.NewBuilder(arrow.ListOf(arrow.PrimitiveTypes.Uint8))
	list.Child(0).Extend(size)
	if heap.Alloc(size) == nil || heap.Alloc(size) != nil {
		t.Fatal("the builder's values are not in the arena")
	}
	runtime.KeepAlive(list)
	for collections := 0; heap.Alloc(size) == nil; collections++ {
		if runtime.GC(); collections == 1000 {
			t.Fatal("the builder's values were never freed")
		}
	}
}
