package tf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

// An Edge sums up the transforms between two frames on one topic.
type Edge struct {
	Parent     string `json:"parent"`
	Child      string `json:"child"`
	Topic      string `json:"topic"`
	Static     bool   `json:"static"`
	Transforms int    `json:"transforms"`
	// Rate is in hertz. It is nil for an edge that is static, or has no two stamps in one file.
	Rate *float64 `json:"rate"`
	// Start and End are the earliest and the latest stamp.
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

// A Survey collects the edges of some files. Its zero value is ready for use.
type Survey struct {
	edges   map[edgeKey]*tally
	file    int
	ignored ignored
}

type edgeKey struct{ parent, child, topic string }

type tally struct {
	Edge
	// inFile spans the stamps of the latest file. The time between files is no part of the rate.
	file      int
	inFile    scan.Window
	intervals int
	seconds   float64
}

// NextFile says that the rows that follow are from another file.
func (s *Survey) NextFile() { s.file++ }

// Add counts the transforms in a topic's rows.
func (s *Survey) Add(topic string, rows arrow.RecordBatch) error {
	if s.edges == nil {
		s.edges = map[edgeKey]*tally{}
	}
	return eachTransform(topic, rows, func(t transform) error {
		if !t.valid {
			s.ignored.add(t)
			return nil
		}
		e := s.edges[edgeKey{t.parent, t.child, topic}]
		if e == nil {
			if len(s.edges) == maxFrames {
				return tooManyFrames()
			}
			key := edgeKey{strings.Clone(t.parent), strings.Clone(t.child), topic}
			e = &tally{Edge: Edge{Parent: key.parent, Child: key.child, Topic: topic, Static: isStatic(topic), Start: t.stamp, End: t.stamp}, file: -1}
			s.edges[key] = e
		}
		e.add(t.stamp, s.file)
		return nil
	})
}

func (e *tally) add(stamp int64, file int) {
	e.Transforms, e.Start, e.End = e.Transforms+1, min(e.Start, stamp), max(e.End, stamp)
	if file == e.file {
		e.intervals, e.inFile = e.intervals+1, widen(e.inFile, stamp)
		return
	}
	e.file, e.seconds, e.inFile = file, e.seconds+secondsOf(e.inFile), scan.Window{Start: stamp, End: stamp}
}

func secondsOf(w scan.Window) float64 { return float64(uint64(w.End-w.Start)) / 1e9 }

// Edges returns them by parent, child and topic.
func (s *Survey) Edges() []Edge {
	edges := make([]Edge, 0, len(s.edges))
	for _, e := range s.edges {
		if seconds := e.seconds + secondsOf(e.inFile); seconds > 0 && !e.Static {
			e.Rate = new(float64(e.intervals) / seconds)
		}
		edges = append(edges, e.Edge)
	}
	slices.SortFunc(edges, func(a, b Edge) int {
		return cmp.Or(cmp.Compare(a.Parent, b.Parent), cmp.Compare(a.Child, b.Child), cmp.Compare(a.Topic, b.Topic))
	})
	return edges
}

// Warning tells of the transforms that were ignored, or is nil.
func (s *Survey) Warning() *fault.Error { return s.ignored.warning }
