// Package s3test gives tests a bucket on loopback, behind a proxy that injects faults.
package s3test

import (
	"bytes"
	"crypto/rand"
	"io/fs"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// The credentials of every test. A real server must be set up to accept them.
const (
	AccessKey = "unspool-test-access"
	SecretKey = "unspool-test-secret"
)

// A Server is one new bucket. Uploads go around the proxy, and are not counted.
type Server struct {
	*Proxy
	Bucket string

	tb     testing.TB
	client *s3.Client
}

// Start makes a bucket on a server in this process, or on the loopback server that
// UNSPOOL_TEST_S3_ENDPOINT names.
func Start(tb testing.TB) *Server {
	tb.Helper()
	endpoint := os.Getenv("UNSPOOL_TEST_S3_ENDPOINT")
	if endpoint == "" {
		fake := httptest.NewServer(gofakes3.New(s3mem.New()).Server())
		tb.Cleanup(fake.Close)
		endpoint = fake.URL
	}
	target, err := url.Parse(endpoint)
	if err != nil || !net.ParseIP(target.Hostname()).IsLoopback() {
		tb.Fatalf("UNSPOOL_TEST_S3_ENDPOINT is %q, and not like http://127.0.0.1:8333", endpoint)
	}
	s := &Server{Proxy: NewProxy(tb, forwardTo(tb, target)), Bucket: "test-" + strings.ToLower(rand.Text()), tb: tb}
	s.client = s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: &endpoint, UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
	})
	_, err = s.client.CreateBucket(tb.Context(), &s3.CreateBucketInput{Bucket: &s.Bucket})
	s.check(err)
	return s
}

// forwardTo keeps the Host header, which the signature covers.
func forwardTo(tb testing.TB, target *url.URL) *httputil.ReverseProxy {
	tb.Helper()
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, proxy.ErrorLog = newTransport(tb), quiet
	return proxy
}

func (s *Server) check(err error) {
	s.tb.Helper()
	if err != nil {
		s.tb.Fatal(err)
	}
}

// URI returns the s3:// address of a key or a prefix.
func (s *Server) URI(key string) string { return "s3://" + s.Bucket + "/" + key }

// Put stores an object.
func (s *Server) Put(key string, data []byte) {
	s.tb.Helper()
	_, err := s.client.PutObject(s.tb.Context(), &s3.PutObjectInput{Bucket: &s.Bucket, Key: &key, Body: bytes.NewReader(data)})
	s.check(err)
}

// PutDir stores each file beneath a folder, under the prefix and its relative path.
func (s *Server) PutDir(prefix, folder string) {
	s.tb.Helper()
	s.check(fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(folder, path))
		if err == nil {
			s.Put(prefix+path, data)
		}
		return err
	}))
}

// Lists reports whether the server's own listing has a key.
func (s *Server) Lists(key string) bool {
	s.tb.Helper()
	page, err := s.client.ListObjectsV2(s.tb.Context(), &s3.ListObjectsV2Input{Bucket: &s.Bucket, Prefix: &key})
	s.check(err)
	return len(page.Contents) > 0 && aws.ToString(page.Contents[0].Key) == key
}

// Delete removes an object.
func (s *Server) Delete(key string) {
	s.tb.Helper()
	_, err := s.client.DeleteObject(s.tb.Context(), &s3.DeleteObjectInput{Bucket: &s.Bucket, Key: &key})
	s.check(err)
}

// SignedURL returns an http:// address that allows a GET of the key, through the proxy.
func (s *Server) SignedURL(key string) string {
	s.tb.Helper()
	signed, err := s3.NewPresignClient(s.client).PresignGetObject(s.tb.Context(), &s3.GetObjectInput{Bucket: &s.Bucket, Key: &key},
		s3.WithPresignClientFromClientOptions(func(o *s3.Options) { o.BaseEndpoint = aws.String(s.URL) }))
	s.check(err)
	return signed.URL
}

// Env returns the variables that lead a child process to this server and to no other,
// and keep it out of the user's cache. Append them to its environment.
func (s *Server) Env() []string { return Env(s.URL) }

// Setenv sets the variables of Env in this process, until the test ends.
func (s *Server) Setenv() { Setenv(s.tb, s.URL) }

// Env is [Server.Env] for any loopback endpoint.
func Env(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_ENDPOINT_URL_S3=" + endpoint, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false",
		"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_SESSION_TOKEN=", "AWS_NO_SIGN_REQUEST=", "AWS_REQUEST_PAYER=",
		"AWS_REGION=us-east-1", "AWS_PROFILE=", "AWS_DEFAULT_PROFILE=", "AWS_CA_BUNDLE=", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "UNSPOOL_CACHE_DIR=off",
	}
}

// Setenv is [Server.Setenv] for any loopback endpoint.
func Setenv(tb testing.TB, endpoint string) {
	tb.Helper()
	for _, variable := range Env(endpoint) {
		name, value, _ := strings.Cut(variable, "=")
		tb.Setenv(name, value)
	}
}
