package storage

import (
	"archive/zip"
	"bytes"
	"testing"

	"github.com/unspool/unspool/core/scan"
)

func TestANameThatWindowsWroteIsUTF8(t *testing.T) {
	var data bytes.Buffer
	z := zip.NewWriter(&data)
	get(get(z.CreateHeader(&zip.FileHeader{Name: "run\\Pr\x81fung.csv", NonUTF8: true})).Write([]byte("t\n1\n")))
	must(z.Close())
	f := newFixture(t, scan.Limits{})
	if leaf, err := f.Stat(t.Context(), f.write("a.zip", data.Bytes())+"/run/Prüfung.csv"); err != nil || leaf.Fingerprint.Size != 4 {
		t.Errorf("got %v and %v", leaf, err)
	}
}
