package output

import "io"

const (
	// directSize is where a copy starts to cost more than a system call.
	directSize = 16 << 10
	// gatherSize is how many bytes are collected for one system call.
	gatherSize = 256 << 10
)

// A sink gathers small writes and passes large ones on uncopied, where a
// bufio.Writer would copy their start. It keeps the first error and writes
// nothing after it. It has no Close, so no library can close what is under it.
type sink struct {
	w       io.Writer
	pending []byte
	err     error
}

func (s *sink) Write(p []byte) (int, error) {
	if len(p) >= directSize {
		s.flush()
		s.send(p)
	} else if s.pending = append(s.pending, p...); len(s.pending) >= gatherSize {
		s.flush()
	}
	if s.err != nil {
		return 0, s.err
	}
	return len(p), nil
}

func (s *sink) flush() {
	s.send(s.pending)
	s.pending = s.pending[:0]
}

func (s *sink) send(p []byte) {
	if s.err == nil && len(p) > 0 {
		_, s.err = s.w.Write(p)
	}
}
