package ulog

import (
	"context"

	"github.com/unspool/unspool/sdk"
)

// Traffic implements [sdk.TrafficMeter], in one pass that decodes no message.
func (f *file) Traffic(ctx context.Context) (traffic sdk.Traffic, _ error) {
	p := &pass{file: f}
	for _, t := range f.topics {
		if t.err == nil {
			req := &sdk.Request{Topic: t.name}
			p.reqs, p.wanted, p.programs = append(p.reqs, req), append(p.wanted, t), append(p.programs, t.codec.Compile(req.Fields))
			traffic.Topics = append(traffic.Topics, sdk.TopicTraffic{Topic: t.name, Rows: t.rows()})
		}
	}
	w, gaps := newWorker(p), make([]sdk.GapFinder, len(p.wanted))
	tally := func(request int, b *topicBuffer) error {
		for _, m := range b.messages {
			traffic.Topics[request].Bytes += uint64(len(m.Data))
			gaps[request].Add(m.LogTime)
		}
		return context.Cause(ctx)
	}
	for at := range p.segmentReads() {
		if s := &f.segments[at.segment]; s.damage != nil {
			traffic.Warnings = append(traffic.Warnings, s.damage)
		}
		if err := w.load(at, tally); err != nil {
			return traffic, err
		}
	}
	for i, t := range p.wanted {
		if span, gap, exact := gaps[i].Result(); exact && t.timed {
			traffic.Topics[i].Span, traffic.Topics[i].LargestGap = span, gap
		}
	}
	return traffic, nil
}
