package serve

import (
	"encoding/binary"
	"encoding/json"

	"github.com/unspool/unspool/core/fault"
)

// framesMediaType, as a request's Accept, asks for a body in which warnings and a late error
// come whole among the data. A header holds few warnings, and a broken connection gives no cause.
const framesMediaType = "application/vnd.unspool.frames.v1"

// A frame is one of these bytes, the size of its content as a little-endian uint64, and the content.
const dataFrame, warningsFrame, endFrame = 'D', 'W', 'E'

// A frameReport is the content of a frame that is not data.
type frameReport struct {
	Warnings []json.RawMessage `json:"warnings,omitempty"`
	Error    *fault.Error      `json:"error,omitempty"`
}

func appendFrameHeader(to []byte, kind byte, size int) []byte {
	return binary.LittleEndian.AppendUint64(append(to, kind), uint64(size))
}

func (r frameReport) frame(kind byte) []byte {
	content, _ := json.Marshal(r) // It has only text and integers.
	return append(appendFrameHeader(nil, kind, len(content)), content...)
}

// Write sends a part of the result.
func (x *exchange) Write(p []byte) (int, error) {
	if x.framed {
		var before []byte
		if due := x.warnings.take(); due != nil {
			before = frameReport{Warnings: due}.frame(warningsFrame)
		}
		if _, err := x.writeBody(appendFrameHeader(before, dataFrame, len(p))); err != nil {
			return 0, err
		}
	}
	return x.writeBody(p)
}

// endFrames completes a framed response, whose last frame has the failure if there is one.
func (x *exchange) endFrames(failure error) error {
	report := frameReport{Warnings: x.warnings.take()}
	if failure != nil {
		report.Error = x.server.redactor.fault(x.faultOf(failure))
		report.Error.Message = clip(report.Error.Message, 16<<10)
	}
	if !x.started {
		x.held = append(x.held, report.frame(endFrame)...)
		return x.end()
	}
	x.allowWrites(x.server.config.StallTimeout)
	return x.put(report.frame(endFrame))
}
