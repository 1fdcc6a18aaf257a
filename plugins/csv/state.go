package csv

import (
	"slices"

	"golang.org/x/text/encoding"
)

const stateVersion = 1

// A state is what a position holds: all that was guessed, and the place after the last line.
type state struct {
	// Offset is in the file's own bytes. Line is the number of the next, and FirstLine that
	// of the first row.
	Offset, Line, FirstLine int64
	Rows                    uint64

	Encoding                  string
	Undecided                 bool
	Separator, Newline, Quote byte
	Header                    []byte
	Marks                     []string
	MarksChosen               bool
	StartsWithValue           bool
	StartsWithEpoch           bool
	Fields                    []fieldState
}

type fieldState struct {
	Name, AlsoFits                string
	Kind                          kind
	Mark                          byte
	Order                         dateOrder
	Chosen, Grouped, UnsureOfMark bool
}

// state returns the state before the first row, without its offset.
func (t *table) state() state {
	s := state{
		Line: t.start.line, FirstLine: t.start.line, Encoding: encodingName(t.text.encoding), Undecided: t.text.undecided,
		Separator: t.separator, Newline: t.newline, Quote: t.quote, Header: t.header, Marks: t.comments.marks, MarksChosen: t.comments.chosen,
		StartsWithValue: t.startsWithValue, StartsWithEpoch: t.startsWithEpoch,
	}
	for _, f := range t.fields {
		s.Fields = append(s.Fields, fieldState{f.name, f.alsoFits, f.kind, f.mark, f.order, f.chosen, f.grouped, f.unsureOfMark})
	}
	return s
}

func (t *table) restore(s *state) {
	t.dialect, t.header, t.comments = dialect{s.Separator, s.Newline, s.Quote}, s.Header, commentMarks{s.Marks, s.MarksChosen}
	t.startsWithValue, t.startsWithEpoch, t.text.undecided = s.StartsWithValue, s.StartsWithEpoch, s.Undecided
	t.firstRow, t.start = s.Rows, place{s.Offset, s.Line}
	if t.text.encoding != nil {
		t.text.origin, t.start.offset = s.Offset, 0
	}
	for _, f := range s.Fields {
		t.fields = append(t.fields, field{
			name: f.Name, kind: f.Kind, chosen: f.Chosen, alsoFits: f.AlsoFits,
			mark: f.Mark, grouped: f.Grouped, unsureOfMark: f.UnsureOfMark, order: f.Order,
		})
	}
}

// encoding returns nil for the zero state.
func (s *state) encoding() encoding.Encoding {
	if s.Encoding == "" {
		return nil
	}
	return encodingNamed(s.Encoding)
}

func (s *state) hasLayoutOf(t *table) bool {
	return t.start.line == s.FirstLine && t.dialect == dialect{s.Separator, s.Newline, s.Quote} &&
		slices.EqualFunc(t.fields, s.Fields, func(f field, stored fieldState) bool { return f.name == stored.Name })
}
