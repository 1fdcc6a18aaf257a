package catalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/unspool/unspool/internal/storage"
)

// A series is the files of a folder that count up under one name.
type series struct {
	stem, extension string
	// first is the name of its first file, if its names follow a layout's PieceName. Several
	// such series may have the same stem.
	first string
}

// A piece is what a file's name says of it. Its series is zero if it is in none.
type piece struct {
	series
	number int
	// name has no wrapper's ending, and time is the part of it that tells when it was begun.
	name, time string
}

// numbered reads a name as NAME_0, NAME_1 and so on.
func (all layouts) numbered(base string) piece {
	_, bare := all.of(base)
	cut := strings.LastIndexByte(bare, '_')
	number, err := strconv.ParseUint(bare[cut+1:], 10, 31)
	if cut <= 0 || err != nil {
		return piece{}
	}
	return piece{series: series{stem: bare[:cut], extension: storage.Unwrapped(base)[len(bare):]}, number: int(number)}
}

// patterned reads a name by its layout's PieceName, and reports whether it fits.
func (all layouts) patterned(base string) (piece, bool) {
	layout, bare := all.of(base)
	if layout.pieceName == nil {
		return piece{}, false
	}
	match := layout.pieceName.FindStringSubmatch(bare)
	group := func(name string) string {
		if i := layout.pieceName.SubexpIndex(name); i >= 0 && match != nil {
			return match[i]
		}
		return ""
	}
	number, err := strconv.ParseUint(group("number"), 10, 31)
	name := storage.Unwrapped(base)
	return piece{series{stem: group("name"), extension: name[len(bare):]}, int(number), name, group("time")}, err == nil
}

// A folderSeries sorts the files of one folder into series.
type folderSeries struct {
	layouts
	folder string
	// pieces has the files that follow a PieceName, by their names without a wrapper's ending.
	pieces map[string]piece
	// isSingle is set if the folder has one series of such files, and no other of any kind.
	isSingle bool
}

// seriesIn takes a folder's address, and the names of its files within it.
func (all layouts) seriesIn(folder string, bases []string) *folderSeries {
	f := &folderSeries{layouts: all, folder: folder, pieces: map[string]piece{}}
	byStem, found := map[series][]piece{}, 0
	for _, base := range bases {
		p, fits := all.patterned(base)
		if _, known := f.pieces[p.name]; fits && !known {
			byStem[p.series] = append(byStem[p.series], p)
			f.pieces[p.name] = piece{number: p.number}
		} else if !fits && all.isNamedAfter(folder, base) {
			found++
		}
	}
	for _, pieces := range byStem {
		for _, recording := range separate(pieces) {
			found++
			for _, p := range recording {
				p.first = recording[0].name
				f.pieces[p.name] = p
			}
		}
	}
	f.isSingle = found == 1
	return f
}

// separate tells apart the recordings among pieces of one stem. It returns none if they ran
// at the same time, since the names then do not show which piece continues which.
func separate(pieces []piece) (recordings [][]piece) {
	slices.SortFunc(pieces, func(a, b piece) int { return cmp.Compare(a.number, b.number) })
	countsUp := true
	for i, p := range pieces {
		countsUp = countsUp && p.number == pieces[0].number+i
	}
	if countsUp {
		return [][]piece{pieces} // Its times need not rise: clocks get set, and summer time ends.
	}
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.time, b.time) })
	start, awaited := 0, map[int]bool{}
	for i := 1; i < len(pieces); i++ {
		last, next := pieces[i-1].number, pieces[i].number
		if next > last {
			continue
		}
		if awaited[next] {
			return nil
		}
		recordings, start, awaited[last+1] = append(recordings, pieces[start:i]), i, true
	}
	return append(recordings, pieces[start:])
}

// place returns a file's series, and its number there.
func (f *folderSeries) place(base string) piece {
	if p, fits := f.patterned(base); fits {
		return cmp.Or(f.pieces[p.name], piece{number: p.number})
	}
	return f.numbered(base)
}

// isAmong reports whether the names that a manifest lists include a file, or its series.
func (f *folderSeries) isAmong(listed map[string]bool, base string) bool {
	if listed[storage.Unwrapped(base)] {
		return true
	}
	if own := f.place(base).series; own != (series{}) {
		for name := range listed {
			if f.place(name).series == own {
				return true
			}
		}
	}
	return false
}

// isWholeFolder reports whether a file is a piece of the recording that its folder is named for.
func (f *folderSeries) isWholeFolder(base string) bool {
	p := f.place(base)
	if p.first == "" {
		return f.isNamedAfter(f.folder, base)
	}
	name := strings.TrimSuffix(f.folder, "/")
	name = name[strings.LastIndexByte(name, '/')+1:]
	return f.isSingle && strings.HasPrefix(name+"_", p.stem+"_")
}

// isNamedAfter reports whether a file is one of NAME_0, NAME_1 and so on in the folder NAME.
func (all layouts) isNamedAfter(folder, base string) bool {
	layout, _ := all.of(base)
	if layout.Manifest == "" {
		return false
	}
	stem := all.numbered(base).stem
	return stem != "" && strings.HasSuffix("/"+folder, "/"+stem+"/")
}

// starts reports whether the series has its first piece, plain or wrapped as member is.
func (s series) starts(member string, exists func(base string) bool) bool {
	first := s.stem + "_0" + s.extension
	return s.stem != "" && (exists(first) || exists(first+member[len(storage.Unwrapped(member)):]))
}
