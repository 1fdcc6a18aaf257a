package packed_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/cdr"
	"github.com/unspool/unspool/sdk/codec/internal/rostest"
	"github.com/unspool/unspool/sdk/codec/ros1"
)

// A generator makes a random type, and writes its definition as it goes.
type generator struct {
	*rand.Rand
	encoding string
	structs  []*shape
	texts    []string
}

var scalarNames = []string{
	"bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64",
}

func (g *generator) structure(depth int) *shape {
	s := &shape{kind: "struct", placeholder: g.encoding == "ros2msg", appendable: g.encoding == "omgidl" && g.IntN(2) == 0}
	var text strings.Builder
	for i := range g.IntN(6) {
		field := g.field(depth + 1)
		s.fields, s.placeholder = append(s.fields, field), false
		if g.encoding == "omgidl" {
			fmt.Fprintf(&text, "%s f%d;\n", field.name, i)
		} else {
			fmt.Fprintf(&text, "%s f%d\n", field.name, i)
		}
	}
	s.name = fmt.Sprint("T", len(g.texts))
	g.structs = append(g.structs, s)
	if g.encoding == "omgidl" {
		marks := map[bool]string{true: "@appendable", false: "@final"}
		g.texts = append(g.texts, fmt.Sprintf("%s struct %s {\n%s};\n", marks[s.appendable], s.name, &text))
	} else {
		g.texts = append(g.texts, fmt.Sprintf("===\nMSG: p/%s\n%s", s.name, &text))
	}
	return s
}

func (g *generator) field(depth int) *shape {
	var s *shape
	switch choice := g.IntN(10); {
	case choice < 3 && depth < 4:
		s = g.structure(depth)
	case choice < 4 && len(g.structs) > 0:
		s = g.structs[g.IntN(min(3, len(g.structs)))]
	case choice < 5:
		s = &shape{kind: "string", name: "string"}
	default:
		kind := scalarNames[g.IntN(len(scalarNames))]
		s = &shape{kind: kind, name: kind}
		if name, ok := map[string]string{"bool": "boolean", "float32": "float", "float64": "double"}[kind]; ok && g.encoding == "omgidl" {
			s.name = name
		}
	}
	for lists := 0; g.IntN(5) < 2 && (lists == 0 || lists < 3 && g.encoding == "omgidl"); lists++ {
		s = g.list(s)
	}
	return s
}

func (g *generator) list(item *shape) *shape {
	s := &shape{kind: "sequence", item: item, name: item.name + "[]"}
	typedef := "typedef sequence<%s> %s;\n"
	if g.IntN(2) == 0 {
		if s.length = g.IntN(4); g.encoding != "ros1msg" {
			s.length = max(s.length, 1)
		}
		s.kind, s.name = "array", fmt.Sprintf("%s[%d]", item.name, s.length)
		typedef = fmt.Sprintf("typedef %%s %%s[%d];\n", s.length)
	}
	if g.encoding == "omgidl" {
		s.name = fmt.Sprint("L", len(g.texts))
		g.texts = append(g.texts, fmt.Sprintf(typedef, item.name, s.name))
	}
	return s
}

func (g *generator) paths(s *shape, at fieldpath.Path) []fieldpath.Path {
	for s.item != nil {
		s = s.item
	}
	var paths []fieldpath.Path
	for i, field := range s.fields {
		switch child := at.Child(fmt.Sprint("f", i)); g.IntN(3) {
		case 0:
			paths = append(paths, child)
		case 1:
			paths = append(paths, g.paths(field, child)...)
		}
	}
	return paths
}

// payloads returns messages in runs of one dialect. A fifth of them are damaged.
func (g *generator) payloads(root *shape) [][]byte {
	var payloads [][]byte
	for range 3 {
		header := []byte{0, byte(g.IntN(2)), 0, 0}
		if g.IntN(2) == 0 {
			header[1] += map[bool]byte{false: 6, true: 8}[root.appendable]
		}
		if g.encoding == "ros1msg" {
			header = nil
		}
		for range 1 + g.IntN(8) {
			w := writer{rules: rulesOf(header), random: g.Rand}
			w.value(root)
			payloads = append(payloads, slices.Concat(header, g.damage(w.data)))
		}
	}
	return payloads
}

func (g *generator) damage(body []byte) []byte {
	switch choice := g.IntN(15); {
	case choice == 0:
		return body[:g.IntN(len(body)+1)]
	case choice == 1:
		return append(body, make([]byte, g.IntN(6))...)
	case choice == 2 && len(body) > 0:
		body[g.IntN(len(body))] ^= 1 << g.IntN(8)
	}
	return body
}

func TestProgramAgreesWithTheReferenceDecoder(t *testing.T) {
	for encoding, parse := range map[string]rostest.Parser{"ros1msg": ros1.Parse, "ros2msg": cdr.ParseMsg, "omgidl": cdr.ParseIDL} {
		t.Run(encoding, func(t *testing.T) {
			rows := 0
			for seed := range uint64(500) {
				g := generator{Rand: rand.New(rand.NewPCG(seed, 1)), encoding: encoding}
				root := g.structure(0)
				slices.Reverse(g.texts)
				definition := strings.Join(g.texts, "")
				parsed, err := parse("p/"+root.name, []byte(definition), scan.Limits{Expansion: maxHollowItems})
				if err != nil {
					t.Fatalf("seed %d: %v\n%s", seed, err, definition)
				}
				payloads := g.payloads(root)
				for _, fields := range []fieldpath.Selection{{}, fieldpath.Select(g.paths(root, nil)...)} {
					if rows += compare(t, parsed, root, fields, payloads, encoding != "ros1msg"); t.Failed() {
						t.Fatalf("seed %d, fields %v\n%s", seed, fields.Paths(), definition)
					}
				}
			}
			if rows < 5000 {
				t.Errorf("only %d rows were compared", rows)
			}
		})
	}
}

func TestOnlyTheEstimatedLengthMayFollowAMessage(t *testing.T) {
	longer := 0
	for seed := range uint64(1000) {
		g := generator{Rand: rand.New(rand.NewPCG(seed, 2)), encoding: "ros2msg"}
		root := g.structure(1)
		slices.Reverse(g.texts)
		parsed, err := cdr.ParseMsg("p/"+root.name, []byte(strings.Join(g.texts, "")), scan.Limits{})
		if err != nil {
			t.Fatal(err)
		}
		header := []byte{0, byte(g.IntN(2)), 0, 0}
		w := writer{rules: rulesOf(header), random: g.Rand}
		w.value(root)
		payload := slices.Concat(header, w.data)
		r := newReader(root, payload, true)
		want, extra := r.value(root, fieldpath.Selection{}, false), r.estimate-len(w.data)
		if extra > 3 {
			longer++
		}
		var payloads [][]byte
		for range extra + 9 {
			payloads, payload = append(payloads, payload), append(payload, byte(1+g.IntN(255)))
		}
		rows, errs := rostest.Decode(t, parsed, fieldpath.Selection{}, payloads)
		for tail, err := range errs {
			if fits := tail <= 3 || tail == extra || len(w.data)+tail == roundUp(r.estimate, 4); fits != (err == nil) {
				t.Fatalf("seed %d: a tail of %d bytes, with %d estimated, gives the error %v", seed, tail, extra, err)
			}
		}
		if !slices.Equal(slices.Compact(rows), []string{want}) {
			t.Fatalf("seed %d: got %v, want %s", seed, rows, want)
		}
	}
	if longer < 20 {
		t.Errorf("only %d messages had a longer estimate", longer)
	}
}

func compare(t *testing.T, parsed codec.Type, root *shape, fields fieldpath.Selection, payloads [][]byte, isCDR bool) int {
	t.Helper()
	got, errs := rostest.Decode(t, parsed, fields, payloads)
	var want []string
	for i, payload := range payloads {
		row, fits := referenceDecode(root, fields, payload, isCDR)
		if fits != (errs[i] == nil) {
			t.Errorf("payload %x: fits is %v, but the error is %v", payload, fits, errs[i])
		}
		if fits {
			want = append(want, row)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return len(want)
}

// oneProgram shares a compiled program between its users.
type oneProgram struct {
	codec.Type
	program codec.Program
}

func (p oneProgram) Compile(fieldpath.Selection) codec.Program { return p.program }

func TestOneProgramServesManyGoroutines(t *testing.T) {
	for _, f := range rostest.Fixtures(t, "ros2msg") {
		parsed, err := cdr.ParseMsg(f.Type, []byte(f.Definition), scan.Limits{})
		if err != nil {
			t.Fatal(err)
		}
		shared := oneProgram{parsed, parsed.Compile(fieldpath.Selection{})}
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				rostest.WantRows(t, shared, slices.Repeat(f.Payloads, 10), slices.Repeat(f.Rows, 10)...)
			})
		}
		group.Wait()
	}
}
