package storage

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/internal/storage/s3test"
)

func (f fixture) walk(t *testing.T, prefix string) (leaves []listing.Leaf) {
	t.Helper()
	for token := ""; ; {
		page := get(f.List(t.Context(), prefix, token))
		leaves = append(leaves, page.Leaves...)
		for _, child := range page.Prefixes {
			leaves = append(leaves, f.walk(t, child)...)
		}
		if token = page.Next; token == "" {
			return leaves
		}
	}
}

func TestS3ListsAndOpensEveryKey(t *testing.T) {
	f, bucket, want := newRemoteFixture(t), s3test.Start(t), map[string]string{}
	bucket.Setenv()
	keys := []string{"a b", "a+b", "a%20b", "é/日本 語", "robot=1/q?x#y&z", "star*[1]", "<'quoted'>", "many/0999/a", "many/0999/b"}
	for i := range 1010 {
		keys = append(keys, fmt.Sprintf("many/%04d.log", i))
	}
	for _, key := range keys {
		bucket.Put("logs/"+key, []byte(key))
		want[bucket.URI("logs/"+key)] = key
	}
	bucket.Put("logs-beside", nil)
	bucket.SetFaults(s3test.Faults{Unavailable: 0.3, Dropped: 0.3})
	var names []string
	for _, leaf := range f.walk(t, bucket.URI("logs/")) {
		if names = append(names, leaf.Name); strings.HasSuffix(leaf.Name, ".log") {
			continue
		}
		if _, got, err := f.read(t.Context(), leaf.Name); string(got) != want[leaf.Name] {
			t.Errorf("%s: got %q and %v", leaf.Name, got, err)
		}
		if found := get(f.Stat(t.Context(), leaf.Name)); !found.Fingerprint.Equal(leaf.Fingerprint) || leaf.Fingerprint.ETag == "" {
			t.Errorf("listed %+v, found %+v", leaf, found)
		}
	}
	if slices.Sort(names); !slices.Equal(names, slices.Sorted(maps.Keys(want))) {
		t.Errorf("got %d names, want %d", len(names), len(want))
	}
	for _, name := range []string{bucket.URI("logs"), bucket.URI("logs/"), bucket.URI("absent"), "s3://" + bucket.Bucket, "s3://no-such-bucket/a"} {
		if leaf, err := f.Stat(t.Context(), name); !errors.Is(err, fault.SourceNotFound) {
			t.Errorf("%s: got %+v and %v", name, leaf, err)
		}
	}
}

func TestS3GivesTheSameBytesDespiteFaults(t *testing.T) {
	f, bucket := newRemoteFixture(t), s3test.Start(t)
	bucket.Setenv()
	bucket.SetFaults(s3test.Faults{Unavailable: 0.2, Dropped: 0.3})
	for _, size := range sizes {
		bucket.Put("a", noise(size))
		readAtRandom(t, f, bucket.URI("a"), noise(size))
		readAtRandom(t, f, bucket.SignedURL("a"), noise(size))
	}
}

func TestS3NoticesAReplacedObject(t *testing.T) {
	f, bucket, data := newRemoteFixture(t), s3test.Start(t), noise(2<<20)
	bucket.Setenv()
	bucket.Put("a", data[1:])
	o := get(f.Open(t.Context(), bucket.URI("a")))
	bucket.Put("a", data[:len(data)-1])
	if _, err := o.ReadAt(make([]byte, 8), 1<<20); !errors.Is(err, fault.StorageError) || !strings.Contains(err.Error(), "changed") {
		t.Errorf("got %v", err)
	}
	must(o.Close())
}

func TestS3Answers(t *testing.T) {
	const list = `<ListBucketResult><EncodingType>url</EncodingType><Contents><Key>x/</Key></Contents><Contents><Key>x/a+b%2B</Key></Contents></ListBucketResult>`
	server := s3test.NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		signature := r.Header.Get("Authorization")
		switch {
		case strings.HasPrefix(r.URL.Path, "/denied") || strings.HasPrefix(r.URL.Path, "/public") && signature != "":
			http.Error(w, "<Error><Code>SignatureDoesNotMatch</Code><Message>"+signature+"</Message></Error>", http.StatusForbidden)
		case strings.HasPrefix(r.URL.Path, "/far") && !strings.Contains(signature, "/eu-west-2/"):
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-2")
			http.Error(w, "<Error><Code>PermanentRedirect</Code></Error>", http.StatusMovedPermanently)
		case r.URL.Query().Has("list-type"):
			_, _ = w.Write([]byte(list))
		default:
			ranged(lines(1))(w, r)
		}
	}))
	s3test.Setenv(t, server.URL)
	f := newRemoteFixture(t)
	if leaves := f.walk(t, "s3://far/x/"); len(leaves) != 1 || leaves[0].Name != "s3://far/x/a b+" {
		t.Errorf("got %+v", leaves)
	}
	if _, got, err := f.read(t.Context(), "s3://far/a"); !bytes.Equal(got, lines(1)) || server.TakeCounts().Requests != 3 {
		t.Errorf("the region should be learnt once: got %q and %v", got, err)
	}
	if _, err := f.Open(t.Context(), "s3://denied/a"); !errors.Is(err, fault.StorageError) ||
		!strings.Contains(err.Error(), "s3:GetObject") || strings.Contains(err.Error(), s3test.AccessKey) {
		t.Errorf("got %v", err)
	}
	t.Setenv("AWS_NO_SIGN_REQUEST", "YES")
	if _, _, err := newRemoteFixture(t).read(t.Context(), "s3://public/a"); err != nil {
		t.Error(err)
	}
}

func TestS3RequesterPays(t *testing.T) {
	s3test.Setenv(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("X-Amz-Request-Payer") != "requester":
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		case r.URL.Query().Has("list-type"):
			_, _ = w.Write([]byte("<ListBucketResult><Contents><Key>a</Key></Contents></ListBucketResult>"))
		default:
			ranged(lines(1))(w, r)
		}
	}))
	if _, err := newRemoteFixture(t).Open(t.Context(), "s3://paid/a"); !errors.Is(err, fault.StorageError) || !strings.Contains(err.Error(), "AWS_REQUEST_PAYER") {
		t.Errorf("without consent: got %v", err)
	}
	t.Setenv("AWS_REQUEST_PAYER", "requester")
	f := newRemoteFixture(t)
	if _, got, err := f.read(t.Context(), f.walk(t, "s3://paid/")[0].Name); !bytes.Equal(got, lines(1)) {
		t.Errorf("got %d bytes and %v", len(got), err)
	}
}

func TestS3LeavesAcceptEncodingUnsignedForOtherServers(t *testing.T) {
	s3test.Setenv(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		signature, encoding := r.Header.Get("Authorization"), r.Header.Get("Accept-Encoding")
		if !strings.Contains(signature, "SignedHeaders=") || strings.Contains(signature, "accept-encoding") || encoding != "identity" {
			t.Errorf("%s: got %q with the encoding %q", r.URL, signature, encoding)
		}
		ranged([]byte("<ListBucketResult/>"))(w, r)
	}))
	f := newRemoteFixture(t)
	get(f.List(t.Context(), "s3://other/", ""))
	get(f.Stat(t.Context(), "s3://other/a"))
}
