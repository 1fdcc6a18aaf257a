package mcapwrite

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// A scope has the names that are taken, each with the last suffix that was tried for it.
type scope map[string]int

// claim takes a name, or else the first that is free of name_2, name_3 and so on.
func (s scope) claim(name string) string {
	free := name
	for s[free] > 0 {
		s[name]++
		free = name + "_" + strconv.Itoa(s[name])
	}
	s[free] = 1
	return free
}

// fieldNames returns distinct identifiers. Names that need no mending have the first pick.
func fieldNames(columns []arrow.Field) ([]string, scope) {
	names, taken := make([]string, len(columns)), scope{}
	for i, f := range columns {
		if identifier(f.Name) == f.Name && taken[f.Name] == 0 {
			names[i] = taken.claim(f.Name)
		}
	}
	for i, f := range columns {
		if names[i] == "" {
			names[i] = taken.claim(identifier(f.Name))
		}
	}
	return names, taken
}

func identifier(name string) string {
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name)
	if name == "" || name[0] <= '9' {
		return "_" + name
	}
	return name
}

func typeName(topic string) string { return identifier(cmp.Or(strings.Trim(topic, "/"), "Row")) }
