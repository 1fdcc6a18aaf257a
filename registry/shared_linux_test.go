package registry_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/arena"
	"github.com/unspool/unspool/registry"
)

// A keeper is a sink that releases no batch until the test ends.
type keeper struct {
	collector
	batches []scan.Batch
	// afterBatch may be nil.
	afterBatch func()
}

func (k *keeper) Write(b scan.Batch) error {
	if k.batches = append(k.batches, b); k.afterBatch != nil {
		k.afterBatch()
	}
	return nil
}

// read closes the registry, which the batches must outlive.
func (k *keeper) read(t *testing.T, s spec) error {
	t.Helper()
	t.Cleanup(func() {
		for _, b := range k.batches {
			b.Release()
		}
	})
	r := newRegistry(t, registry.Config{})
	d := get(r.Open(t.Context(), core.OpenRequest{URI: s.file(t), Format: "toy", Topic: "a"}))
	err := d.Read(t.Context(), core.ReadRequest{}, k)
	must(d.Close())
	must(r.Close())
	return err
}

func arenaOf(b scan.Batch) *arena.Arena {
	a, _ := arena.Locate(b.Values.Column(0).Data().Buffers()[1].Bytes())
	return a
}

func TestLargeBatchesComeInSharedMemoryUnlessThatIsOff(t *testing.T) {
	const batches, batchRows = 6, 5000
	for _, setting := range []string{"", "off"} {
		t.Setenv("UNSPOOL_SHARED_MEMORY", setting)
		var k keeper
		must(k.read(t, spec{Rows: batches * batchRows, BatchRows: batchRows}))
		if len(k.batches) != batches {
			t.Fatalf("got %d batches, want %d", len(k.batches), batches)
		}
		for i, b := range k.batches {
			want := toyBatch(uint64(i)*batchRows, batchRows)
			if isShared := arenaOf(b) != nil; isShared != (setting == "") || !array.Equal(b.Values.Column(0), want.Values.Column(0)) {
				t.Errorf("with the setting %q, batch %d has other values, or sharing is %v", setting, i, isShared)
			}
		}
	}
}

// The test writes to the arena in the plugin's place: its table of loans, the batches that the
// host holds, and those that are on offer. Then the plugin dies.
func TestASpoiledArenaGivesAnErrorOrValues(t *testing.T) {
	const rows, spoiledBytes = 200_000, 4 << 20
	for seed, from := range []int64{0, 64 << 10} {
		var k keeper
		k.afterBatch = func() {
			if len(k.batches) != 2 {
				return
			}
			pid, file := int(k.batches[0].Values.Column(1).(*array.Int64).Value(0)), arenaOf(k.batches[0]).File()
			if file.Truncate(0) == nil {
				t.Error("the arena has shrunk")
			}
			noise := make([]byte, spoiledBytes)
			get(rand.NewChaCha8([32]byte{byte(seed)}).Read(noise))
			must(syscall.Kill(pid, syscall.SIGSTOP))
			eventually(t, "the plugin has stopped", func() bool {
				return bytes.Contains(get(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))), []byte(") T "))
			})
			get(file.WriteAt(noise, from))
			must(syscall.Kill(pid, syscall.SIGKILL))
		}
		if err := k.read(t, spec{Rows: rows, BatchRows: 5000}); err == nil {
			t.Errorf("spoiled from byte %d: the read succeeded", from)
		}
		var numbers []uint64
		for _, b := range k.batches {
			numbers = append(numbers, b.RowNumbers.Uint64Values()...)
		}
		if !slices.IsSorted(numbers) || numbers[len(numbers)-1] != uint64(len(numbers)-1) {
			t.Errorf("spoiled from byte %d: the row numbers have changed", from)
		}
		if array.Equal(k.batches[0].Values.Column(0), toyBatch(0, 5000).Values.Column(0)) {
			t.Errorf("spoiled from byte %d: the values are not in the arena", from)
		}
	}
}
