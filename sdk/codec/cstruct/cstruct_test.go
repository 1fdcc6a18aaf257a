package cstruct_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec/cstruct"
)

func parse(text string) (*cstruct.Struct, error) {
	header, err := cstruct.ParseHeader(cstruct.Options{Defines: map[string]string{"GIVEN": "3"}}, cstruct.File{Name: "log.h", Text: []byte(text)})
	if err != nil {
		return nil, err
	}
	return header.Struct("s")
}

func decode(s *cstruct.Struct, fields fieldpath.Selection, payloads ...[]byte) (*array.Struct, error) {
	program := s.Compile(fields)
	table := column.NewTable(program.Schema())
	_, err := program.Decode(table, payloads)
	return array.RecordToStructArray(table.Finish()), err
}

// sizes has headers as people write them, and the size of the struct s in each.
var sizes = map[string]int{
	"\uFEFF#ifndef G\r\n#define G\r\n#define N \\\r\n 3 // c\r\nstruct s { char a[N]; /* ; } */ };\r\n#endif":                                                        3,
	"#ifdef __cplusplus\nextern \"C\" {\n#endif\nstruct s { int a; };\n#ifdef __cplusplus\n}\n#endif":                                                                4,
	"static inline int f(struct s *p) { struct s { long x; }; return '}'; }\nint g(void (*)(int), ...);\nstruct s { short a; };":                                     2,
	"typedef void (*cb)(int); union u { long a; }; struct o { char *p; foo_t x; }; extern struct o all[]; struct s { char a; };":                                     1,
	"#if 0\nit's prose\n#if 1/0\n#endif\n#elif GIVEN > 2 && !defined(X) && (1 || 1/0)\nstruct s { int a; };\n#else\n#error no\n#endif":                               4,
	"#if __has_include(<a/b.h>) || defined _MSC_VER\n#define P(d) d\n#else\n#define P(d) d __attribute__((packed))\n#endif\nP(struct s { char a; char b; int c; });": 6,
	"#define BEGIN _Pragma(\"pack(push, 1)\")\nBEGIN struct s { char a; int b; };":                                                                                   5,
	"#pragma pack(2)\n#pragma pack(push, x, 1)\n#pragma pack(push, 8)\n#pragma pack(pop, x)\nstruct s { char a; int b; };":                                           6,
	"#include <pshpack1.h>\nstruct a { char a; int b; };\n#include \"poppack.h\"\nstruct s { struct a a; int b; };":                                                  12,
	"#pragma pack(1)\n#pragma pack()\nstruct s { char a; int b; };":                                                                                                  8,
	"typedef struct __packed { char a; int b; } s, *s_ptr;":                                                                                                          5,
	"#define U(n) uint##n##_t\n#define FIELDS(X) X(8, a) X(32, b)\n#define F(n, name) U(n) name;\nstruct s { FIELDS(F) };":                                           8,
	"enum { A = 2, B, C = B << 1 }; struct h { int a; }; struct s { char a[C + sizeof(struct h) + (uint8_t)257 + ('b' - 'a') + (A ? 010 : 1)]; };":                   20,
	"typedef unsigned long uint32_t; struct s { uint32_t n; uint8_t payload[]; };":                                                                                   4,
	"typedef enum { false, true } bool; struct s { bool a; };":                                                                                                       4,
	"typedef int wide __attribute__((aligned(8))); struct s { char a; wide b; _Alignas(16) char c; _Static_assert(1, \"\"); };":                                      32,
	"struct s { struct in { int a; }; enum { X }; struct in b; } variable;":                                                                                          4,
	"typedef __packed struct { char a; int b; } s;":                                                                                                                  5,
	"enum { TAG = 'LOG2' }; struct s { char a[TAG - 0x4C4F4730]; };":                                                                                                 2,
	"#if __has_attribute(packed)\n#pragma pack(1)\n#endif\nstruct s { char a; int b; };":                                                                             5,
	"#include <endian.h>\n#if BYTE_ORDER != BIG_ENDIAN\nstruct s { char a; };\n#endif":                                                                               1,
	"#ifndef BIG_ENDIAN\nstruct s { char a; };\n#endif":                                                                                                              1,
	"#include <stdbool.h>\n#ifndef bool\n#define bool int\n#endif\nstruct s { bool a; };":                                                                            1,
	"#if USHRT_MAX == 0xFFFF\nstruct s { short a; };\n#endif":                                                                                                        2,
	"enum M : uint16_t { Q }; struct b { enum M : uint8_t { X }; char z; }; struct s : b { M m; };":                                                                  2,
	"const int N = 9; struct b { static constexpr int N = 2; }; struct c : b {}; struct s : c { char a[N]; };":                                                       2,
	"namespace v { struct V { char x; }; } struct V { int x; }; namespace n { using v::V; struct s { V v; }; }":                                                      1,
	"struct s { char a; uint8_t ID() const { return a; } uint16_t CRC16(void); };":                                                                                   1,
	"enum class M : uint8_t; struct s { M m; }; enum class M : uint8_t { A = UNKNOWN };":                                                                             1,
	"enum class M : uint8_t; struct s { M m; }; enum class M : uint64_t { A };":                                                                                      1,
	"enum class M : uint8_t; struct s { M m; }; enum class M : uint8_t { A };":                                                                                       1,
	"__packed struct s { char a; int b; };":                                                                                                                          5,
	"typedef __PACKED_STRUCT { char a; int b; } s;":                                                                                                                  5,
	"__pragma(pack(push, 1)) struct s { char a; int b; };":                                                                                                           5,
	"#include \"stdint.h\"\nstruct s { int a;\n#if DEBUG\nint b;\n#endif\n};":                                                                                        4,
	"struct o { struct in { int a; } i; enum { N = 2 } e; struct later *p; }; struct later { int a; }; struct s { struct in a[N]; struct later b; };":                12,
	"namespace a::b { constexpr int N = 2; enum class M : std::uint8_t { X }; using id = uint16_t;\n" +
		"struct s { static constexpr int K = 1; M m = M::X; id i{}; std::array<float, N + K> f; }; }": 16,
}

func TestHeadersAsPeopleWriteThem(t *testing.T) {
	for text, want := range sizes {
		if s, err := parse(text); err != nil {
			t.Errorf("%s\n%v", text, err)
		} else if s.Size() != want {
			t.Errorf("%s\ntakes %d bytes, want %d", text, s.Size(), want)
		}
	}
}

var refusals = map[string]string{
	"struct s {\n char *p; };":                                                   "log.h:2: p is a pointer",
	"struct s {\n\n void (*f)(int); };":                                          "log.h:3: f is a pointer",
	"/*\n*/ typedef long t;\nstruct s { t a[2]; };":                              "log.h:2: the size of long differs",
	"#define X \\\n 1\nstruct s { size_t a; };":                                  "log.h:3: the size of size_t differs",
	"struct s { int a;\n union { int b; float c; }; };":                          "log.h:2: a union",
	"enum M : uint8_t; enum M : uint64_t { A }; struct s { M m; };":              "M was declared with another type",
	"struct c:::::::{ vec3 a; }; struct s { vec3 a; };":                          "the type vec3 is unknown",
	"struct s { vec3 a; };":                                                      "log.h:1: the type vec3 is unknown",
	"struct s { int a[N]; };":                                                    "N is not a known integer constant",
	"struct s { char a; int b; } PACKED;":                                        "PACKED may be a macro",
	"struct PACKED s { char a; int b; };":                                        "PACKED may be a macro",
	"typedef struct { char a; int b; } PACKED s;":                                `"s" after "PACKED"`,
	"typedef struct { char a; int b; } s PACKED;":                                `"PACKED" after "s"`,
	"typedef struct s { char a; int b; } PACKED s_t;":                            `"s_t" after "PACKED"`,
	"PACK(struct s { char a; int b; });":                                         "there is no struct s",
	"PACK_BEGIN\nstruct s { char a; int b; };":                                   "PACK_BEGIN may be a macro",
	"PACK_BEGIN typedef struct { char a; int b; } s;":                            "PACK_BEGIN may be a macro",
	"struct s { int a;\n#include \"more.h\"\n};":                                 "log.h:2: #include more.h is not found",
	"struct s { struct s a; };":                                                  "struct s is not defined",
	"struct s { int a; }; struct s { char a; };":                                 "defined twice",
	"struct s { int a, a; };":                                                    "two fields named a",
	"struct s { uint8_t a : 9; };":                                               "cannot have 9 bits",
	"struct s { int a[1 << 30]; };":                                              "an array of",
	"struct b { int a; }; struct s : virtual b { int c; };":                      "base class",
	"struct b { int a = 0; char c; }; struct s : b { char d; };":                 "padding of the base class",
	"struct b { b() {} int a; }; struct __packed s { char c; b m; };":            "compilers differ",
	"struct s { int a; virtual void f(); };":                                     "virtual function",
	"struct s { int a; RESERVED(4); };":                                          "is not understood",
	"struct s { char a; int b aligned_to(8); };":                                 `"aligned_to" after "b"`,
	"struct s { char a; int FIELD(b); };":                                        "FIELD is a pointer",
	"namespace a { struct s { int x; }; } namespace b { struct s { char x; }; }": "may be a::s or b::s",
	"enum class A { N = 1 }; enum class B { N = 2 }; struct s { char a[N]; };":   "may be A::N or B::N",
	"#include \"vec.h\"\nstruct s { vec3 a; };":                                  "vec.h was not found",
	"struct Time { int t; }; struct s { ros::Time t; };":                         "ros::Time is unknown",
	"#include \"pack_begin.h\"\nstruct s { char a; int b; };":                    "pack_begin.h is not found",
	"#include \"config.h\"\nstruct s { int a;\n#if HAS_GPS\nint b;\n#endif\n};":  "log.h:3: the #if tests HAS_GPS, which may come from config.h",
	"struct s { int a __attribute__((mode(QI))); };":                             "mode is not supported",
	"struct t { int a; };":                                                       "its structs include t",
	"\n#if 1\nstruct s { int a; };":                                              "log.h:2: the #if has no #endif",
	"#define W 1\n#pragma pack(push, W)":                                         "write the number",
	"\xff\xfes\x00":                                                              "UTF-16",
	"#define D(x) x x x x x x x x\nD(D(D(D(D(D(D(1)))))))":                       "macros expand to more than",
	"struct s { int a[" + strings.Repeat("(", 999) + "]; };":                     "nested too deeply",
}

func TestWhatCannotBeKnownIsRefused(t *testing.T) {
	for text, want := range refusals {
		if _, err := parse(text); !errors.Is(err, fault.UnsupportedEncoding) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v, want %q", text, err, want)
		}
	}
}

func TestAMacroThatAMissingHeaderMayDefineIsTold(t *testing.T) {
	for text, isAssumed := range map[string]bool{
		"#include \"c.h\"\n#ifdef N\n#endif":                    true,
		"#include <cfg/c.h>\n#if defined(N)\n#endif":            true,
		"#include <c.h>\n#if N > 1\n#pragma pack(1)\n#endif":    true,
		"#include \"c.h\"\n#ifndef N\n#define N 1\n#endif":      true,
		"#include \"c.h\"\n#ifndef N\n#define N\n#endif":        false,
		"#include \"c.h\"\n#define N\n#ifdef N\n#endif":         false,
		"#include \"c.h\"\n#ifdef __cplusplus\n#endif":          false,
		"#include <math.h>\n#include <array>\n#ifdef N\n#endif": false,
	} {
		if got := assumptionOf(t, "struct s { int x; };\n"+text, nil); (got != nil) != isAssumed || isAssumed && got.Kind != fault.AssumedDefinition {
			t.Errorf("%q gives %v", text, got)
		}
	}
}

func assumptionOf(t *testing.T, text string, defines map[string]string) *fault.Error {
	t.Helper()
	header, err := cstruct.ParseHeader(cstruct.Options{Defines: defines}, cstruct.File{Name: "log.h", Text: []byte(text)})
	if err != nil {
		t.Fatal(err)
	}
	s, err := header.Struct("s")
	if err != nil {
		t.Fatal(err)
	}
	return s.Assumption()
}

func TestAStructThatDependsOnTheLanguageIsTold(t *testing.T) {
	const ifCPlusPlus = "\n#ifdef __cplusplus\n"
	for text, isAssumed := range map[string]bool{
		"struct s { int x;" + ifCPlusPlus + "int y;\n#endif\n};":                                                           true,
		"struct s { int x;" + ifCPlusPlus + "virtual int y();\n#endif\n};":                                                 true,
		"struct s { struct {\n#if __STDC_VERSION__\nint\n#else\nfloat\n#endif\nx; } in[2]; };":                             true,
		ifCPlusPlus + "enum e : uint8_t { A };\n#else\nenum e { A };\n#endif\nstruct s { enum e x; int y; };":              true,
		ifCPlusPlus + "extern \"C\" {\n#endif\nstruct s { int x; };" + ifCPlusPlus + "}\n#endif":                           false,
		"struct s { int x;" + ifCPlusPlus + "int y() const { return x; }\n#endif\n};":                                      false,
		"struct s { int x; }; struct unused { int x;" + ifCPlusPlus + "int y;\n#endif\n};":                                 false,
		ifCPlusPlus + "typedef bool flag;\n#else\ntypedef uint8_t flag;\n#endif\nstruct s { flag x[2]; unsigned y : 3; };": false,
	} {
		if got := assumptionOf(t, text, nil); (got != nil) != isAssumed {
			t.Errorf("%q gives %v", text, got)
		}
	}
	for _, macro := range []string{"__cplusplus", "__STDC_VERSION__"} {
		if got := assumptionOf(t, "struct s { int x;"+ifCPlusPlus+"int y;\n#endif\n};", map[string]string{macro: "201710"}); got != nil {
			t.Errorf("with %s: %v", macro, got)
		}
	}
}

func TestLimits(t *testing.T) {
	header := []byte("struct a { int x, y; }; struct s { struct a p[1], q; };")
	for _, limits := range []scan.Limits{{Nesting: 2}, {Columns: 5}} {
		if _, err := cstruct.Parse("s", header, limits); !errors.Is(err, fault.LimitExceeded) {
			t.Errorf("%+v gives %v", limits, err)
		}
	}
}

func TestSelectionConstantsAndMisfits(t *testing.T) {
	s, err := parse("enum __packed e { OFF, ON = 4 }; struct s { struct { uint8_t x, y; } p[2]; enum e mode; };")
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(column.AnnotationOf(s.Schema().Field(1)).Constants); got != "[{OFF 0} {ON 4}]" {
		t.Errorf("the constants are %s", got)
	}
	rows, err := decode(s, fieldpath.Select(fieldpath.Path{"p", "y"}), []byte{1, 2, 3, 4, 0}, []byte{1})
	if got := flatten(rows, 0); rows.Len() != 1 || !slices.Equal(got, []string{"2", "4"}) || fmt.Sprint(err) != "it has 1 bytes, and s takes 5" {
		t.Errorf("got %d rows, %v and %v", rows.Len(), got, err)
	}
}

func TestNothingIsAllocatedForARecord(t *testing.T) {
	s, err := parse("struct s { char name[4]; int bits : 3; struct { float x[2]; } p[2]; };")
	if err != nil {
		t.Fatal(err)
	}
	program := s.Compile(fieldpath.Selection{})
	table, payloads := column.NewTable(program.Schema()), slices.Repeat([][]byte{make([]byte, s.Size())}, 256)
	if n := testing.AllocsPerRun(10, func() {
		_, err = program.Decode(table, payloads)
		table.Root().Truncate(0)
	}); n > 0 || err != nil {
		t.Errorf("%v allocations, %v", n, err)
	}
}

func FuzzParseHeader(f *testing.F) {
	for text := range sizes {
		f.Add(text)
	}
	for text := range refusals {
		if !strings.Contains(text, "D(D(") { // It takes too long to be a good seed.
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parse(text)
		if err != nil {
			if _, hasKind := errors.AsType[*fault.Error](err); !hasKind {
				t.Fatalf("%v has no kind", err)
			}
			return
		}
		if s.Size() > 1<<16 {
			return
		}
		rows, err := decode(s, fieldpath.Selection{}, slices.Repeat([]byte{0x41}, s.Size()))
		if err != nil || len(flatten(rows, 0)) == 0 {
			t.Fatalf("a payload of the struct's size gives %v and %v", rows, err)
		}
	})
}
