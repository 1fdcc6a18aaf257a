package jsonl

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec/json"
)

const (
	// maxTopics stops a key such as a time from making a topic of every line.
	maxTopics = 10_000
	// maxBounds is how many columns of a run keep their bounds. A time is among the first.
	maxBounds = 16
)

// A blockSurvey is what one block holds. Its line numbers and offsets count within it.
type blockSurvey struct {
	size, lines int64
	topics      []*topicSurvey
	damage      damage
	// isCut is set if the last line has no end and is not whole.
	isCut bool
	// err is about the line errLine.
	err     error
	errLine int64
}

type topicSurvey struct {
	name   string
	rows   uint64
	survey *json.Survey
}

// survey extends the index to the file's end.
func (f *file) survey(ctx context.Context) error {
	x := &f.index
	x.Size = f.src.Size()
	end, err := sdk.TrimZeros(ctx, f.src, x.Size)
	if err != nil {
		return err
	}
	m := newMerger(x)
	if err := f.surveyBlocks(ctx, end, m.add); err != nil {
		return err
	}
	if end < x.Size && x.Cut == "" && !f.growing {
		x.Cut = fmt.Sprintf("its last %d bytes are zeros, so lines may be missing after line %d", x.Size-end, x.Lines)
	}
	return m.finish()
}

// surveyBlocks surveys blocks in parallel, and hands them to each in order.
func (f *file) surveyBlocks(ctx context.Context, end int64, each func(*blockSurvey) error) error {
	var workers sync.WaitGroup
	defer workers.Wait()
	var pending []chan *blockSurvey
	for offset := f.index.Offset; offset < end || len(pending) > 0; {
		if offset >= end || len(pending) > runtime.GOMAXPROCS(0) {
			if err := each(<-pending[0]); err != nil {
				return err
			}
			pending = pending[1:]
			continue
		}
		data, err := f.nextBlock(ctx, offset, end)
		if err != nil {
			return err
		}
		if offset += int64(len(data)); len(data) == 0 {
			end = offset
			continue
		}
		result := make(chan *blockSurvey, 1)
		pending = append(pending, result)
		workers.Go(func() {
			defer column.Free(data)
			result <- f.surveyBlock(data)
		})
	}
	return nil
}

func (f *file) surveyBlock(data []byte) *blockSurvey {
	s := &blockSurvey{size: int64(len(data)), lines: int64(bytes.Count(data, []byte("\n")))}
	byName := map[string]*topicSurvey{}
	var t *topicSurvey
	for l := range lines(data) {
		if name := f.topicOf(l.text); t == nil || t.name != string(name) {
			if t = byName[string(name)]; t == nil {
				t = &topicSurvey{name: string(name), survey: json.NewSurvey(f.limits)}
			}
		}
		switch err := t.survey.Add(l.text); {
		case int64(len(l.text)) > f.limits.RecordBytes:
			s.err, s.errLine = f.lineTooLong(), l.number
			return s
		case err == nil:
			if t.rows++; t.rows == 1 {
				byName[t.name], s.topics = t, append(s.topics, t)
			}
		case errors.Is(err, fault.LimitExceeded):
			s.err, s.errLine = err, l.number
			return s
		case l.number == s.lines && bytes.HasPrefix(bytes.TrimLeft(l.text, " \t"+byteOrderMark), []byte("{")):
			s.isCut = true
		default:
			if s.damage.Count++; s.damage.Count == 1 {
				s.damage.Line, s.damage.Offset, s.damage.Cause = l.number, l.offset, err.Error()
			}
		}
	}
	return s
}

// A merger adds the surveys of blocks to an index.
type merger struct {
	*index
	byName map[string]*topicIndex
	// surveys lacks the topics from before a position, whose columns are settled.
	surveys map[string]*json.Survey
}

func newMerger(x *index) *merger {
	m := &merger{index: x, byName: map[string]*topicIndex{}, surveys: map[string]*json.Survey{}}
	for _, t := range x.Topics {
		m.byName[t.Name] = t
	}
	return m
}

func (m *merger) add(s *blockSurvey) error {
	b := block{Offset: m.Offset, Size: s.size, Line: m.Lines + 1, Damaged: s.damage.Count > 0 || s.isCut}
	if s.err != nil {
		return fmt.Errorf("line %d: %w", b.Line+s.errLine, s.err)
	}
	for _, part := range s.topics {
		if err := m.addRun(part); err != nil {
			return err
		}
	}
	if m.Damage.Count == 0 && s.damage.Count > 0 {
		m.Damage = damage{Line: b.Line + s.damage.Line, Offset: b.Offset + s.damage.Offset, Cause: s.damage.Cause}
	}
	m.Damage.Count += s.damage.Count
	m.Blocks, m.Offset, m.Lines = append(m.Blocks, b), m.Offset+s.size, m.Lines+s.lines
	if s.isCut {
		m.Cut = fmt.Sprintf("line %d is unfinished, so the file is cut short and that line is left out", m.Lines+1)
	}
	return nil
}

func (m *merger) addRun(part *topicSurvey) error {
	t, known := m.byName[part.name]
	if !known {
		if len(m.Topics) == maxTopics {
			return fault.New(fault.LimitExceeded, "the key of --option topic has more than %d values; name a key that tells kinds of line apart", maxTopics)
		}
		t = &topicIndex{Name: part.name}
		m.Topics, m.byName[t.Name], m.surveys[t.Name] = append(m.Topics, t), t, part.survey
	}
	r := run{Block: len(m.Blocks), Rows: scan.Range{Start: t.Rows, End: t.Rows + part.rows}}
	for _, c := range part.survey.Columns() {
		if c.Min <= c.Max && len(r.Bounds) < maxBounds {
			r.Bounds = append(r.Bounds, bound{c.Name, c.Min, c.Max})
		}
	}
	t.Runs, t.Rows = append(t.Runs, r), r.Rows.End
	if whole := m.surveys[t.Name]; known && whole != nil {
		return whole.Merge(part.survey)
	}
	return nil
}

func (m *merger) finish() (err error) {
	for name, survey := range m.surveys {
		if m.byName[name].Survey, err = survey.MarshalBinary(); err != nil {
			return err
		}
	}
	return nil
}
