package record

// Peek returns the next n bytes without passing over them, or as many as the file has.
// They stay valid until Next is called. A loop can so check a record first, and search
// within one that is damaged for the next.
func (l *Log) Peek(n int) ([]byte, error) {
	if at := l.at; uint(n) <= uint(len(l.bytes)-at) {
		return l.bytes[at : at+n : at+n], nil
	}
	b, err := l.Bytes(int(min(int64(n), l.size-l.Offset())))
	l.at -= len(b)
	return b, err
}
