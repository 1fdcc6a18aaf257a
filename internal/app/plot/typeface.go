package plot

import (
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
)

// pixelRatio is how many pixels of a PNG make one CSS pixel.
const pixelRatio = 2

// A typeface has a face for each size of text. It is parsed for each picture, and never at
// start-up, which every plugin process would pay for.
type typeface struct{ faces map[float64]font.Face }

func newTypeface() (*typeface, error) {
	parsed, err := opentype.Parse(goregular.TTF)
	if err != nil {
		return nil, err
	}
	t := &typeface{faces: map[float64]font.Face{}}
	for _, size := range []float64{textSize, titleSize} {
		if t.faces[size], err = opentype.NewFace(parsed, &opentype.FaceOptions{Size: size, DPI: 72 * pixelRatio}); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *typeface) width(text string, size float64) float64 {
	return float64(font.MeasureString(t.faces[size], text).Ceil()) / pixelRatio
}
