package stream

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/unspool/unspool/core/fault"
)

// A checkpoint is a header and then a line for each commit. In version 1 a line is the commit's
// JSON. In version 2 it is the CRC-32C of the rest, the commit's number, and that JSON.
const (
	checkpointHeader  = "unspool-checkpoint %d\n"
	uncheckedVersion  = 1
	checkpointVersion = 2
)

// blanks are what an editor may add around a line. A vertical tab is not among them: it is a
// line feed with one bit changed.
const blanks = " \t\r\n"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A commit is one line of a checkpoint.
type commit struct {
	Changes storedOffset    `json:"changes"`
	Note    json.RawMessage `json:"note,omitempty"`
	// number counts the commits at the checkpoint's path, and is zero in version 1.
	number uint64
}

func (c commit) line() ([]byte, error) {
	text, err := json.Marshal(c)
	body := fmt.Appendf(nil, "%d %s", c.number, text)
	return fmt.Appendf(nil, "%08x %s\n", crc32.Checksum(body, castagnoli), body), err
}

func parseCommit(line []byte, version int) (c commit, err error) {
	if version == uncheckedVersion {
		// Without a checksum, an unknown key is the only trace of damage to a key.
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.DisallowUnknownFields()
		if err = decoder.Decode(&c); err == nil && decoder.InputOffset() < int64(len(line)) {
			err = errors.New("something follows its end")
		}
		return c, err
	}
	sum, body, _ := bytes.Cut(line, []byte(" "))
	if string(sum) != fmt.Sprintf("%08x", crc32.Checksum(body, castagnoli)) {
		return c, errors.New("its checksum does not match")
	}
	number, text, _ := bytes.Cut(body, []byte(" "))
	return c, errors.Join(json.Unmarshal(number, &c.number), json.Unmarshal(text, &c))
}

// A journal is what the commits of a checkpoint add up to.
type journal struct {
	offset Offset
	note   json.RawMessage
	// number is that of the last commit.
	number uint64
}

// parseJournal also reports whether the data ends in half a line, which it passes over.
func parseJournal(data []byte) (j journal, torn bool, _ error) {
	header, rest, _ := bytes.Cut(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("\n"))
	var version int
	if _, err := fmt.Sscanf(string(bytes.Trim(header, blanks))+"\n", checkpointHeader, &version); err != nil {
		return j, false, fault.New(fault.InvalidRequest, "it is not a checkpoint, and is left alone; name another file")
	} else if version != checkpointVersion && version != uncheckedVersion {
		return j, false, fault.New(fault.InvalidRequest, "it has version %d, and this unspool knows up to %d; use the one that wrote it", version, checkpointVersion)
	}
	lineNumber := 1
	for line := range bytes.Lines(rest) {
		text := bytes.Trim(line, blanks)
		if lineNumber++; len(text) == 0 {
			continue
		}
		next, err := parseCommit(text, version)
		if torn = err != nil && !bytes.HasSuffix(line, []byte("\n")); torn {
			break
		}
		if err == nil {
			err = j.apply(next)
		}
		if err != nil {
			return j, false, damaged("line %d cannot be used (%v)", lineNumber, err)
		}
	}
	if j.offset.IsZero() {
		return j, false, damaged("it has no whole first offset")
	}
	if j.offset.unchecked = version == uncheckedVersion; j.offset.unchecked {
		return j, torn, j.offset.checkDistinct()
	}
	return j, torn, nil
}

func (j *journal) apply(c commit) error {
	if j.number != 0 && c.number != j.number+1 {
		return fmt.Errorf("commit %d follows commit %d", c.number, j.number)
	}
	j.number, j.note = c.number, c.Note
	return c.Changes.applyTo(&j.offset)
}

func damaged(format string, args ...any) *fault.Error {
	return fault.New(fault.InvalidRequest, "the checkpoint is damaged: %s; restore it, or start a new one", fmt.Sprintf(format, args...))
}
