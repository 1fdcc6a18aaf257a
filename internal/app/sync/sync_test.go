package sync

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/plugins/csv"
	"github.com/unspool/unspool/plugins/mcap"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

// A release is a decoder under another version.
type release struct {
	sdk.Decoder
	version string
}

func (r release) Descriptor() sdk.Descriptor {
	d := r.Decoder.Descriptor()
	d.Version = r.version
	return d
}

func newConfig(t *testing.T) Config {
	t.Helper()
	src := t.TempDir()
	for _, name := range []string{"drive.mcap", "imu.csv"} {
		must(os.WriteFile(filepath.Join(src, name), get(os.ReadFile("../../../examples/data/"+name)), 0o666))
	}
	ignore := func(*fault.Error) {}
	return Config{Sources: []string{src}, Dir: t.TempDir(), Catalog: catalog.Config{OnWarning: ignore}, OnFailure: ignore, OnProgress: func(int, int) {}}
}

func wantSummary(t *testing.T, config Config, want Summary, decoders ...sdk.Decoder) {
	t.Helper()
	r := get(registry.New(registry.Config{InProcess: decoders}))
	got, err := Sync(t.Context(), r, config)
	if must(r.Close()); got == nil || *got != want || (err != nil) != (want.Failed > 0) {
		t.Fatalf("got %+v and %v, want %+v", got, err, want)
	}
}

func TestDecodersDecideWhatIsConvertedAgain(t *testing.T) {
	config := newConfig(t)
	wantSummary(t, config, Summary{Converted: 1}, mcap.New())
	wantSummary(t, config, Summary{Converted: 1, Unchanged: 1}, mcap.New(), csv.New())
	wantSummary(t, config, Summary{Converted: 1, Unchanged: 1}, release{mcap.New(), "next"}, csv.New())
	wantSummary(t, config, Summary{Unchanged: 1, Failed: 1}, csv.New())
	wantSummary(t, config, Summary{Unchanged: 2}, release{mcap.New(), "next"}, csv.New())
}

// An unsure lister leaves out all files but the first, and cannot say whether they exist.
type unsure struct{ listing.Lister }

func (u unsure) List(ctx context.Context, prefix, token string) (listing.Page, error) {
	page, err := u.Lister.List(ctx, prefix, token)
	page.Leaves = page.Leaves[:1]
	return page, err
}

func (u unsure) Stat(ctx context.Context, name string) (listing.Leaf, error) {
	if filepath.Ext(name) == ".csv" {
		return listing.Leaf{}, errors.New("the store is down")
	}
	return u.Lister.Stat(ctx, name)
}

func TestOnlyWhatIsKnownToBeGoneIsPruned(t *testing.T) {
	config, r := newConfig(t), get(registry.New(registry.Config{}))
	defer func() { must(r.Close()) }()
	wantSummary(t, config, Summary{Converted: 2}, mcap.New(), csv.New())
	config.Prune, config.Catalog.Lister = true, unsure{r.Lister()}
	wantSummary(t, config, Summary{Unchanged: 1}, mcap.New(), csv.New())
}

func TestAnEmptyTextFileIsUnrelatedUntilItHasATable(t *testing.T) {
	config := newConfig(t)
	notes := filepath.Join(config.Sources[0], "notes.txt")
	must(os.WriteFile(notes, nil, 0o666))
	wantSummary(t, config, Summary{Converted: 2}, mcap.New(), csv.New())
	wantSummary(t, config, Summary{Unchanged: 2}, mcap.New(), csv.New())
	must(os.WriteFile(notes, []byte("It rained.\nWe stopped, and left.\n"), 0o666))
	wantSummary(t, config, Summary{Unchanged: 2}, mcap.New(), csv.New())
	must(os.WriteFile(notes, []byte("time_s,x\n1,2\n"), 0o666))
	wantSummary(t, config, Summary{Converted: 1, Unchanged: 2}, mcap.New(), csv.New())
	must(os.WriteFile(notes, nil, 0o666))
	wantSummary(t, config, Summary{Unchanged: 2, Failed: 1}, mcap.New(), csv.New())
}

func TestNothingIsPrunedBeneathALinkThatLeadsNowhere(t *testing.T) {
	config, disk := newConfig(t), newConfig(t).Sources[0]
	link := filepath.Join(config.Sources[0], "disk")
	if err := os.Symlink(disk, link); err != nil {
		t.Skip(err)
	}
	config.Prune = true
	wantSummary(t, config, Summary{Converted: 4}, mcap.New(), csv.New())
	must(os.Rename(disk, disk+"-unmounted"))
	var failure *fault.Error
	config.OnFailure = func(err *fault.Error) { failure = err }
	wantSummary(t, config, Summary{Unchanged: 2, Failed: 1}, mcap.New(), csv.New())
	if !strings.Contains(failure.Error(), "is a link to "+disk) {
		t.Errorf("got %v", failure)
	}
	must(os.Remove(link))
	wantSummary(t, config, Summary{Unchanged: 2, Removed: 2}, mcap.New(), csv.New())
}
