package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"
	"testing/fstest"
)

// An edit replaces text, and breaks what is named, or nothing.
type edit struct{ from, to, breaks string }

func tryEdits(t *testing.T, source string, edits []edit, compare func(before, now string) []string) {
	t.Helper()
	for _, e := range edits {
		if !strings.Contains(source, e.from) {
			t.Fatalf("the source lacks %q", e.from)
		}
		got := strings.Join(compare(source, strings.ReplaceAll(source, e.from, e.to)), "\n")
		if !strings.Contains(got, e.breaks) || (got == "") != (e.breaks == "") {
			t.Errorf("%q to %q: got %q, want %q", e.from, e.to, got, e.breaks)
		}
	}
}

func TestProtocolBreaks(t *testing.T) {
	const source = `syntax = "proto3"; package p.v1;
		service Decoder { rpc Hello(Request) returns (Response); }
		message Request { string name = 1; optional int64 size = 2; map<string, string> options = 3; oneof where { string path = 4; } }
		message Response { Kind kind = 1; repeated Request again = 2; }
		enum Kind { NONE = 0; TABLE = 1; }`
	module := func(text string) fstest.MapFS { return fstest.MapFS{"proto/p/v1/p.proto": {Data: []byte(text)}} }
	tryEdits(t, source, []edit{
		{"string name = 1;", "string name = 1; bool more = 9;", ""},
		{"TABLE = 1;", "TABLE = 1; LOG = 2;", ""},
		{"(Response);", "(Response); rpc Bye(Request) returns (Response);", ""},
		{"name = 1", "name = 9", "Request.name: changed"},
		{"string name", "bytes name", "Request.name: changed"},
		{"string name", "string title", "Request.name: removed"},
		{"optional int64", "int64", "Request.size: changed"},
		{"string, string", "string, bytes", "OptionsEntry.value: changed"},
		{"string name = 1;", "oneof who { string name = 1; }", "Request.name: changed"},
		{"repeated Request", "Request", "Response.again: changed"},
		{"repeated Request", "repeated Response", "Response.again: changed"},
		{"TABLE = 1", "TABLE = 2", "TABLE: changed"},
		{"returns (", "returns (stream ", "Decoder.Hello: changed"},
		{"service Decoder", "service Reader", "Decoder: removed"},
		{"p.v1", "p.v2", "p.v1.Request: removed"},
	}, func(before, now string) []string {
		breaks, err := protocolBreaks(t.Context(), module(before), module(now))
		if err != nil {
			t.Fatal(err)
		}
		return breaks
	})
}

// A module is packages that may import the earlier ones.
type module []*types.Package

func (m module) Import(string) (*types.Package, error) { return m[0], nil }

func TestAPIBreaks(t *testing.T) {
	const source = `m/internal/filter
		package filter
		type Filter struct{}
		func (*Filter) Paths() []string { return nil }
		type Program struct{}
		func (*Program) Match() {}
		---m/sdk
		package sdk
		import "m/internal/filter"
		type Decoder interface{ Open() }
		type Request struct{ Topic string; Filter *filter.Filter }
		func Serve(d Decoder) {}`
	check := func(text string) (m module) {
		for part := range strings.SplitSeq(text, "---") {
			path, code, _ := strings.Cut(part, "\n")
			files := token.NewFileSet()
			file, err := parser.ParseFile(files, path, code, 0)
			if err != nil {
				t.Fatal(err)
			}
			p, err := (&types.Config{Importer: m}).Check(path, files, []*ast.File{file}, nil)
			if err != nil {
				t.Fatal(err)
			}
			m = append(m, p)
		}
		return m
	}
	tryEdits(t, source, []edit{
		{"Topic string", "Topic string; Limit int", ""},
		{"Match()", "Matches()", ""},
		{"Serve(d Decoder)", "Serve(d ...Decoder)", "Serve: changed"},
		{"Open()", "Open(); Close()", "Decoder.Close: added"},
		{"Topic string", "Topic string; Fields []string", "comparable"},
		{"Topic", "Name", "Request.Topic: removed"},
		{"Paths", "Fields", "(*Filter).Paths: removed"},
		{"m/sdk", "m/plugin", "m/sdk: removed"},
	}, func(before, now string) []string { return apiBreaks(check(before), check(now)) })
}
