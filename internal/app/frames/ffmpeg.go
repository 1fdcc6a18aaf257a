package frames

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/util/atomicfile"
)

const (
	ticksPerSecond = 90_000
	// maxPause is the longest that a frame stays, so that a movie does not sit out the night between two recordings.
	maxPause = 10 * time.Second
)

// An encoder feeds ffmpeg. It sends IVF, the simplest container that gives each frame its time.
type encoder struct {
	ctx           context.Context
	stop          context.CancelFunc
	program, path string
	file          *atomicfile.File

	// cmd is nil until the first frame.
	cmd        *exec.Cmd
	in         io.WriteCloser
	complaints head
	last, tick int64
	elapsed    time.Duration
}

func newEncoder(ctx context.Context, path string, atExit func(func())) (*encoder, error) {
	program, err := exec.LookPath("ffmpeg")
	if err != nil {
		return nil, fault.New(fault.InvalidRequest, "a movie needs ffmpeg, which is not on the PATH; install it (apt install ffmpeg, brew install ffmpeg or winget install ffmpeg), or give -o a folder")
	}
	e := &encoder{program: program, path: path}
	if e.file, err = atomicfile.Create(path); err != nil {
		return nil, err
	}
	e.ctx, e.stop = context.WithCancel(ctx)
	atExit(e.file.Abort)
	return e, nil
}

func (e *encoder) start(first frame) error {
	decoder := map[string]string{"jpg": "mjpeg", "png": "png", "webp": "webp", "tiff": "tiff", "h264": "h264", "h265": "hevc"}[first.extension]
	if decoder == "" {
		return fault.New(fault.InvalidRequest, "the frames are .%s files, of which no movie can be made; give -o a folder", first.extension)
	}
	// Players need even sizes, and colour at half the resolution.
	coding := "-xerror -vf pad=ceil(iw/2)*2:ceil(ih/2)*2 -pix_fmt yuv420p -vsync vfr -enc_time_base 1:60000"
	switch decoder {
	case "h264":
		coding = "-c:v copy"
	case "hevc":
		coding = "-c:v copy -tag:v hvc1"
	}
	args := strings.Fields("-v error -y -f ivf -c:v " + decoder + " -i pipe:0 " + coding + " -movflags +faststart -f mp4")
	// The prefix keeps a name with a colon or a dash from being read as anything but a file's.
	cmd := exec.CommandContext(e.ctx, e.program, append(args, "file:"+e.file.Name())...)
	cmd.Stderr = &e.complaints
	var err error
	if e.in, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return e.failure(err)
	}
	e.cmd, e.last, e.tick = cmd, first.time, -1
	// After the signature, version and length come the codec and the size, which ffmpeg learns otherwise.
	header := append([]byte("DKIF\x00\x00\x20\x00"), make([]byte, 24)...)
	binary.LittleEndian.PutUint32(header[16:], ticksPerSecond)
	binary.LittleEndian.PutUint32(header[20:], 1)
	return e.send(header)
}

func (e *encoder) write(f frame) error {
	if e.cmd == nil {
		if err := e.start(f); err != nil {
			return err
		}
	}
	e.elapsed += time.Duration(min(uint64(f.time-e.last), uint64(maxPause)))
	// Frames that share a time are set a millisecond apart, since ffmpeg would drop all but one.
	if tick := e.elapsed.Microseconds() * ticksPerSecond / 1e6; e.tick < 0 {
		e.tick = tick
	} else {
		e.tick = max(tick, e.tick+ticksPerSecond/1000)
	}
	e.last = f.time
	var header [12]byte
	binary.LittleEndian.PutUint32(header[:], uint32(len(f.data)))
	binary.LittleEndian.PutUint64(header[4:], uint64(e.tick))
	if err := e.send(header[:]); err != nil {
		return err
	}
	return e.send(f.data)
}

func (e *encoder) send(data []byte) error {
	if _, err := e.in.Write(data); err != nil {
		return e.failure(cmp.Or(e.wait(), err))
	}
	return nil
}

func (e *encoder) wait() error {
	cmd := e.cmd
	e.cmd = nil
	return cmp.Or(e.in.Close(), cmd.Wait())
}

func (e *encoder) commit() error {
	if err := e.wait(); err != nil {
		return e.failure(err)
	}
	return e.file.Commit()
}

// abort does nothing after a commit.
func (e *encoder) abort() {
	if e.stop(); e.cmd != nil {
		_ = e.wait() // It was killed.
	}
	e.file.Abort()
}

func (e *encoder) failure(err error) error {
	if e.ctx.Err() != nil {
		return e.ctx.Err()
	}
	said := strings.Join(strings.Fields(string(e.complaints)), " ")
	return fault.New(fault.OutputError, "ffmpeg failed: %s; to see the frames themselves, give -o a folder", cmp.Or(said, err.Error())).InFile(e.path)
}

// A head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), 400-len(*h))]...)
	return len(p), nil
}
