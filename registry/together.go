package registry

import (
	"context"
	"maps"
	"sync"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/sdk"
)

// Together calls each of the reads on a goroutine of its own, and waits for them. Each
// executes a plan for another topic of one file, with the opener that it is given. The
// file is then opened once, and a decoder that is an [sdk.MultiReader] passes over it once.
//
// The pass starts when every read has asked for rows or has returned, and goes at the
// pace of the slowest, so they must not wait for one another. One that fails or stops
// early leaves the others unharmed. Whatever does not fit into the pass, such as another
// file or a filter's second reading, is read alone. A read that is going to wait for the
// others first calls its opener's method Leave(), after which the pass starts without it.
//
// Deprecated: Only for unspool's own packages. Execute each plan with the registry itself.
func (r *Registry) Together(ctx context.Context, reads ...func(core.FileDecoderOpener)) {
	g := &group{registry: r, pass: newPass(ctx, len(reads))}
	var running sync.WaitGroup
	for _, read := range reads {
		m := &member{group: g}
		running.Go(func() {
			defer m.Leave()
			read(m)
		})
	}
	running.Wait()
	g.pass.close()
	if g.file != nil {
		_ = g.file.Close() // It was only read.
	}
}

// A group is what the reads of one call of Together share.
type group struct {
	registry *Registry
	pass     *pass

	// The first request decides which file it is.
	opening sync.Once
	request core.OpenRequest
	file    *openFile
	err     error
}

// A member is the opener of one read.
type member struct {
	*group
	arrival sync.Once
}

func (m *member) Open(ctx context.Context, req core.OpenRequest) (core.FileDecoder, error) {
	m.opening.Do(func() {
		m.request = req
		m.file, m.err = m.registry.open(m.pass.ctx, req)
	})
	if req.URI != m.request.URI || req.Format != m.request.Format || req.Pin != m.request.Pin ||
		req.Payloads != m.request.Payloads || !maps.Equal(req.Options, m.request.Options) {
		return m.registry.Open(ctx, req)
	}
	if m.err != nil {
		return nil, m.err
	}
	topic, err := m.file.topic(req.Topic)
	if err != nil {
		return nil, err
	}
	return &memberDecoder{&topicDecoder{m.file, topic}, m}, nil
}

// arrive tells the pass, once, that it need not wait for this member any longer. It
// reports whether s, which may be nil, has joined the pass.
func (m *member) arrive(s *topicSink) (joined bool) {
	m.arrival.Do(func() { joined = m.pass.arrive(s) })
	return joined
}

// Leave does nothing if the member has asked for rows already.
func (m *member) Leave() { m.arrive(nil) }

// A memberDecoder makes its member's first read a part of the pass.
type memberDecoder struct {
	*topicDecoder
	member *member
}

func (*memberDecoder) Close() error { return nil }

func (d *memberDecoder) Read(ctx context.Context, req core.ReadRequest, out core.Sink) error {
	return d.readBy(ctx, req, out, d.readInPass)
}

func (d *memberDecoder) readInPass(ctx context.Context, req *sdk.Request, out sdk.Sink) error {
	s := newTopicSink(d.file, req, out)
	if !d.member.arrive(s) {
		return d.file.Read(ctx, req, out)
	}
	return s.await(ctx)
}
