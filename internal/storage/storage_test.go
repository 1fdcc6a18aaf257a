package storage

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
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

// pack compresses each part as a block of its own.
func pack(wrapper string, parts ...[]byte) []byte {
	var b bytes.Buffer
	var w interface {
		io.WriteCloser
		Flush() error
	} = gzip.NewWriter(&b)
	if wrapper == "zst" {
		w = get(zstd.NewWriter(&b, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<17)))
	}
	for _, part := range parts {
		get(w.Write(part))
		must(w.Flush())
	}
	must(w.Close())
	return b.Bytes()
}

func lines(seed uint64) (text []byte) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range 12 {
		text = fmt.Appendln(text, "reading", random.IntN(1e6))
	}
	return text
}

// A fixture is a store whose copies go to a folder of its own.
type fixture struct {
	*Store
	files, temp string
}

func newFixture(t *testing.T, limits scan.Limits) fixture {
	t.Helper()
	f := fixture{New(limits), t.TempDir(), t.TempDir()}
	t.Setenv("TMPDIR", f.temp)
	t.Setenv("TMP", f.temp)
	t.Cleanup(func() {
		must(f.Close())
		if left := get(os.ReadDir(f.temp)); len(left) > 0 {
			t.Errorf("closing left %v", left)
		}
	})
	return f
}

func (f fixture) write(name string, data []byte) string {
	path := filepath.Join(f.files, name)
	must(os.WriteFile(path, data, 0o600))
	return path
}

func (f fixture) copies() []string { return get(filepath.Glob(filepath.Join(f.temp, "*", "*"))) }

// read returns a closed object and its content.
func (f fixture) read(ctx context.Context, path string) (*Object, []byte, error) {
	o, err := f.Open(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	data, err := io.ReadAll(io.NewSectionReader(o, 0, o.Size()))
	return o, data, errors.Join(err, o.Close())
}

func TestAWrappedFileReadsLikeTheFileInside(t *testing.T) {
	f, a, b := newFixture(t, scan.Limits{}), lines(1), lines(2)
	both, skippable := slices.Concat(a, b), []byte("\x50\x2a\x4d\x18\x02\x00\x00\x00ab")
	for _, c := range []struct {
		name, inner  string
		stored, want []byte
	}{
		{"plain.csv", "plain.csv", a, a},
		{"not-packed.gz", "not-packed.gz", a, a},
		{"a.csv.gz", "a.csv", pack("gz", a, b), both},
		{"a.csv.ZSTD", "a.csv", pack("zst", a, b), both},
		{"misnamed.csv", "misnamed.csv", pack("zst", a), a},
		{"members.gz", "members", slices.Concat(pack("gz", a), pack("gz", b)), both},
		{"frames.zst", "frames", slices.Concat(skippable, pack("zst", a), skippable, pack("zst", b)), both},
		{"empty.gz", "empty", pack("gz"), nil},
	} {
		o, got, err := f.read(t.Context(), f.write(c.name, c.stored))
		if err != nil {
			t.Fatal(c.name, err)
		}
		if !bytes.Equal(got, c.want) || o.Name() != c.inner || o.Damage != nil || !bytes.Equal(o.Head, c.want[:min(len(c.want), HeadBytes)]) {
			t.Errorf("%s: got %s with %q and %v", c.name, o.Name(), got, o.Damage)
		}
	}
}

func TestACutWrapperGivesAPrefixWithAWarning(t *testing.T) {
	f, parts := newFixture(t, scan.Limits{}), [][]byte{lines(1), lines(2), lines(3)}
	for _, wrapper := range []string{"gz", "zst"} {
		packed, longest := pack(wrapper, parts...), 0
		for size := 4; size < len(packed); size++ {
			o, got, err := f.read(t.Context(), f.write(fmt.Sprint(size, wrapper), packed[:size]))
			switch {
			case errors.Is(err, fault.CorruptFile) && longest == 0:
			case err != nil || o.Damage == nil || o.Damage.Kind != fault.TruncatedFile || *o.Damage.Offset != int64(size):
				t.Fatalf("%s cut at %d: got %v and %+v", wrapper, size, err, o)
			case !bytes.HasPrefix(slices.Concat(parts...), got) || len(got) < longest:
				t.Fatalf("%s cut at %d: got %q", wrapper, size, got)
			}
			longest = len(got)
		}
		if longest < len(parts[0])+len(parts[1]) {
			t.Errorf("%s without its last byte gives only %d bytes", wrapper, longest)
		}
	}
}

func TestADamagedWrapperIsNeverSilentlyWrong(t *testing.T) {
	f, want := newFixture(t, scan.Limits{}), slices.Concat(lines(1), lines(2))
	for _, wrapper := range []string{"gz", "zst"} {
		packed, reported := pack(wrapper, lines(1), lines(2)), 0
		for at := 4; at < len(packed); at++ {
			damaged := slices.Clone(packed)
			damaged[at] ^= 0x10
			o, got, err := f.read(t.Context(), f.write(fmt.Sprint(at, wrapper), damaged))
			switch {
			case errors.Is(err, fault.CorruptFile) || err == nil && o.Damage != nil:
				reported++
			case err != nil || !bytes.Equal(got, want):
				t.Fatalf("%s damaged at %d: got %q and %v", wrapper, at, got, err)
			}
		}
		if reported < len(packed)*3/4 {
			t.Errorf("%s: %d faults were reported in %d bytes", wrapper, reported, len(packed))
		}
	}
}

func TestWrappersObserveTheLimits(t *testing.T) {
	f := newFixture(t, scan.Limits{Expansion: 10, ChunkBytes: 1 << 20})
	for flag, files := range map[string][][]byte{
		"--max-expansion": {bytes.Repeat(pack("gz", make([]byte, 1<<20)), 65), bytes.Repeat(pack("zst", make([]byte, 1<<20)), 65)},
		// A frame header that asks for a window of 1 GiB, and one raw block.
		"--max-chunk-size": {[]byte("\x28\xb5\x2f\xfd\x00\xa0\x09\x00\x00x")},
	} {
		for i, data := range files {
			_, err := f.Open(t.Context(), f.write(fmt.Sprint(flag, i), data))
			if !errors.Is(err, fault.LimitExceeded) || !strings.Contains(err.Error(), flag) || len(f.copies()) > 0 {
				t.Errorf("%s, file %d: got %v and the copies %v", flag, i, err, f.copies())
			}
		}
	}
}

func TestOneCopyServesEveryUseUntilTheFileChanges(t *testing.T) {
	f := newFixture(t, scan.Limits{})
	for i, want := range [][]byte{lines(1), slices.Concat(lines(2), lines(3))} {
		path := f.write("a.gz", pack("gz", want))
		var readers sync.WaitGroup
		for range 8 {
			readers.Go(func() {
				if _, got, err := f.read(t.Context(), path); !bytes.Equal(got, want) {
					t.Errorf("got %q and %v", got, err)
				}
			})
		}
		if readers.Wait(); len(f.copies()) != i+1 {
			t.Errorf("the copies are %v", f.copies())
		}
	}
}

func TestIdleCopiesAreBounded(t *testing.T) {
	f := newFixture(t, scan.Limits{})
	var objects []*Object
	for i := range 4 {
		objects = append(objects, get(f.Open(t.Context(), f.write(fmt.Sprint(i), pack("gz", lines(1))))))
	}
	for _, c := range f.staging.copies {
		c.size = maxIdleBytes
	}
	for _, o := range objects[1:] {
		must(o.Close())
	}
	for i, o := range objects {
		if _, path, _ := o.OnDisk(); slices.Contains(f.copies(), path) != (i != 1) {
			t.Errorf("only the oldest idle copy should be gone, and copy %d is not as it should be", i)
		}
	}
	must(objects[0].Close())
}

func TestUnpackingThatCannotGoOn(t *testing.T) {
	f := newFixture(t, scan.Limits{})
	path := f.write("a.gz", pack("gz", lines(1)))
	t.Run("no folder", func(t *testing.T) {
		t.Setenv("TMPDIR", path)
		t.Setenv("TMP", path)
		if _, err := f.Open(t.Context(), path); !errors.Is(err, fault.StorageError) || !strings.Contains(err.Error(), "TMPDIR") {
			t.Errorf("got %v", err)
		}
	})
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errors.New("a cause of the caller's own"))
	if _, err := f.Open(ctx, path); !errors.Is(err, fault.Canceled) || len(f.copies()) > 0 {
		t.Errorf("when canceled: got %v and the copies %v", err, f.copies())
	}
	must(f.Close())
	if _, err := f.Open(t.Context(), path); !errors.Is(err, fault.Canceled) {
		t.Errorf("when closed: got %v", err)
	}
}

func TestAddresses(t *testing.T) {
	for uri, want := range map[string]string{
		"a b.mcap": "a b.mcap", "./odd://name": "./odd://name", "file:///logs/a%20b": "/logs/a b", "file://localhost/a": "/a",
	} {
		if got, err := LocalPath(uri); got != want {
			t.Errorf("%s: got %q and %v, want %q", uri, got, err, want)
		}
	}
	f := newFixture(t, scan.Limits{})
	for uri, kind := range map[string]fault.Kind{
		filepath.Join(f.files, "absent"): fault.SourceNotFound, f.files: fault.InvalidRequest, "made-up://a/b": fault.StorageError,
	} {
		if _, err := f.Open(t.Context(), uri); !errors.Is(err, kind) {
			t.Errorf("%s: got %v, want %s", uri, err, kind)
		}
	}
}
