package camera

import (
	"slices"
	"strconv"
	"strings"

	"github.com/unspool/unspool/core/fault"
)

// Raw is a message that holds pixels. Its sizes are at most 2³².
type Raw struct {
	// Encoding is one of sensor_msgs/image_encodings, in any case.
	Encoding string
	// Step is the bytes from one row to the next.
	Height, Width, Step int64
	BigEndian           bool
	Data                []byte
}

// An encoding says how pixels are stored.
type encoding struct {
	channels int
	sample   Sample
	// chromaRows is how many rows of colour follow each two rows of brightness.
	chromaRows int64
	// evenWidth is set if two pixels share their colour.
	evenWidth bool
	// toRGB, unless it is nil, converts the stored samples, which it must not change.
	toRGB func(Pixels) Pixels
}

func encodingNamed(name string) (encoding, bool) {
	switch name {
	case "yuv422", "uyvy":
		return encoding{2, uint8Sample, 0, true, packedYUV(1, 0)}, true
	case "yuv422_yuy2", "yuyv", "yuy2":
		return encoding{2, uint8Sample, 0, true, packedYUV(0, 1)}, true
	case "nv12":
		return encoding{1, uint8Sample, 1, true, planarYUV(0)}, true
	case "nv21":
		return encoding{1, uint8Sample, 1, true, planarYUV(1)}, true
	}
	e := encoding{sample: uint8Sample}
	layout, ok := strings.CutSuffix(name, "8")
	if !ok {
		if layout, ok = strings.CutSuffix(name, "16"); !ok {
			return matrixEncoding(name)
		}
		e.sample = uint16Sample
	}
	switch layout {
	case "mono":
		e.channels = 1
	case "rgb", "rgba":
		e.channels = len(layout)
	case "bgr", "bgra":
		e.channels, e.toRGB = len(layout), swapRedAndBlue
	case "bayer_rggb", "bayer_grbg", "bayer_gbrg", "bayer_bggr":
		e.channels, e.toRGB = 1, demosaic(strings.IndexByte(strings.TrimPrefix(layout, "bayer_"), 'r'))
	default:
		return matrixEncoding(name)
	}
	return e, true
}

// matrixEncoding reads one of OpenCV's types, such as 16uc1.
func matrixEncoding(name string) (encoding, bool) {
	depth, count, _ := strings.Cut(name, "c")
	sample, ok := map[string]Sample{
		"8u": uint8Sample, "16u": uint16Sample, "32f": float32Sample,
		"8s": {"int8", 1}, "16s": {"int16", 2}, "32s": {"int32", 4}, "64f": {"float64", 8},
	}[depth]
	channels, err := strconv.ParseUint(count, 10, 9)
	e := encoding{channels: int(channels), sample: sample}
	if channels > 1 && fitsPNG(e.channels, sample) {
		e.toRGB = swapRedAndBlue // OpenCV's order is BGR.
	}
	return e, ok && err == nil && channels > 0
}

// File implements [Image].
func (r Raw) File() ([]byte, string, *fault.Error) { return fileOf(r.Pixels()) }

// Pixels implements [Image].
func (r Raw) Pixels() (Pixels, *fault.Error) {
	e, ok := encodingNamed(strings.ToLower(strings.TrimSpace(r.Encoding)))
	if !ok && len(r.Data) > 0 {
		return Pixels{}, fault.New(fault.UnsupportedEncoding, "the image's encoding %.60q is none of rgb, bgr, mono, bayer, uyvy, yuyv, nv12, nv21 and OpenCV's types; read the topic's data field for its bytes", r.Encoding)
	}
	p, err := r.stored(e)
	if err == nil && e.toRGB != nil {
		p = e.toRGB(p)
	}
	return p, err
}

// stored returns the samples without padding, once the data is known to hold them.
func (r Raw) stored(e encoding) (Pixels, *fault.Error) {
	size, pixelBytes := int64(len(r.Data)), int64(e.channels*e.sample.size)
	rows, rowBytes, step := r.Height+r.Height/2*e.chromaRows, r.Width*pixelBytes, r.Step
	if size == 0 || rows > 0 && rowBytes > size/rows {
		return Pixels{}, tooShort(len(r.Data), r.Height, r.Width)
	}
	if e.toRGB != nil {
		pixelBytes = max(pixelBytes, 3*int64(e.sample.size))
	}
	if err := checkLimit(r.Height, r.Width, pixelBytes); err != nil {
		return Pixels{}, err
	}
	if e.evenWidth && r.Width%2 == 1 || e.chromaRows > 0 && r.Height%2 == 1 {
		return Pixels{}, fault.New(fault.CorruptFile, "the image has %d × %d pixels, but those of %.60q come in pairs", r.Width, r.Height, r.Encoding)
	}
	// Writers get the step wrong, which does no harm if the data has no room for padding.
	if size == rows*rowBytes {
		step = rowBytes
	}
	if step < rowBytes || (rows-1)*step+rowBytes > size {
		return Pixels{}, fault.New(fault.CorruptFile, "the image's data has %d bytes, which are not %d rows of %d bytes that start %d apart", size, rows, rowBytes, step)
	}
	p := Pixels{int(rows), int(r.Width), e.channels, e.sample, r.Data[:rows*rowBytes]}
	swap := r.BigEndian && e.sample.size > 1
	if step != rowBytes || swap {
		p.Data = make([]byte, 0, rows*rowBytes)
		for row := range rows {
			p.Data = append(p.Data, r.Data[row*step:][:rowBytes]...)
		}
	}
	if swap {
		swapBytes(p.Data, e.sample.size)
	}
	return p, nil
}

func swapBytes(samples []byte, size int) {
	for sample := range slices.Chunk(samples, size) {
		slices.Reverse(sample)
	}
}
