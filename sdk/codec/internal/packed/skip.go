package packed

import "slices"

// CanSkip implements [codec.Skipper].
func (p *program) CanSkip() bool {
	d := ros1
	if p.isCDR {
		d, _, _ = leadingDialect([][]byte{{0, 1, 0, 0}}) // Every dialect has the same arrays.
	}
	plan, err := p.plans[d]()
	return err == nil && slices.ContainsFunc(plan.root.steps, func(s step) bool { return s.isSkipped() })
}

// Skips implements [codec.Skipper].
func (p *program) Skips(payload []byte, start, end int) bool {
	d, header := ros1, 0
	if p.isCDR {
		var err error
		if d, _, err = leadingDialect([][]byte{payload}); err != nil {
			return false
		}
		header = cdrHeaderSize
	}
	plan, err := p.plans[d]()
	return err == nil && plan.skips(payload[header:], start-header, end-header)
}

// skips reports whether body[start:end] lies within the items of one skipped array.
func (p *plan) skips(body []byte, start, end int) bool {
	if p.hasParameters {
		return false // Where their fields lie depends on the whole payload.
	}
	d := p.decoders.Get().(*decoder)
	defer d.release()
	d.begin(len(body))
	at := 0
	for i := range p.root.steps {
		s := &p.root.steps[i]
		const countBytes = 4
		if alignUp(at, s.align)+countBytes > start {
			return false
		}
		var err error
		if at, err = d.walk(p.root.steps[i:i+1], body, at); err != nil {
			return false
		}
		if at > start {
			return s.isSkipped() && at >= end
		}
	}
	return false
}

// isSkipped reports whether s is a sequence of which only the count is looked at.
func (s *step) isSkipped() bool {
	return s.note == none && (s.kind == binaryStep || s.kind == sequenceStep && s.stride > 0)
}
