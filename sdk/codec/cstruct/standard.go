package cstruct

import (
	"path"
	"slices"
	"strings"
)

// This file stands in for the compiler and its own headers.

// predefined has the macros of gcc, and of the headers that are seldom at hand, on which
// a layout commonly depends.
func predefined(bigEndian bool) string {
	order := "LITTLE"
	if bigEndian {
		order = "BIG"
	}
	return `
#define __STDC__ 1
#define __STDC_VERSION__ 201710L
#define __GNUC__ 12
#define __GNUC_MINOR__ 2
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __BYTE_ORDER__ __ORDER_` + order + `_ENDIAN__
#define __LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __BYTE_ORDER __BYTE_ORDER__
#define __has_include __has_include
#define __pragma(words) _Pragma(#words)
#define __PACKED __attribute__((packed))
#define __aligned(n) __attribute__((aligned(n)))
#define __ALIGNED(n) __attribute__((aligned(n)))
#define __PACKED_STRUCT struct __attribute__((packed))
#define __has_attribute(name) __has_attribute_##name
#define __has_attribute_packed 1
#define __has_attribute___packed__ 1
#define __has_attribute_aligned 1
#define __has_attribute___aligned__ 1
#define CHAR_BIT 8
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define LLONG_MAX 9223372036854775807LL
#define ULLONG_MAX 18446744073709551615ULL
#define INT64_MAX LLONG_MAX
#define UINT64_MAX ULLONG_MAX
#define INT_MAX 2147483647
#define UINT_MAX 4294967295U
#define INT8_MIN (-128)
#define INT16_MIN (-32768)
#define INT32_MIN (-2147483647 - 1)
#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT8_C(n) n
#define UINT16_C(n) n
#define UINT32_C(n) n##U
#define UINT64_C(n) n##ULL
`
}

// macrosOf returns those of a standard header that a program without it may use in another sense.
func macrosOf(header string) string {
	switch header {
	case "stdbool.h":
		return "#define bool bool\n#define true 1\n#define false 0\n#define __bool_true_false_are_defined 1\n"
	case "endian.h", "machine/endian.h", "sys/endian.h", "sys/param.h":
		return "#define LITTLE_ENDIAN 1234\n#define BIG_ENDIAN 4321\n#define BYTE_ORDER __BYTE_ORDER__\n"
	}
	return ""
}

// isStandardHeader reports whether a header is the compiler's or the system's, and so has none of a
// program's settings. Those of C++ have no extension.
func isStandardHeader(name string) bool {
	known := []string{"assert", "ctype", "endian", "errno", "fcntl", "float", "inttypes", "limits", "math", "pthread", "signal", "string", "time", "unistd"}
	return path.Ext(name) == "" || strings.HasPrefix(name, "std") || slices.Contains(known, strings.TrimSuffix(name, ".h")) ||
		slices.Contains([]string{"sys", "machine", "arpa", "netinet", "linux"}, path.Dir(name))
}
