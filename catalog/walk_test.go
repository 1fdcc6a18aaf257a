package catalog_test

import (
	"context"
	"io/fs"
	"strings"
	"testing"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
)

// A lockedLister may not list one folder. Permissions on disk would not stop root.
type lockedLister struct {
	fakeLister
	locked string
}

func (l lockedLister) List(ctx context.Context, prefix, token string) (listing.Page, error) {
	if strings.HasSuffix(prefix, l.locked) {
		return listing.Page{}, fault.New(fault.StorageError, "%w", fs.ErrPermission)
	}
	return l.fakeLister.List(ctx, prefix, token)
}

func TestOnlyTheSystemsOwnFoldersMayBeUnreadable(t *testing.T) {
	for _, c := range []struct{ source, locked, want string }{
		{"s3://b/", "lost+found/", "skipped-files a.mcap z/b.mcap"},
		{"s3://b/*/*.mcap", "lost+found/", "skipped-files z/b.mcap"},
		{"s3://b/lost+found/", "lost+found/", "storage-error"},
		{"s3://b/", "z/", "a.mcap lost+found/c.mcap storage-error"},
	} {
		var got []string
		var warnings string
		config := catalog.Config{
			Lister:    lockedLister{bucket("a.mcap", "lost+found/c.mcap", "z/b.mcap"), c.locked},
			OnWarning: func(w *fault.Error) { warnings += string(w.Kind) + " " },
		}
		for f, err := range catalog.List(t.Context(), nil, []string{c.source}, config) {
			if err != nil {
				f.Relative = string(fault.From(err, "").Kind)
			}
			got = append(got, f.Relative)
		}
		if text := warnings + strings.Join(got, " "); text != c.want {
			t.Errorf("%s without %s: got %s, want %s", c.source, c.locked, text, c.want)
		}
	}
}
