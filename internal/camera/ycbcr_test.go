package camera

import (
	"bytes"
	"image"
	"image/draw"
	"math/rand/v2"
	"testing"
)

func TestYCbCrIsConvertedAsTheStandardLibraryDoes(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for ratio := range image.YCbCrSubsampleRatio410 + 1 {
		// The decoder gives a part of whole blocks.
		whole := image.NewYCbCr(image.Rect(0, 0, 64, 32), ratio)
		for _, plane := range [][]byte{whole.Y, whole.Cb, whole.Cr} {
			_, _ = random.Read(plane)
		}
		picture := whole.SubImage(image.Rect(0, 0, 61, 31))
		want := image.NewRGBA(picture.Bounds())
		draw.Draw(want, want.Rect, picture, image.Point{}, draw.Src)
		if !bytes.Equal(pixelsOf(picture).Data, pixelsOf(want).Data) {
			t.Errorf("%v differs", ratio)
		}
	}
}
