package container

import "encoding/binary"

// Metadata is the pairs of strings that a log stores with a channel, each string after its
// length in 4 bytes, as in MCAP. Unlike a map it can be compared, and costs little until it is used.
type Metadata string

// Pack returns the metadata of keys and values, which alternate.
func Pack(pairs ...string) Metadata {
	var b []byte
	for _, s := range pairs {
		b = append(binary.LittleEndian.AppendUint32(b, uint32(len(s))), s...)
	}
	return Metadata(b)
}

// Map returns the pairs, up to the first that is broken. Of two with one key, the first counts.
func (m Metadata) Map() map[string]string {
	pairs := map[string]string{}
	for {
		key, rest, _ := m.cut()
		value, rest, ok := rest.cut()
		if !ok {
			return pairs
		}
		if _, repeated := pairs[key]; !repeated {
			pairs[key] = value
		}
		m = rest
	}
}

func (m Metadata) cut() (first string, rest Metadata, ok bool) {
	if len(m) < 4 {
		return "", "", false
	}
	n := binary.LittleEndian.Uint32([]byte(m[:4]))
	if m = m[4:]; uint64(n) > uint64(len(m)) {
		return "", "", false
	}
	return string(m[:n]), m[n:], true
}
