// Package video tells where a decoder can start in an H.264 or H.265 stream. It reads the
// Annex B form, with a start code before each unit, which is what logs store.
package video

import (
	"bytes"
	"iter"
	"strings"
	"unicode"
)

// A Codec is a video coding, by a name that is also the extension of its bare stream.
type Codec string

// The codings that the package reads.
const (
	H264 Codec = "h264"
	H265 Codec = "h265"
)

// CodecOf returns the coding that a message's free-text format names, as "h264", "H.265",
// "libx264" and "hevc_nvenc;bgr8" do, or "" for any other.
func CodecOf(format string) Codec {
	text := strings.NewReplacer("h.26", "h26", "h-26", "h26", "h_26", "h26").Replace(strings.ToLower(format))
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		switch word {
		case "h264", "x264", "libx264", "libx264rgb", "libopenh264", "avc", "avc1":
			return H264
		case "h265", "x265", "libx265", "hevc", "hvc1", "hev1":
			return H265
		}
	}
	return ""
}

// HasKeyframe reports whether data, the units of one message, holds a picture at which
// decoding can start: in H.264 an IDR picture or an intra picture marked as a recovery point
// or led by its parameter sets, and in H.265 an IRAP picture. It reads up to the first picture.
func (c Codec) HasKeyframe(data []byte) bool {
	entry := false
	for unit := range units(data) {
		switch kind := c.kind(unit); {
		case c == H265 && kind < 32:
			return kind >= 16 && kind <= 21
		case c != H264:
		case kind == 5:
			return true
		case kind == 1:
			return entry && isIntraSlice(unit[1:])
		case kind == 7, kind == 6 && unit[1] == recoveryPoint:
			entry = true
		}
	}
	return false
}

// HasParameters reports whether data holds a sequence parameter set ahead of its first picture.
// A decoder needs one before a keyframe; most writers repeat it in each.
func (c Codec) HasParameters(data []byte) bool { return c.Parameters(data) != nil }

// Parameters returns the part of data before its first picture, or nil if that holds no
// sequence parameter set.
func (c Codec) Parameters(data []byte) (head []byte) {
	for unit := range units(data) {
		switch kind := c.kind(unit); {
		case c == H264 && kind == 7, c == H265 && kind == 33:
			head = data
		case c == H264 && kind >= 1 && kind <= 5, c == H265 && kind < 32:
			return head[:min(len(head), len(data)-len(unit)-len(startCode))]
		}
	}
	return head
}

const startCode = "\x00\x00\x01"

// recoveryPoint is the type of an H.264 SEI message.
const recoveryPoint = 6

// kind returns a unit's nal_unit_type.
func (c Codec) kind(unit []byte) byte {
	if c == H265 {
		return unit[0] >> 1 & 0x3f
	}
	return unit[0] & 0x1f
}

// isIntraSlice reads the header of a picture's first slice: first_mb_in_slice, which is 0 and
// so one set bit, then slice_type, which is 2 (011) or 7 (0001000) for an I slice.
func isIntraSlice(header []byte) bool {
	return header[0]>>4 == 0b1_011 || header[0] == 0b1_0001000
}

// units yields what follows each start code, to the end of data, if that is two bytes or more.
// Not looking for a unit's end spares a pass over the picture.
func units(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for {
			_, data, _ = bytes.Cut(data, []byte(startCode))
			if len(data) < 2 || !yield(data) {
				return
			}
		}
	}
}
