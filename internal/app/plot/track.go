package plot

import (
	"math"
	"math/bits"
)

const (
	// exactVertices is how many rows a track keeps before it thins them.
	exactVertices = 1 << 14
	// joinedVertices is where a track is a cloud, and goes on in dots.
	joinedVertices = 1 << 16
	// gridSide is a power of two. At least half as many cells span a track.
	gridSide = 2048
	// unjoined is the wait of a vertex that no line leads to.
	unjoined = math.MaxUint64
)

// A track reduces a path in the plane. A long one keeps only the steps into and out of
// each cell of a grid, the first time that it gets there.
type track struct {
	vertices []vertex
	bounds   box
	previous int64   // the time of the last row
	joined   bool    // whether a line may lead on from the last row
	waits    [65]int // a count for each length in bits
	grid     *grid   // nil while every row is kept
}

type vertex struct {
	point
	wait uint64 // the longest between rows since the vertex before
}

type grid struct {
	origin  point
	cell    float64
	visited [gridSide * gridSide / 64]uint64 // wraps around at the edges

	last           vertex // the first in the current cell
	lastCell       int
	kept, wasFresh bool // of last
	wait           uint64
}

func (k *track) interrupt() { k.joined = false }

func (k *track) add(t int64, x, y float64) {
	v := vertex{point{x, y}, unjoined}
	// Rows of one instant, such as the points of a scan, are no path.
	if k.joined && t > k.previous {
		v.wait = uint64(t - k.previous)
		k.waits[bits.Len64(v.wait)]++
	}
	k.previous, k.joined = t, true
	if k.vertices == nil {
		k.bounds = box{v.point, v.point}
	}
	k.bounds.include(v.point)
	if k.grid == nil && len(k.vertices) < exactVertices {
		k.vertices = append(k.vertices, v)
		return
	}
	if extent := max(k.bounds.width(), k.bounds.height(), minSpan); k.grid == nil || extent > k.grid.cell*(gridSide-2) {
		all := k.vertices
		if k.grid != nil && !k.grid.kept {
			all = append(all, vertex{k.grid.last.point, unjoined}) // The path goes on from there.
		}
		k.vertices, k.grid = nil, &grid{origin: k.bounds.min, cell: extent / (gridSide / 2), lastCell: absent}
		for _, old := range all {
			k.thin(old)
		}
	}
	k.thin(v)
}

func (k *track) thin(v vertex) {
	g := k.grid
	index := func(offset float64) int { return int(math.Floor(offset/g.cell)) & (gridSide - 1) }
	cell := index(v.y-g.origin.y)*gridSide + index(v.x-g.origin.x)
	if g.wait = max(g.wait, v.wait); cell == g.lastCell {
		return
	}
	v.wait, g.wait = g.wait, 0
	fresh := g.visited[cell/64]&(1<<(cell%64)) == 0
	g.visited[cell/64] |= 1 << (cell % 64)
	if len(k.vertices) >= joinedVertices {
		v.wait = unjoined
	}
	keep := fresh || (g.wasFresh && v.wait != unjoined)
	if keep {
		if !g.kept && v.wait != unjoined {
			k.vertices = append(k.vertices, vertex{g.last.point, unjoined})
		}
		k.vertices = append(k.vertices, v)
	}
	g.last, g.lastCell, g.kept, g.wasFresh = v, cell, keep, fresh
}

func (k *track) strokes(timeAxis) (strokes [][]point) {
	longest := gapFactor * k.usualWait()
	for _, v := range k.vertices {
		if v.wait == unjoined || float64(v.wait) > longest {
			strokes = append(strokes, nil)
		}
		strokes[len(strokes)-1] = append(strokes[len(strokes)-1], v.point)
	}
	return strokes
}

// usualWait is the median, rounded up to a power of two.
func (k *track) usualWait() float64 {
	total, seen := 0, 0
	for _, n := range k.waits {
		total += n
	}
	for length, n := range k.waits {
		if seen += n; 2*seen >= total {
			return math.Ldexp(1, length)
		}
	}
	return 0
}
