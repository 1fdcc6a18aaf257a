package cstruct_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/sdk/codec/cstruct"
)

// A leaf is one value within a type: how C reaches it, and how the writer prints it.
type leaf struct{ path, printer string }

type cType struct {
	name   string
	leaves []leaf
	// bits is the width of an integer, which a bit-field may have.
	bits int
}

// A generator writes a header of random types, each made of earlier ones.
type generator struct {
	*rand.Rand
	header           strings.Builder
	scalars, structs []cType
	names            int
}

func newGenerator(seed uint64) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.header.WriteString("#include <stdint.h>\n#include <stdbool.h>\n#define PACKED __attribute__((__packed__))\n#define N(a, b) ((a) * (b) >> 1)\n")
	add := func(name, printer string, bits int) {
		g.scalars = append(g.scalars, cType{name, []leaf{{"", printer}}, bits})
	}
	for _, bits := range []int{8, 16, 32, 64} {
		add(fmt.Sprintf("int%d_t", bits), "INTEGER", bits)
		add(fmt.Sprintf("uint%d_t", bits), "INTEGER", bits)
	}
	add("signed char", "INTEGER", 8)
	add("short unsigned int", "INTEGER", 16)
	add("unsigned", "INTEGER", 32)
	add("long long", "INTEGER", 64)
	add("float", "FLOAT", 0)
	add("double", "DOUBLE", 0)
	add("bool", "BOOL", 1)
	for _, last := range []string{"3", "-1", "255", "256", "-129", "1 << 20", "~0u", "1ull << 40", "-(1ll << 31) - 1"} {
		for _, packed := range []string{"", "PACKED"} {
			name := g.name("e")
			fmt.Fprintf(&g.header, "typedef enum %s { %s, %s = %s } %s;\n", packed, g.name("E"), g.name("E"), last, name)
			add(name, "INTEGER", 8)
		}
	}
	return g
}

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func (g *generator) sometimes(n int, text string) string {
	if g.IntN(n) == 0 {
		return text
	}
	return ""
}

func (g *generator) attributes() string {
	return g.sometimes(6, " PACKED") + g.sometimes(10, fmt.Sprintf(" __attribute__((aligned(%d)))", 1<<g.IntN(5)))
}

func (g *generator) member(depth int) (text string, leaves []leaf) {
	t, name := g.scalars[g.IntN(15+g.IntN(2)*(len(g.scalars)-15))], g.name("f")
	switch choice := g.IntN(20); {
	case choice < 7 && t.bits > 0:
		text = g.sometimes(6, fmt.Sprintf("%s : %d; ", t.name, g.IntN(2)*g.IntN(t.bits+1)))
		return fmt.Sprintf("%s%s %s : %d%s;", text, t.name, name, 1+g.IntN(t.bits), g.attributes()), []leaf{{"." + name, t.leaves[0].printer}}
	case choice == 7:
		return fmt.Sprintf("char %s[%d];", name, 1+g.IntN(9)), []leaf{{"." + name, "TEXT"}}
	case choice == 8 && depth < 2:
		text, leaves = g.body(depth + 1)
		return "struct " + text + g.attributes() + ";", leaves
	case choice > 15 && len(g.structs) > 0:
		if s := g.structs[g.IntN(len(g.structs))]; len(s.leaves) < 12 {
			t = s
		}
	}
	paths := []string{"." + name}
	for range g.IntN(2) * g.IntN(3) {
		count := 1 + g.IntN(3)
		name += fmt.Sprintf("[N(%d, 1 + 1)]", count)
		var items []string
		for _, path := range paths {
			for i := range count {
				items = append(items, fmt.Sprintf("%s[%d]", path, i))
			}
		}
		paths = items
	}
	for _, path := range paths {
		for _, l := range t.leaves {
			leaves = append(leaves, leaf{path + l.path, l.printer})
		}
	}
	return fmt.Sprintf("%s %s%s;", t.name, name, g.attributes()), leaves
}

func (g *generator) body(depth int) (text string, leaves []leaf) {
	for range 1 + g.IntN(6) {
		member, within := g.member(depth)
		text, leaves = text+"  "+member+"\n", append(leaves, within...)
	}
	return "{\n" + text + "}", leaves
}

func (g *generator) addStruct() {
	body, leaves := g.body(0)
	name := g.name("s")
	text := fmt.Sprintf("typedef struct %s%s %s;\n", body, g.attributes(), name)
	if g.IntN(2) == 0 {
		text = fmt.Sprintf("typedef struct %s %[1]s;\nstruct%s %[1]s %[3]s;\n", name, g.attributes(), body)
	}
	if g.IntN(3) == 0 {
		text = fmt.Sprintf("#pragma pack(push, %d)\n%s#pragma pack(pop)\n", 1<<g.IntN(5), text)
	}
	g.header.WriteString(text)
	g.structs = append(g.structs, cType{name: name, leaves: leaves})
}

// The writer fills each struct with noise, and prints its values and then its bytes.
const writerStart = `#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static void noise(unsigned char *p, size_t n) { while (n--) *p++ = rand() >> 8; }
static void dump(unsigned char *p, size_t n) { while (n--) printf("%02x", *p++); puts(""); }
static void integer(int negative, unsigned long long v) { printf(negative ? "%lld " : "%llu ", v); }
static void single(float v) { unsigned bits; memcpy(&bits, &v, 4); integer(0, bits); }
static void twice(double v) { unsigned long long bits; memcpy(&bits, &v, 8); integer(0, bits); }
static void text(char *p, int n) { int end = rand() % (n + 1); putchar('"');
  for (int i = 0; i < end; i++) putchar(p[i] = 'a' + rand() % 26);
  if (end < n) p[end] = 0;
  printf("\" "); }
#define INTEGER(x) integer((x) < 0, x);
#define FLOAT(x) x = rand() / -7.0f; single(x);
#define DOUBLE(x) x = rand() / 7.0; twice(x);
#define BOOL(x) x = rand() & 1; printf(x ? "true " : "false ");
#define TEXT(x) text((char *)x, sizeof(x));
`

const rowsPerStruct = 3

func (g *generator) writer(bigEndian bool) string {
	var c strings.Builder
	c.WriteString(writerStart)
	if bigEndian {
		c.WriteString("#pragma scalar_storage_order big-endian\n")
	}
	c.WriteString("#include \"log.h\"\n")
	var calls strings.Builder
	for _, s := range g.structs {
		fmt.Fprintf(&c, "static void write_%s(void) { %[1]s v; noise((void *)&v, sizeof v);\n", s.name)
		for _, l := range s.leaves {
			fmt.Fprintf(&c, "%s(v%s)\n", l.printer, l.path)
		}
		c.WriteString("dump((void *)&v, sizeof v); }\n")
		calls.WriteString(strings.Repeat("write_"+s.name+"();", rowsPerStruct))
	}
	return c.String() + "int main(void) {" + calls.String() + "}\n"
}

func compileAndRun(t *testing.T, header, writer string) []string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{"log.h": header, "writer.c": writer} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	program := filepath.Join(dir, "writer")
	if out, err := exec.CommandContext(t.Context(), "gcc", "-w", "-o", program, program+".c").CombinedOutput(); err != nil {
		t.Fatalf("%v: %.2000s", err, out)
	}
	out, err := exec.CommandContext(t.Context(), program).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(string(out), "\n")
}

// flatten prints the values of a row as the writer does.
func flatten(values arrow.Array, i int) (out []string) {
	switch a := values.(type) {
	case *array.Struct:
		for f := range a.NumField() {
			out = append(out, flatten(a.Field(f), i)...)
		}
	case *array.FixedSizeList:
		for start, end := a.ValueOffsets(i); start < end; start++ {
			out = append(out, flatten(a.ListValues(), int(start))...)
		}
	case *array.Float32:
		out = append(out, fmt.Sprint(math.Float32bits(a.Value(i))))
	case *array.Float64:
		out = append(out, fmt.Sprint(math.Float64bits(a.Value(i))))
	case *array.String:
		out = append(out, `"`+a.Value(i)+`"`)
	default:
		out = append(out, a.ValueStr(i))
	}
	return out
}

func TestEveryValueIsWhatGCCWrote(t *testing.T) {
	if machine, err := exec.CommandContext(t.Context(), "gcc", "-dumpmachine").Output(); err != nil || !bytes.HasPrefix(machine, []byte("x86_64")) || !bytes.Contains(machine, []byte("linux")) {
		t.Skip("gcc for x86-64 Linux is not installed")
	}
	for seed, bigEndian := range []bool{false, true} {
		g := newGenerator(uint64(seed))
		for range 300 {
			g.addStruct()
		}
		lines := compileAndRun(t, g.header.String(), g.writer(bigEndian))
		header, err := cstruct.ParseHeader(cstruct.Options{BigEndian: bigEndian}, cstruct.File{Name: "log.h", Text: []byte(g.header.String())})
		if err != nil {
			t.Fatal(err)
		}
		for i, s := range g.structs {
			if err := compare(header, s.name, lines[i*rowsPerStruct:][:rowsPerStruct]); err != nil {
				at := strings.Index(g.header.String(), " "+s.name+";")
				t.Fatalf("%s, with big-endian %t: %v\n%s", s.name, bigEndian, err, g.header.String()[max(0, at-500):min(at+500, g.header.Len())])
			}
		}
	}
}

func compare(header *cstruct.Header, name string, lines []string) error {
	s, err := header.Struct(name)
	if err != nil {
		return err
	}
	var want [][]string
	var payloads [][]byte
	for _, line := range lines {
		words := strings.Fields(line)
		payload, err := hex.DecodeString(words[len(words)-1])
		if err != nil {
			return err
		}
		want, payloads = append(want, words[:len(words)-1]), append(payloads, payload)
	}
	rows, err := decode(s, fieldpath.Selection{}, payloads...)
	if err != nil {
		return err
	}
	for i := range want {
		if got := flatten(rows, i); !slices.Equal(got, want[i]) {
			return fmt.Errorf("got %v, and gcc wrote %v", got, want[i])
		}
	}
	return nil
}
