package video

import "testing"

func stream(units ...string) (data []byte) {
	for i, unit := range units {
		data = append(append(data, "\x00\x00\x00\x01"[i%2:]...), unit...)
	}
	return data
}

func TestKeyframes(t *testing.T) {
	for name, c := range map[string]struct {
		codec           Codec
		data            []byte
		key, parameters bool
	}{
		"IDR":            {H264, stream("\x09\x10", "\x67\x42", "\x68\xce", "\x65\x88"), true, true},
		"bare IDR":       {H264, stream("\x25\xb8"), true, false},
		"predicted":      {H264, stream("\x09\x30", "\x41\x9a"), false, false},
		"repeated sets":  {H264, stream("\x67\x42", "\x68\xce", "\x41\x9a"), false, true},
		"recovery point": {H264, stream("\x06\x06\x01\xc4", "\x41\x88"), true, false},
		"lone intra":     {H264, stream("\x41\x88"), false, false},
		"only sets":      {H264, stream("\x67\x42", "\x68\xce"), false, true},
		"H.265 IDR":      {H265, stream("\x40\x01", "\x42\x01", "\x44\x01", "\x26\x01"), true, true},
		"H.265 CRA":      {H265, stream("\x2a\x01"), true, false},
		"H.265 trailing": {H265, stream("\x46\x01", "\x02\x01"), false, false},
		"cut short":      {H264, stream("\x65"), false, false},
		"empty":          {H265, nil, false, false},
		"no codec":       {"", stream("\x67\x42", "\x65\x88"), false, false},
	} {
		if key, parameters := c.codec.HasKeyframe(c.data), c.codec.HasParameters(c.data); key != c.key || parameters != c.parameters {
			t.Errorf("%s: keyframe %v, parameters %v", name, key, parameters)
		}
	}
}

func TestCodecOf(t *testing.T) {
	for format, want := range map[string]Codec{"h264": H264, "H.264": H264, "libx264": H264, "hevc_nvenc;bgr8": H265, "h265": H265, "jpeg": "", "av1": "", "": ""} {
		if got := CodecOf(format); got != want {
			t.Errorf("CodecOf(%q) = %q, want %q", format, got, want)
		}
	}
}
