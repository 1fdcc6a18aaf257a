package tf

import (
	"sort"

	"github.com/unspool/unspool/core/scan"
)

// edge returns a frame's parent at a stamp, or nil, and its pose there.
func (s *store) edge(f *frame, stamp int64, logged scan.Window) (*frame, Pose, error) {
	if f.static != nil {
		return s.frames[f.static.parent], f.static.pose, nil
	}
	samples, err := s.samplesFor(f, stamp, logged)
	next := sort.Search(len(samples), func(i int) bool { return samples[i].stamp > stamp })
	if err != nil || next == 0 {
		return nil, Pose{}, err
	}
	before := &samples[next-1]
	switch {
	case before.stamp < stamp && next == len(samples):
		return nil, Pose{}, nil
	case before.stamp == stamp || before.parent != samples[next].parent: // A frame changes parents in one step.
		return s.frames[before.parent], before.pose, nil
	}
	after := &samples[next]
	fraction := float64(uint64(stamp-before.stamp)) / float64(uint64(after.stamp-before.stamp))
	return s.frames[before.parent], before.pose.toward(after.pose, fraction), nil
}

// pose walks up from both frames until they meet, along the transforms logged within a window.
func (s *store) pose(parent, child string, stamp int64, logged scan.Window) (_ Pose, found bool, _ error) {
	parentID, hasParent := s.ids[parent]
	childID, hasChild := s.ids[child]
	if !hasParent || !hasChild {
		return Pose{}, false, nil
	}
	s.walks += 2
	fromChild, fromParent := s.walks, s.walks+1
	target := s.frames[parentID]
	// A walk that comes by a frame again has met a loop, and ends.
	for f, reached := s.frames[childID], identity; f != nil && f.walk != fromChild; {
		if f == target {
			return reached, true, nil
		}
		f.walk, f.reached = fromChild, reached
		above, pose, err := s.edge(f, stamp, logged)
		if err != nil {
			return Pose{}, false, err
		}
		f, reached = above, pose.times(reached)
	}
	for f, reached := target, identity; f != nil && f.walk != fromParent; {
		if f.walk == fromChild {
			return reached.inverse().times(f.reached), true, nil
		}
		f.walk = fromParent
		above, pose, err := s.edge(f, stamp, logged)
		if err != nil {
			return Pose{}, false, err
		}
		f, reached = above, pose.times(reached)
	}
	return Pose{}, false, nil
}

// everConnects reports whether transforms of any times lead from one frame to the other.
func (s *store) everConnects(a, b string) bool {
	first, hasFirst := s.ids[a]
	second, hasSecond := s.ids[b]
	return hasFirst && hasSecond && s.groupOf(first) == s.groupOf(second)
}
