package serve

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/unspool/unspool/core/fault"
)

// The tests with a real server, and the command's flags, are in package cli.

func TestOnlyLoopbackDoesWithoutTokenAndTLS(t *testing.T) {
	for address, want := range map[string]string{"127.0.0.1:0": "127.0.0.1:0", "127.9.9.9:1": "127.9.9.9:1", "[::1]:5": "[::1]:5", "LocalHost:7": "127.0.0.1:7", "8815": "", "": ""} {
		if got, err := (Access{}).Permit(address); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", address, got, err)
		}
	}
	certificate := new(tls.Certificate)
	for _, address := range []string{":1", "0.0.0.0:1", "[::]:1", "192.0.2.1:1", "host.invalid:1", "localhost.invalid:1", "127.0.0.1.invalid:1"} {
		for access, lacks := range map[Access]string{
			{}: "token tls", {Token: "t"}: "tls", {NoToken: true}: "tls", {Certificate: certificate}: "token", {NoTLS: true}: "token",
			{Token: "t", Certificate: certificate}: "", {Token: "t", NoTLS: true}: "", {NoToken: true, NoTLS: true}: "",
		} {
			got, err := access.Permit(address)
			if (got == "") != (lacks != "") || errors.Is(err, fault.InvalidRequest) != (lacks != "") {
				t.Errorf("%s with %+v: got %q, %v", address, access, got, err)
			}
			for _, need := range []string{"token", "tls"} {
				if strings.Contains(fmt.Sprint(err), "--insecure-no-"+need) != strings.Contains(lacks, need) {
					t.Errorf("%s with %+v: got %v", address, access, err)
				}
			}
		}
	}
}

func TestTheServersPathsStayOutOfMessages(t *testing.T) {
	r := newRedactor("s3://bucket/logs/")
	for given, want := range map[*fault.Error]string{
		fault.New(fault.TopicNotInFile, "no /imu in s3://bucket/logs/a.mcap"):          "no /imu in a.mcap",
		fault.New(fault.StorageError, "it cannot be copied into /var/tmp: disk full"):  "it cannot be copied into …: disk full",
		fault.New(fault.PluginCrashed, "exec /opt/x/y failed\nIts last output:\n  hi"): "exec … failed",
	} {
		if got := r.fault(given).Message; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAStatusFitsATrailer(t *testing.T) {
	long := strings.Repeat("é\x01<", 5000)
	answer, detail := newStatus(codes.NotFound, fault.New(fault.FieldNotInFile, "%s", long).InFile(long).AtField([]string{long}))
	if len(detail) > 1024 || len(answer.Message()) > 1024 || !json.Valid(detail) || len(answer.Details()) != 1 {
		t.Errorf("got %v and %s", answer, detail)
	}
}

func TestWarningsPastTheBoundAreCounted(t *testing.T) {
	w := warnings{redactor: newRedactor("/")}
	const all = 20_000
	for i := range all {
		w.add(fault.New(fault.CorruptFile, "chunk %d is lost", i))
	}
	due := w.take()
	if last := string(due[len(due)-1]); len(due) > all/2 || !strings.Contains(last, fmt.Sprint(all-len(due)+1, " more")) || w.take() != nil || w.kinds() != "corrupt-file" {
		t.Errorf("got %d, the last of them %s", len(due), last)
	}
}

func TestWarningsFitAHeader(t *testing.T) {
	w := warnings{redactor: newRedactor("/")}
	const all, message = 20_000, "chunk %d of é😀\x7f is lost"
	for i := range all {
		w.add(fault.New(fault.CorruptFile, message, i))
	}
	header := w.takeHeader()
	var got []fault.Error
	if err := json.Unmarshal([]byte(header), &got); err != nil || len(header) > 3500 || strings.ContainsFunc(header, func(r rune) bool { return r > '~' }) {
		t.Fatalf("got %s, %v", header, err)
	}
	if got[0].Message != fmt.Sprintf(message, 0) || got[len(got)-1].Message != fmt.Sprint(all-len(got)+1, " more like these") || w.takeHeader() != "" {
		t.Errorf("got %v", got)
	}
}

func TestOpenAPIHasEveryKeyAndEveryComponent(t *testing.T) {
	document := openAPI()
	text, err := json.Marshal(document)
	if err != nil {
		t.Fatal(err)
	}
	for key := range new(Request).valuesByKey() {
		if !strings.Contains(string(text), fmt.Sprintf(`%q:{`, key)) {
			t.Errorf("it lacks the key %s", key)
		}
	}
	for _, match := range regexp.MustCompile(`"#/components/(\w+)/(\w+)"`).FindAllStringSubmatch(string(text), -1) {
		if document["components"].(object)[match[1]].(object)[match[2]] == nil {
			t.Errorf("it lacks %s", match[0])
		}
	}
}

func FuzzRequest(f *testing.F) {
	f.Add([]byte(`{"sources": ["a", 1], "topic": "/imu", "fields": "a,b", "options": {"k": true}}`))
	f.Add([]byte(`{"ticket_version": 1, "plan": {"plan_version": 1, "partitions": []}}`))

	f.Fuzz(func(t *testing.T, data []byte) {
		r := new(Request)
		if err := r.parse(data, nil, r.valuesByKey()); err != nil && !errors.Is(err, fault.InvalidRequest) && !errors.Is(err, fault.InvalidPlan) {
			t.Errorf("got %v", err)
		}
	})
}
