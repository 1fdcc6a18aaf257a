package plot

import (
	"bytes"
	"encoding/xml"
	"image/png"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var nanoseconds = timeAxis{unit: 1}

func TestSpikeSurvivesInAnyOrder(t *testing.T) {
	const rows, spike = 1_000_003, 654_321
	for _, stride := range []int64{1, rows - 1, 7919} {
		var s signal
		for i := range int64(rows) {
			at, y := i*stride%rows, 0.0
			if at == spike {
				y = 9
			}
			s.add(at, 0, y)
		}
		strokes := s.strokes(nanoseconds)
		if len(strokes) != 1 || len(strokes[0]) > 4*signalBins || !slices.Contains(strokes[0], point{spike, 9}) {
			t.Errorf("stride %d: want one short stroke with the spike, got %d strokes", stride, len(strokes))
		}
	}
}

func TestGapsBreakLines(t *testing.T) {
	for _, pause := range []int64{1e9, 1e15} {
		for _, r := range []reducer{new(signal), new(track)} {
			for i := range int64(1000) {
				r.add(i*1e7+i/500*pause, float64(i), 1)
			}
			if got := len(r.strokes(nanoseconds)); got != 2 {
				t.Errorf("%T with a pause of %d ns has %d strokes, want 2", r, pause, got)
			}
		}
	}
}

func TestTrackKeepsShapeAndOutlier(t *testing.T) {
	var k track
	outlier := point{7, -3}
	for i := range 500_000 {
		y, x := math.Sincos(float64(i) / 5000)
		if i == 400_000 {
			x, y = outlier.x, outlier.y
		}
		k.add(int64(i), x, y)
	}
	strokes := k.strokes(nanoseconds)
	if len(k.vertices) > exactVertices || !slices.Contains(slices.Concat(strokes...), outlier) {
		t.Errorf("want the outlier among few vertices, got %d", len(k.vertices))
	}
	if b := boundsOf(line{strokes: strokes[:1]}); b.width() < 1.98 || b.height() < 1.98 {
		t.Errorf("the first stroke spans %v, and not the circle", b)
	}
}

func TestAnyRangeIsDrawn(t *testing.T) {
	values := []float64{0, 5e-324, 1e-9, 1, math.Nextafter(1, 2), -3, 1.7e18, maxMagnitude, -maxMagnitude}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() float64 { return values[random.IntN(len(values))] }
	for i := range 500 {
		f := &Figure{oneScale: i%2 == 0, lines: []line{{strokes: [][]point{{{pick(), pick()}, {pick(), pick()}}}}}}
		var out bytes.Buffer
		if f.WriteSVG(&out) != nil || f.WriteText(&out, Terminal{}) != nil || strings.Contains(out.String(), "NaN") || strings.Contains(out.String(), "Inf") {
			t.Fatalf("%v gives\n%s", f.lines, &out)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const name = "</text><script>&\x1b[2J"
	l := line{name, [][]point{{{0, 0}, {1, 1}}}}
	f := &Figure{title: name, xLabel: name, yLabel: name, lines: slices.Repeat([]line{l}, maxLines)}
	var svg, text, picture bytes.Buffer
	if f.WriteSVG(&svg) != nil || f.WriteText(&text, Terminal{Width: 80}) != nil || f.WritePNG(&picture) != nil {
		t.Fatal("cannot draw")
	}
	var parsed struct {
		Text []string `xml:"text"`
	}
	if err := xml.Unmarshal(svg.Bytes(), &parsed); err != nil || !strings.HasPrefix(parsed.Text[len(parsed.Text)-1], "</text><script>&") {
		t.Errorf("the SVG has %q, %v", parsed.Text, err)
	}
	if strings.Contains(text.String(), "\x1b") {
		t.Error("an escape reaches the terminal")
	}
	if size, err := png.DecodeConfig(&picture); err != nil || size.Height <= pictureHeight*pixelRatio {
		t.Errorf("the PNG has no room for its legend: %v, %v", size, err)
	}
}
