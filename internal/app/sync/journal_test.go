package sync

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/internal/lake"
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func get[T any](value T, err error) T {
	must(err)
	return value
}

func sample(source string) *lake.Entry {
	return &lake.Entry{
		Source: source, Place: "a\tb\n\r%09\xff", Format: "mcap", Opening: "o",
		Fingerprint: listing.Fingerprint{Size: 5, Modified: time.Unix(-3, 7), ETag: `"e"`},
		Outputs:     []lake.Output{{Recipe: "r", Content: lake.Content{Size: 9, Sum: 1<<32 - 1}}, {Topic: "/\t"}},
	}
}

func newFolder(t *testing.T) *folder {
	t.Helper()
	f := get(openFolder(t.TempDir()))
	t.Cleanup(f.close)
	return f
}

func TestAJournalCutAnywhereKeepsItsWholeLines(t *testing.T) {
	f, first := newFolder(t), append([]byte("unspool-sync 1\n"), sample("first").Line()...)
	last := sample("last").Line()
	for n := range len(last) + 1 {
		must(f.root.WriteFile(lake.JournalName, append(first, last[:n]...), 0o666))
		j := get(openJournal(f))
		must(j.record(sample("later")))
		j.close()
		want := map[string]*lake.Entry{"first": sample("first"), "later": sample("later")}
		if n >= len(last)-1 {
			want["last"] = sample("last")
		}
		j = get(openJournal(f))
		if j.close(); !reflect.DeepEqual(j.entries, want) {
			t.Fatalf("cut at %d: got %v", n, j.entries)
		}
	}
}

func TestADamagedJournalIsRefused(t *testing.T) {
	whole := append([]byte("unspool-sync 1\n"), bytes.Repeat(sample("a").Line(), 2)...)
	for i := range len(whole) - 1 {
		data := bytes.Clone(whole)
		data[i] ^= 0x40
		if err := (&journal{entries: map[string]*lake.Entry{}}).load(data); err == nil || !errors.Is(err, fault.OutputError) {
			t.Errorf("byte %d: got %v", i, err)
		}
	}
}

func TestAJournalStaysInProportion(t *testing.T) {
	f, sizes := newFolder(t), map[int64]bool{}
	for range 4 {
		j := get(openJournal(f))
		for i := range 10 {
			must(j.record(sample(strconv.Itoa(i)), sample("gone"), &lake.Entry{Source: "gone"}))
		}
		must(j.compact())
		j.close()
		sizes[get(os.Stat(f.pathOf(lake.JournalName))).Size()] = true
	}
	if len(sizes) != 1 {
		t.Errorf("the sizes are %v", sizes)
	}
}
