package cstruct_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/unspool/unspool/sdk/codec/cstruct"
)

var project = map[string]string{
	"config.h":          "#pragma once\n#define HAS_GPS 1\nstruct Stamp { uint32_t sec, usec; };\n",
	"util/pack_begin.h": "#pragma pack(push, 1)\n#include \"../config.h\"\n",
	"util/pack_end.h":   "#pragma pack(pop)\n",
	"fields.def":        "X(uint8_t, a)\nX(double, b)\n",
	"log.hpp": `
#include <stddef.h>
#include <stdint.h>
#if defined(__has_include) && __has_include("config.h")
#include "config.h"
#endif
#ifdef __cplusplus
namespace rover { inline namespace log {
/** @brief Kinds of record. */
enum class Kind : uint8_t { Imu = 1, Gps, Count };
enum class Axis { X, Y, Count };
enum Level { kInfo, kError = 300 };
inline constexpr size_t kAxes = static_cast<size_t>(Axis::Count);
constexpr auto kName{5};
template <class T> T twice(T x) { return 2 * x; }
struct Header { uint16_t size; Kind kind; Level level; };
struct Imu final : public Header {
	static constexpr uint8_t N = 3;
	enum class Mode : uint8_t { Off };
	using Real = float;
	Imu() : Header{}, mode{Mode::Off}, last{0} {}
	explicit Imu(int);
	~Imu() = default;
	[[nodiscard]] unsigned int count() const { return N; }
	const Real *begin() const;
	bool operator<(const Imu &other) const { return last < other.last; }
	friend bool operator==(const Imu &, const Imu &);
	template <class T> void visit(T f) { f(last); }
	Mode mode;
	Real values[N][kAxes]; ///< In m/s^2.
	uint8_t last;
};
#include "util/pack_begin.h"
struct Gps {
	static const int N = 7;
	enum class Mode : uint16_t { Off };
	Mode mode = Mode::Off;
	Imu::Mode other;
	char name[N + Imu::N + kName + static_cast<int>(Kind::Count)];
#if HAS_GPS
	::Stamp stamp;
#endif
#define X(type, name) type name;
#include "fields.def"
	uint8_t last;
};
#include "util/pack_end.h"
}
namespace v1 { class Status { public: void clear(); int32_t code; uint8_t last; }; }
namespace v2 { struct Status { v1::Status old; int64_t code; uint8_t last; }; }
}
#endif
`,
}

func TestAProjectInCPlusPlusLiesAsForGCC(t *testing.T) {
	if _, err := exec.LookPath("g++"); err != nil || runtime.GOOS != "linux" {
		t.Skip("g++ for Linux is not installed")
	}
	dir := t.TempDir()
	for name, text := range project {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	include := func(name, from string) (cstruct.File, bool) {
		name = path.Join(path.Dir(from), name)
		return cstruct.File{Name: name, Text: []byte(project[name])}, project[name] != ""
	}
	root, _ := include("log.hpp", "")
	for flag, short := range map[string]bool{"-fshort-enums": true, "-fno-short-enums": false} {
		header, err := cstruct.ParseHeader(cstruct.Options{Include: include, ShortEnums: short}, root)
		if err != nil {
			t.Fatal(err)
		}
		source := bytes.NewBufferString("#include \"log.hpp\"\nusing namespace rover;\n")
		for _, name := range []string{"Imu", "Gps", "v1::Status", "v2::Status"} {
			s, err := header.Struct(name)
			if err != nil {
				t.Fatal(err)
			}
			last, err := s.Number("last")
			if err != nil {
				t.Fatal(err)
			}
			fmt.Fprintf(source, "static_assert(sizeof(%s) == %d && offsetof(%[1]s, last) == %[3]d);\n", name, s.Size(), last.Offset())
		}
		for _, name := range []string{"Kind::Count", "Axis::Count", "Imu::N", "Gps::N", "kError", "Level::kError"} {
			value, err := header.Constant(name)
			if err != nil {
				t.Fatal(err)
			}
			fmt.Fprintf(source, "static_assert((int)%s == %d);\n", name, value)
		}
		compile := exec.CommandContext(t.Context(), "g++", "-std=c++17", "-w", "-fsyntax-only", flag, "-xc++", "-")
		compile.Dir, compile.Stdin = dir, bytes.NewReader(source.Bytes())
		if out, err := compile.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s\n%s", flag, err, source, out)
		}
	}
}

func TestAHeaderThatIncludesItselfIsRefused(t *testing.T) {
	file := cstruct.File{Name: "a.h", Text: []byte("#include \"a.h\"\n#include \"a.h\"\n")}
	options := cstruct.Options{Include: func(string, string) (cstruct.File, bool) { return file, true }}
	if _, err := cstruct.ParseHeader(options, file); err == nil || !strings.Contains(err.Error(), "without end") {
		t.Errorf("got %v", err)
	}
}
