package storage

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"

	"github.com/unspool/unspool/core/scan"
)

func TestWrapperCutAtAnyByteIsWholeOrSaysSo(t *testing.T) {
	const text = "t,x\n1,2\n"
	var asXZ, asLZ4 bytes.Buffer
	x, _ := xz.WriterConfig{DictCap: 4096}.NewWriter(&asXZ)
	l := lz4.NewWriter(&asLZ4)
	_ = l.Apply(lz4.BlockSizeOption(lz4.Block64Kb))
	for _, w := range []io.WriteCloser{x, l} {
		_, _ = io.WriteString(w, text)
		_ = w.Close()
	}
	s := New(scan.Limits{})
	defer s.Close() //nolint:errcheck // It holds only copies.
	for ending, one := range map[string]string{".xz": asXZ.String(), ".lz4": asLZ4.String(), ".bz2": "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x7a\xe9\xee\xe6\x00\x00\x03\x58\x80\x00\x10\x00\x04\x30\x00\x04\x40\x20\x00\x30\xc0\x08\x69\xb2\x88\x23\x27\x8b\xb9\x22\x9c\x28\x48\x3d\x74\xf7\x73\x00"} {
		for size := 10; size <= 2*len(one); size++ {
			name := filepath.Join(t.TempDir(), "a.csv"+ending)
			if err := os.WriteFile(name, []byte((one + one)[:size]), 0o600); err != nil {
				t.Fatal(err)
			}
			o, err := s.Open(t.Context(), name)
			whole := size%len(one) == 0
			if err != nil {
				if size >= len(one) {
					t.Errorf("%s of %d bytes: %v", ending, size, err)
				}
				continue
			}
			got, _ := io.ReadAll(io.NewSectionReader(o, 0, o.Size()))
			both := text + text
			complete := string(got) == strings.Repeat(text, (size+len(one)-1)/len(one))
			if o.Name() != "a.csv" || !strings.HasPrefix(both, string(got)) || whole && o.Damage != nil || !complete && o.Damage == nil {
				t.Errorf("%s of %d bytes in %d: %q, %v", ending, size, len(one), got, o.Damage)
			}
			_ = o.Close()
		}
	}
}
