package cdr_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec/cdr"
	"github.com/unspool/unspool/sdk/codec/internal/rostest"
)

var idlSchemas = map[string]struct{ definition, want string }{
	"scalars": {
		`struct Root { boolean a; octet b; char c; short d; unsigned short e; long f; unsigned long g; long long h;
		unsigned long long i; float j; double k; int8 l; uint64 m; };`,
		"{a:bool b:uint8 c:uint8 d:int16 e:uint16 f:int32 g:uint32 h:int64 i:uint64 j:float32 k:float64 l:int8 m:uint64}",
	},
	"strings and sequences": {
		`struct Root { string<8> a; wstring b; sequence<char, 4> c; sequence<sequence<string<(8 >> 1)>, 2>> d; };`,
		"{a:utf8 b:utf8 c:binary d:[][]utf8}",
	},
	"arrays and typedefs": {
		`typedef double Row[3], Real; typedef sequence<Row> Rows; struct Root { Row a[2], b; Real c[4][5]; Rows d; };`,
		"{a:[2][3]float64 b:[3]float64 c:[4][5]float64 d:[][3]float64}",
	},
	"constants": {
		`const long N = 2; module m { const unsigned short M = (N + 1) * 0x2 - 010 / 4; const string S = "a;}"; };
		const double PI = 3.14e-0; struct Root { char a[m::M]; char b[1 << N | 1]; char c[-~7 % 5]; string<N> s; };`,
		"{a:[4]uint8 b:[5]uint8 c:[3]uint8 s:utf8}",
	},
	"scopes": {
		`struct T { char top; }; module a { struct T { short mid; }; module b { struct U { T x; ::T y; a::T z; }; }; };
		module a { typedef b::U V; }; struct Root { a::V v; };`,
		"{v:{x:{mid:int16} y:{top:uint8} z:{mid:int16}}}",
	},
	"enums and bitmasks": {
		`enum E { A, @value(5) B }; @bit_bound(8) enum S { C }; @bit_bound(value=33) bitmask M { X };
		@bit_bound(8) bitmask B8 { Y }; struct Root { E e; S s; M m; sequence<B8> b; };`,
		"{e:int32 s:int8 m:uint64 b:[]uint8}",
	},
	"annotations": {
		`@annotation Unit { string value; }; @topic @verbatim (language="comment", text="a ) \" //" "\n" "b")
		struct Root { @key @id(1) long a; @default (value=(1, 2)) @optional(FALSE) long b; @non_serialized long c; };`,
		"{a:int32 b:int32}",
	},
	"ids that no payload holds": {
		`const long N = Missing; @final struct Root { @id(N) long a; @id(-1) long b; @id(N) long c; long d; };`,
		"{a:int32 b:int32 c:int32 d:int32}",
	},
	"inheritance": {
		`struct A { long a; }; struct B : A { char b; }; struct Root : B { double c; };`, "{a:int32 b:uint8 c:float64}",
	},
	"comments and preprocessor": {
		"#ifndef G\r\n#define G\r\n#include \"x.idl\"\r\n#define N 3 // three\r\n/* größe\n*/ struct Root { // x\n" +
			"#ifdef OLD\nlong a;\n#else\nchar a[N];\n#endif\n};\n#endif",
		"{a:[3]uint8}",
	},
	"keywords as names":   {`struct Root { long _struct; long map; long module; };`, "{struct:int32 map:int32 module:int32}"},
	"declared in place":   {`struct Later; struct Root { struct In { long n; } a; Later b; }; struct Later {};`, "{a:{n:int32} b:{}}"},
	"found in its module": {`module m { struct Root { long n; }; };`, "{n:int32}"},
	"unused and unusable": {
		`union U switch (long) { case 1: long a; default: char b; }; interface I { void f(in long x); };
		@mutable struct M { map<long, sequence<long>> m; long double d; Missing x; }; struct Root { long n; };`,
		"{n:int32}",
	},
}

func TestIDLSchemas(t *testing.T) {
	for name, c := range idlSchemas {
		t.Run(name, func(t *testing.T) { wantSchema(t, idl(t, c.definition), c.want) })
	}
}

const ros2idl = rule + `IDL: demo/msg/Pose
#include "demo/msg/Part.idl"
module demo { module msg {
  typedef double double__2[2];
  module Pose_Constants { const uint8 KIND = 1; };
  @verbatim (language="comment", text="Where" "\n" "it is.")
  struct Pose { demo::msg::Part part; double__2 at; };
}; };` + rule + `IDL: demo/msg/Part
module demo { module msg {
  typedef double double__2[2];
  struct Part { uint8 structure_needs_at_least_one_member; };
}; };
`

func TestROS2IDLReadsLikeMsg(t *testing.T) {
	want := msg(t, "Part part\nfloat64[2] at"+rule+"MSG: demo/Part").Schema()
	for _, name := range []string{"demo/msg/Pose", "demo/Pose", "demo::msg::Pose", "::demo::msg::Pose"} {
		parsed := mustParse(t, cdr.ParseIDL, name, ros2idl)
		if !column.EqualSchemas(parsed.Schema(), want) {
			t.Errorf("%s: got %s, want %s", name, parsed.Schema(), want)
		}
		rostest.WantRows(t, parsed, []string{little + "00 00000000000000" + oneHalf + oneHalf}, `{"part":{},"at":[1.5,1.5]}`)
	}
}

func TestServiceEventFromIDL(t *testing.T) {
	parsed := mustParse(t, cdr.ParseIDL, "demo/srv/Add_Event",
		"module demo { module srv { struct Add_Request { int64 a; }; struct Add_Response { int64 sum; }; }; };")
	wantSchema(t, parsed, "{"+eventInfo+" request:[]{a:int64} response:[]{sum:int64}}")
}

func TestAnHeirHasOneLengthAndItsParentsExtensibility(t *testing.T) {
	parsed := idl(t, `@bit_bound(16) enum E { X }; @appendable struct A { E a; }; struct B : A { short b; };
		@final struct Root { B in; };`)
	rostest.WantRows(t, parsed, []string{"00070000 04000000 0100 0200"}, `{"in":{"a":1,"b":2}}`)
}

func TestBadIDL(t *testing.T) {
	for definition, mention := range map[string]string{
		"":                                                  "does not define the struct Root",
		"typedef long Root;":                                "does not define the struct Root",
		"struct Root {\n long a\n};":                        `line 3 of the definition of Root: expected ";", not "}"`,
		"struct Root { long a;":                             "the text ends",
		"struct Root {}; }":                                 "expected a definition",
		"/* struct":                                         "never closed",
		`const string S = "a\`:                              "never closed",
		"#if 1\n#endif":                                     "#if is not supported",
		"#endif":                                            "has no #ifdef",
		"\nstruct Root { a::B b; };":                        "line 2 of the definition of Root: it uses a::B, which it does not define",
		"struct Root { long a[N]; };":                       "uses N",
		"struct Root { long a[0]; };":                       "cannot have 0 items",
		"struct Root { long a[1/0]; };":                     "divides by zero",
		"struct Root { long a[1.5]; };":                     "expected an operator",
		"struct Root { long a[Root]; };":                    "not an integer constant",
		"struct Root { long a, a; };":                       "two fields",
		"struct Root { long double d; };":                   "long double",
		"struct Root { wchar c; };":                         "wchar",
		"struct Root { map<long,long> m;};":                 "map",
		"@mutable struct Root { long a; @id(0) long b; };":  "the same id",
		"@mutable struct Root { @id(-1) long a; };":         "a has no valid id",
		"struct Root { @id(N) long a; @optional long b; };": "b has no valid id",
		"struct B { @id(N) long a; }; @mutable struct Root : B {};":                "a has no valid id",
		"const long N = N; struct Root { long a[N]; };":                            "not an integer constant",
		"union U switch (long) { case 1: case 1: long a; }; struct Root { U u; };": "label twice",
		"union U switch (float) { case 1: long a; }; struct Root { U u; };":        "discriminator",
		"typedef long T; typedef short T; struct Root { T t; };":                   "defined a second time",
		"enum E { A }; struct Root : E {};":                                        "cannot inherit from E",
		"@bit_bound(33) enum E { A }; struct Root { E e; };":                       "33 bits",
		"module a { struct Root {}; }; module b { struct Root { long n;};};":       "does not define the struct Root",
	} {
		_, err := cdr.ParseIDL("Root", []byte(definition), scan.Limits{})
		rostest.WantError(t, err, fault.UnsupportedEncoding, mention)
	}
}

// links returns declarations that each refer to the next by its number.
func links(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

func TestIDLLimits(t *testing.T) {
	const root = "struct Root { T0 t; };"
	for name, c := range map[string]struct{ definition, mention string }{
		"modules":     {strings.Repeat("module m {", 5000), "--max-nesting"},
		"sequences":   {"struct Root {" + strings.Repeat("sequence<", 5000), "--max-nesting"},
		"dimensions":  {"struct Root { long a" + strings.Repeat("[1]", 5000) + "; };", "--max-nesting"},
		"parentheses": {"struct Root { long a[" + strings.Repeat("(", 5000) + strings.Repeat(")", 5000) + "]; };", "--max-nesting"},
		"typedefs":    {root + links(5000, "typedef T%[2]d T%[1]d;"), "--max-nesting"},
		"constants":   {"struct Root { long a[C0]; };" + links(5000, "const long C%d = C%d;"), "--max-nesting"},
		"exponential": {root + links(40, "struct T%d { T%d a, b; };") + "struct T40 {};", "--max-columns"},
		"recursive":   {"struct Root { sequence<Root> children; };", "contains itself"},
		"own parent":  {"struct Root : Root {};", "contains itself"},
		"huge arrays": {"typedef long A[65536][65536][65536][65536]; struct Root { sequence<A> a; };", "--max-record-size"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := cdr.ParseIDL("Root", []byte(c.definition), scan.Limits{})
			rostest.WantError(t, err, fault.LimitExceeded, c.mention)
		})
	}
}

func FuzzParseIDL(f *testing.F) {
	seeds := append(rostest.Fixtures(f, "omgidl"), rostest.Fixture{Type: "demo/Pose", Definition: ros2idl, Payloads: []string{little}})
	for _, c := range idlSchemas {
		seeds = append(seeds, rostest.Fixture{Type: "Root", Definition: c.definition, Payloads: []string{"00070000 01000000"}})
	}
	rostest.FuzzDefinitions(f, cdr.ParseIDL, seeds)
}
