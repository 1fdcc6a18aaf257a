package camera

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/unspool/unspool/core/fault"
)

const depthHeader = "\x00\x00\x00\x00" + "\x00\x00\xc0\x40" + "\x00\x00\x80\x3f" // 6 / (inverse - 1)

// rvl is 0, 3, 2: one zero and two others, which differ by +3 and -1.
const rvl = "\x03\x00\x00\x00\x01\x00\x00\x00" + "\x00\x00\x61\x12"

func TestPixels(t *testing.T) {
	for name, c := range map[string]struct {
		image Image
		want  string
	}{
		"padded bgr":    {Raw{"bgr8", 2, 1, 4, false, []byte("abc.def.")}, "cbafed"},
		"big-endian":    {Raw{"16UC1", 1, 2, 0, true, []byte("abcd")}, "badc"},
		"bgra16":        {Raw{"bgra16", 1, 1, 8, false, []byte("bBgGrRaA")}, "rRgGbBaA"},
		"uyvy":          {Raw{"yuv422", 1, 2, 4, false, []byte{128, 16, 128, 235}}, "\x00\x00\x00\xff\xff\xff"},
		"red nv21":      {Raw{"nv21", 2, 2, 2, false, []byte{81, 81, 81, 81, 240, 90}}, strings.Repeat("\xfe\x00\x00", 4)},
		"bayer":         {Raw{"bayer_grbg8", 4, 4, 4, false, []byte("grgrbgbggrgrbgbg")}, strings.Repeat("rgb", 16)},
		"rvl":           {Compressed{"16UC1; compressedDepth rvl", []byte(depthHeader + rvl)}, "\x00\x00\x03\x00\x02\x00"},
		"inverse depth": {Compressed{"32FC1; compressedDepth rvl", []byte(depthHeader + rvl)}, "\x00\x00\xc0\x7f\x00\x00\x40\x40\x00\x00\xc0\x40"},
	} {
		if p, err := c.image.Pixels(); err != nil || string(p.Data) != c.want {
			t.Errorf("%s: %q, %v", name, p.Data, err)
		}
	}
}

func TestPNGKeepsEveryBit(t *testing.T) {
	for name, size := range map[string]int{"mono8": 1, "mono16": 2, "rgb8": 3, "rgb16": 6, "rgba8": 4, "rgba16": 8} {
		data := make([]byte, 6*size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		file, extension, err := Raw{Encoding: name, Height: 2, Width: 3, Data: data}.File()
		if err != nil || extension != "png" {
			t.Fatal(name, extension, err)
		}
		for _, c := range []Compressed{{"jpeg", file}, {"16UC1; compressedDepth", append([]byte(depthHeader), file...)}} {
			if p, err := c.Pixels(); err != nil || p.Height != 2 || !bytes.Equal(p.Data, data) {
				t.Errorf("%s as %s: %v, %v", name, c.Format, p, err)
			}
		}
	}
}

func TestFalseSizesAreDamage(t *testing.T) {
	for i, image := range []Image{
		Raw{"rgb8", 1 << 32, 1 << 32, 1 << 32, false, []byte("abc")},
		Raw{"mono8", 2, 1, 9, false, []byte("abc")},
		Raw{"mono8", 0, 0, 0, false, []byte("abc")},
		Raw{"yuyv", 1, 1, 2, false, []byte("ab")},
		Raw{},
		Compressed{"jpeg", nil},
		Compressed{"jpeg", []byte("\xff\xd8\xff\xc0\x00\x0b\x08\xff\xff\xff\xff\x01\x01\x11\x00\xff\xda\x00\x08")},
		Compressed{"16UC1; compressedDepth rvl", []byte(depthHeader + "\xff\xff\x00\x00\xff\xff\x00\x00" + rvl[8:])},
	} {
		if _, err := image.Pixels(); err == nil || err.Kind != fault.CorruptFile {
			t.Errorf("image %d: %v", i, err)
		}
	}
}
