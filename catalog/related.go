package catalog

import (
	"slices"
	"strings"
)

// recordingsServed returns, for each file of a step's topic, the recordings of the main files
// that take values from it. The catalog is the main topic's, and so has no table that a step reads.
//
// A log serves its own recording. A table is no recording: it goes with the files beside it or,
// if there are none and it was named as a source itself, with all. But if some folder has
// both topics, each run has a table of its own, and one that is alone has only lost its log.
func (c *Catalog) recordingsServed(others, main []*topicFile) map[*topicFile][]string {
	hasFile, hasTable := map[string]bool{}, map[string]bool{}
	for _, f := range c.files {
		hasFile[f.place()], hasTable[f.place()] = true, hasTable[f.place()] || f.Table
	}
	byRecording, byPlace := map[string][]*topicFile{}, map[string][]*topicFile{}
	var loneTables, unclaimed []*topicFile
	for _, p := range others {
		byRecording[p.Recording], byPlace[p.place()] = append(byRecording[p.Recording], p), append(byPlace[p.place()], p)
		if p.Table && !p.Listed && !hasFile[p.place()] {
			loneTables = append(loneTables, p)
		}
		if !hasTable[p.place()] {
			unclaimed = append(unclaimed, p)
		}
	}
	beside := func(m *topicFile) []*topicFile {
		return slices.DeleteFunc(slices.Clone(byPlace[m.place()]), func(p *topicFile) bool { return !p.Table && !m.Table })
	}
	paired := slices.ContainsFunc(main, func(m *topicFile) bool { return len(beside(m)) > 0 })
	served, seen := map[*topicFile][]string{}, map[string]bool{}
	for _, m := range main {
		if seen[m.Recording] {
			continue
		}
		seen[m.Recording] = true
		related := byRecording[m.Recording]
		if len(related) == 0 {
			related = beside(m)
		}
		if len(related) == 0 && !paired {
			if related = loneTables; m.Table && !m.Listed {
				related = unclaimed
			}
		}
		for _, p := range related {
			served[p] = append(served[p], m.Recording)
		}
	}
	return served
}

// place returns the folder in which the file's recording lies.
func (f *file) place() string {
	name := strings.TrimPrefix(strings.TrimSuffix(slashed(f.Recording), "/"), "./")
	return name[:strings.LastIndexByte(name, '/')+1]
}
