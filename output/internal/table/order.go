package table

import (
	"slices"
	"strings"

	"github.com/unspool/unspool/output/internal/textual"
)

// inOrder sorts columns by the first of the dotted paths that leads to each. The row number and
// the time stay in front, and columns that no path leads to come last.
func inOrder(columns []textual.Column, paths []string) []textual.Column {
	if len(paths) == 0 {
		return columns
	}
	places := map[string]int{}
	for i, path := range slices.Backward(paths) {
		places[strings.TrimSpace(path)] = i
	}
	// A path into a list's items leads to the list's column.
	within := map[string]int{}
	for path, i := range places {
		for dot := strings.LastIndexByte(path, '.'); dot >= 0; dot = strings.LastIndexByte(path[:dot], '.') {
			if earlier, ok := within[path[:dot]]; !ok || i < earlier {
				within[path[:dot]] = i
			}
		}
	}
	ranked := make([][]textual.Column, len(paths)+2)
	for _, c := range columns {
		name := c.DottedName()
		place, ok := within[name]
		if !ok {
			place = len(paths)
		}
		for end := len(name); end >= 0; end = strings.LastIndexByte(name[:end], '.') {
			if i, ok := places[name[:end]]; ok {
				place = min(place, i)
			}
		}
		if c.Route[0] < 2 {
			place = -1
		}
		ranked[place+1] = append(ranked[place+1], c)
	}
	return slices.Concat(ranked...)
}
