package core_test

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
)

func examplePlan() string { return string(must(os.ReadFile("../examples/plans/corrected-odom.json"))) }

func TestPlanAsPeopleSaveIt(t *testing.T) {
	text := strings.ReplaceAll(examplePlan(), "drive", "Prüfung 🚗")
	want := must(core.ParsePlan([]byte(text)))
	inUTF16 := func(order binary.ByteOrder, text string) string {
		return string(must(binary.Append(nil, order, utf16.Encode([]rune(text)))))
	}
	for name, saved := range map[string]string{
		"BOM":               "\uFEFF" + text,
		"CRLF":              strings.ReplaceAll(text, "\n", "\r\n"),
		"CR and tabs":       strings.NewReplacer("\n", "\r", "  ", "\t").Replace(text),
		"blank lines":       "\n\n" + text + " \n\n",
		"UTF-16LE":          inUTF16(binary.LittleEndian, "\uFEFF"+text),
		"UTF-16BE":          inUTF16(binary.BigEndian, "\uFEFF"+text),
		"UTF-16LE, no BOM":  inUTF16(binary.LittleEndian, text),
		"UTF-16BE, no BOM":  inUTF16(binary.BigEndian, text),
		"upper-case keys":   regexp.MustCompile(`"\w+":`).ReplaceAllStringFunc(text, strings.ToUpper),
		"escaped non-ASCII": strings.NewReplacer("ü", `\u00fc`, "🚗", `\ud83d\ude97`).Replace(text),
	} {
		if got, err := core.ParsePlan([]byte(saved)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	// Guessing a code page could name another file.
	if _, err := core.ParsePlan([]byte(strings.ReplaceAll(text, "ü", "\xfc"))); !errors.Is(err, fault.InvalidPlan) || !strings.Contains(err.Error(), "UTF-8") {
		t.Errorf("Windows-1252: got %v", err)
	}
}

func TestWhereObjectsAreFound(t *testing.T) {
	elsewhere := must(filepath.Abs("elsewhere"))
	options := core.Options{Folder: "plans", Locate: func(_ context.Context, object core.Object) (string, error) {
		return map[string]string{"known": elsewhere}[object.ID], nil
	}}
	for object, want := range map[core.Object]string{
		{ID: "../a.mcap"}:              "a.mcap",
		{ID: "known"}:                  elsewhere,
		{ID: "known", URI: "b.mcap"}:   filepath.Join("plans", "b.mcap"),
		{ID: "known", URI: "s3://b/k"}: "s3://b/k",
	} {
		if got, err := options.URI(t.Context(), object); got != want || err != nil {
			t.Errorf("%+v: got %q, %v; want %q", object, got, err, want)
		}
	}
}

func FuzzParsePlan(f *testing.F) {
	f.Add([]byte(examplePlan()))
	for _, match := range regexp.MustCompile(`(?s)parse\n(.*?)\n----`).FindAllSubmatch(must(os.ReadFile("testdata/parse.txt")), -1) {
		f.Add(match[1])
	}
	file := parseFile(nil, "pose {x int64}, t int64", []string{`1/2 {"pose": {"x": 1}, "t": 3}`, "4/5 {}"})
	f.Fuzz(func(t *testing.T, data []byte) {
		plan, err := core.ParsePlan(data)
		if err != nil {
			if !errors.Is(err, fault.InvalidPlan) {
				t.Fatalf("got %v, want invalid-plan", err)
			}
			return
		}
		stored := must(json.Marshal(plan))
		again, err := core.ParsePlan(stored)
		if err != nil || string(must(json.Marshal(again))) != string(stored) {
			t.Fatalf("%s does not read back: %v", stored, err)
		}
		// Whatever parses can be executed, to rows or to an error with a kind.
		opener := newOpener(map[string]*memFile{"f": file}, manner{clever: true, maxRows: 1})
		for _, p := range plan.Partitions {
			for i := range p.ScanTasks {
				p.ScanTasks[i].Format, p.ScanTasks[i].Object.URI = "mem", "f"
			}
		}
		if lines := transcript(t.Context(), plan, opener, core.Options{}, true); strings.HasPrefix(lines[len(lines)-1], "error without a kind") {
			t.Error(lines)
		}
		opener.checkReleased(t)
	})
}
