package vector

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/unspool/unspool/plugins/can/internal/bus"
)

const (
	objectMagic     = "LOBJ"
	baseHeaderSize  = 16 // The magic, the header's size and version, the object's size and type.
	timedHeaderSize = 32 // Those, and the time with its unit.
	maxPadding      = 4
	maxFrameObject  = 4096 // Far above any real one. It bounds what waits for the next container.
	tenMicroseconds = 1    // The unit of an object's time; any other value is nanoseconds.
)

var errNoObject = errors.New("there is no BLF object where one should start")

// objectHeader reads the first baseHeaderSize bytes of an object.
func objectHeader(b []byte) (size int, objectType uint32, ok bool) {
	size, objectType = int(le.Uint32(b[8:])), le.Uint32(b[12:])
	ok = string(b[:len(objectMagic)]) == objectMagic && size >= baseHeaderSize &&
		(size <= maxFrameObject || fixedSize(objectType) == 0)
	return size, objectType, ok
}

// streamState is what one container leaves for the next.
type streamState struct {
	Start   int64  // The header's date. A writer fills it in last, which must not move a follower's clock.
	Pending []byte // The start of an object.
	Skip    int    // The bytes still to come of an object that is no frame.
	Lost    bool   // After damage, the next object has to be searched for.
}

// An objectStream finds the frames in the contents of all containers, which are
// one stream of objects, divided at any byte.
type objectStream struct {
	streamState

	emit   func(*bus.Frame)
	warn   func(error)
	parser objectParser
	joined []byte
}

func (s *objectStream) write(content []byte) {
	if len(s.Pending) > 0 {
		s.joined = append(append(s.joined[:0], s.Pending...), content...)
		content = s.joined
	}
	for {
		skipped := min(s.Skip, len(content))
		s.Skip -= skipped
		if content = s.seek(content[skipped:]); len(content) < baseHeaderSize {
			break
		}
		size, objectType, ok := objectHeader(content)
		if !ok {
			s.lose(errNoObject)
			content = content[1:]
			continue
		}
		s.Lost = false
		if fixedSize(objectType) > 0 {
			if size > len(content) {
				break
			}
			s.readObject(objectType, content[:size])
		}
		s.Skip = size
	}
	s.Pending = append(s.Pending[:0], content...)
}

// seek passes over padding, whose length depends on the object's type and the writer, or over damage.
func (s *objectStream) seek(content []byte) []byte {
	at := bytes.Index(content, []byte(objectMagic))
	if at < 0 {
		if len(content) < maxPadding+len(objectMagic) {
			return content
		}
		s.lose(errNoObject)
		return content[len(content)-len(objectMagic)+1:]
	}
	if at > maxPadding {
		s.lose(errNoObject)
	}
	return content[at:]
}

// lose reports damage, once until the next whole object, and forgets the object that it hit.
func (s *objectStream) lose(err error) {
	if !s.Lost {
		s.warn(err)
	}
	s.streamState = streamState{Start: s.Start, Lost: true}
}

// unfinished reports whether the stream ends inside an object.
func (s *objectStream) unfinished() bool { return s.Skip > 0 || len(s.Pending) > maxPadding }

// readObject emits a whole object, if it is a frame.
func (s *objectStream) readObject(objectType uint32, object []byte) {
	need, headerSize := fixedSize(objectType), int(le.Uint16(object[4:]))
	if need == 0 {
		return
	}
	if headerSize < timedHeaderSize || len(object) < headerSize+need {
		s.warn(fmt.Errorf("an object of type %d is too short for a frame: %d bytes, with a header of %d", objectType, len(object), headerSize))
		return
	}
	ticks, unit := le.Uint64(object[24:]), uint64(1)
	if le.Uint32(object[16:]) == tenMicroseconds {
		unit = 10_000
	}
	if ticks > uint64(math.MaxInt64-max(s.Start, 0))/unit {
		s.warn(errTimeRange)
		return
	}
	s.parser.parse(objectType, headerSize, object[headerSize:])
	s.parser.frame.Time = s.Start + int64(ticks*unit)
	s.emit(&s.parser.frame)
}
