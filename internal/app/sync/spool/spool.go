// Package spool executes the plans for several topics of a file in one pass over it, even if
// their steps read other topics.
//
// Each such input is recorded once, on a tape, and replayed to every plan. The pass records those
// of its own file. A step may need rows that lie further on than the plan's own, so each plan's
// own rows go through a queue that can grow. What exceeds the memory goes to temporary files.
package spool

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/registry"
)

// maxInputs bounds the open files. Past it, each plan reads an input of another file for itself.
const maxInputs = 16

// A pass is what the plans of one call of Run share.
type pass struct {
	// ctx ends when the last plan does.
	ctx      context.Context
	registry *registry.Registry
	start    time.Time
	options  core.Options
	uri      string
	window   scan.Window
	inputs   map[topicKey]*input

	taped, queued store
	recording     sync.WaitGroup
}

type topicKey struct{ uri, topic string }

// requestFor returns what an execution asks for to open a partition.
func (p *pass) requestFor(partition core.Partition) core.OpenRequest {
	task := partition.ScanTasks[0]
	uri, _ := p.options.URI(p.ctx, task.Object) // A catalog's objects need no locating.
	return core.OpenRequest{URI: uri, Format: task.Format, Topic: task.TopicName, Options: task.Options}
}

func keyOf(req core.OpenRequest) topicKey { return topicKey{req.URI, req.Topic} }

// Run calls execute for each plan on a goroutine of its own, and waits for them. The plans are a
// catalog's, for different topics of one file. The options are those of their executions,
// and memory is what may be held besides.
func Run(ctx context.Context, r *registry.Registry, plans []*core.Plan, options core.Options, memory int64, execute func(i int, opener *Reader)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := &pass{
		ctx: ctx, registry: r, start: time.Now(), options: options,
		taped: store{spill: r, limit: memory / 2}, queued: store{spill: r, limit: memory / 2},
	}
	p.findInputs(plans)

	var reads []func(core.FileDecoderOpener)
	for key, in := range p.inputs {
		if key.uri == p.uri {
			reads = append(reads, p.recorder(in))
			continue
		}
		in.open = sync.OnceValues(func() (core.FileDecoder, error) {
			decoder, err := r.Open(ctx, p.requestFor(in.partition))
			in.toClose = decoder
			return decoder, err
		})
	}
	var executing sync.WaitGroup
	executing.Add(len(plans))
	for i, plan := range plans {
		reads = append(reads, func(member core.FileDecoderOpener) {
			defer executing.Done()
			execute(i, &Reader{pass: p, member: member, ownTopicIsInput: p.inputOf(plan) != nil})
		})
	}
	// This one keeps the file open until no tape reads it.
	reads = append(reads, func(member core.FileDecoderOpener) {
		leave(member)
		executing.Wait()
		cancel()
		p.recording.Wait()
	})
	r.Together(ctx, reads...)
	p.close()
}

// leave tells the pass not to wait for a read of [registry.Registry.Together].
func leave(member core.FileDecoderOpener) { member.(interface{ Leave() }).Leave() }

func (p *pass) findInputs(plans []*core.Plan) {
	p.inputs, p.window = map[topicKey]*input{}, scan.Window{Start: math.MaxInt64, End: math.MinInt64}
	for _, plan := range plans {
		if len(plan.Partitions) > 0 {
			p.uri = p.requestFor(plan.Partitions[0]).URI
		}
		if w := plan.Window; w != nil {
			p.window = p.window.Hull(*w)
		}
		for _, step := range plan.AllSteps() {
			for _, in := range step.Inputs {
				p.addInput(in)
			}
		}
	}
	for _, plan := range plans {
		if in := p.inputOf(plan); in != nil {
			in.isOutput = true
		}
	}
}

func (p *pass) addInput(in core.Input) {
	for _, partition := range in.Partitions {
		key := keyOf(p.requestFor(partition))
		if p.inputs[key] == nil {
			if key.uri != p.uri && len(p.inputs) >= maxInputs {
				continue
			}
			p.inputs[key] = &input{partition: partition}
		}
		for _, f := range in.Fields {
			p.inputs[key].fields = append(p.inputs[key].fields, fieldpath.Path{f.Name})
		}
	}
}

// inputOf returns the input that is the plan's own topic, or nil.
func (p *pass) inputOf(plan *core.Plan) *input {
	if len(plan.Partitions) == 0 {
		return nil
	}
	return p.inputs[keyOf(p.requestFor(plan.Partitions[0]))]
}

// recorder returns the read that records an input of the pass's own file.
func (p *pass) recorder(in *input) func(core.FileDecoderOpener) {
	var decoder core.FileDecoder
	var err error
	opened := make(chan struct{})
	in.open = func() (core.FileDecoder, error) {
		<-opened
		return decoder, err
	}
	return func(member core.FileDecoderOpener) {
		if decoder, err = member.Open(p.ctx, p.requestFor(in.partition)); err != nil {
			close(opened)
			return
		}
		t := newTape(p.ctx, &p.taped, in.likelyRequest(p.ctx, decoder, p.window, p.options))
		in.tapes = []*tape{t}
		close(opened)
		t.record(decoder)
	}
}

func (p *pass) close() {
	for _, in := range p.inputs {
		if in.toClose != nil {
			_ = in.toClose.Close() // It was only read.
		}
		for _, t := range in.tapes {
			for _, e := range t.entries {
				p.taped.drop(e)
			}
		}
	}
	p.taped.close()
	p.queued.close()
}
