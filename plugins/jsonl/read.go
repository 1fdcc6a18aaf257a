package jsonl

import (
	"context"
	"sync"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec/json"
)

func (f *file) Read(ctx context.Context, req *sdk.Request, out sdk.Sink) error {
	return f.ReadTopics(ctx, []*sdk.Request{req}, []sdk.Sink{out})
}

// A share is the rows that one request has in a block.
type share struct {
	request int
	run
}

// A topicRead is what the jobs of one request have in common.
type topicRead struct {
	topic   *topic
	writers sync.Pool
}

func (f *file) ReadTopics(ctx context.Context, reqs []*sdk.Request, outs []sdk.Sink) error {
	reads, shares := make([]topicRead, len(reqs)), make([][]share, len(f.index.Blocks))
	sinks := make([]sdk.Sink, len(outs))
	for i, req := range reqs {
		t, err := f.topicNamed(req.Topic)
		if err != nil {
			return err
		}
		program := t.rowType.Compile(req.Fields)
		reads[i].topic, reads[i].writers.New = t, func() any { return newWriter(f, t, req, program) }
		sinks[i] = &onceSink{Sink: outs[i], warned: map[fault.Kind]bool{}}
		for _, r := range t.index.Runs {
			if req.Rows.Overlaps(r.Rows) {
				shares[r.Block] = append(shares[r.Block], share{i, r})
			}
		}
	}
	return sdk.InOrderTopics(ctx, reqs, sinks, func(yield func(sdk.TopicsJob) bool) {
		for i, b := range f.index.Blocks {
			job := func(_ context.Context, outs []sdk.Sink) error { return f.readBlock(b, shares[i], reads, outs) }
			if len(shares[i]) > 0 && !yield(job) {
				return
			}
		}
	})
}

func (f *file) readBlock(b block, shares []share, reads []topicRead, outs []sdk.Sink) error {
	data := column.Alloc(int(b.Size))
	defer column.Free(data)
	if err := sdk.ReadFull(f.src, data, b.Offset); err != nil {
		return err
	}
	writers, byTopic := make([]*writer, len(shares)), map[string][]*writer{}
	for i, s := range shares {
		read := &reads[s.request]
		writers[i] = read.writers.Get().(*writer)
		writers[i].start(outs[s.request], b, s.Rows.Start)
		byTopic[read.topic.index.Name] = append(byTopic[read.topic.index.Name], writers[i])
	}
	if err := f.dealLines(b, data, byTopic); err != nil {
		return err
	}
	for i, s := range shares {
		if writers[i].nextRow != s.Rows.End {
			return fault.New(fault.SourceChanged, "its lines have changed since it was opened; read it again").AtOffset(b.Offset)
		}
		if err := writers[i].finish(); err != nil {
			return err
		}
		reads[s.request].writers.Put(writers[i])
	}
	return nil
}

// dealLines hands each sound line to the writers of its topic.
func (f *file) dealLines(b block, data []byte, byTopic map[string][]*writer) error {
	// The same check as when the file was opened tells which lines were left out.
	checkers, writers := map[string]*json.Survey{}, byTopic[""]
	for l := range lines(data) {
		name := f.topicOf(l.text)
		if f.topicKey != "" {
			writers = byTopic[string(name)]
		}
		if b.Damaged && len(writers) > 0 {
			if checkers[string(name)] == nil {
				checkers[string(name)] = json.NewSurvey(f.limits)
			}
			if checkers[string(name)].Add(l.text) != nil {
				continue
			}
		}
		for _, w := range writers {
			if err := w.add(l); err != nil {
				return err
			}
		}
	}
	return nil
}

// A onceSink passes on the first warning of each kind.
type onceSink struct {
	sdk.Sink
	warned map[fault.Kind]bool
}

func (s *onceSink) Warn(warning *fault.Error) error {
	if s.warned[warning.Kind] {
		return nil
	}
	s.warned[warning.Kind] = true
	return s.Sink.Warn(warning)
}
