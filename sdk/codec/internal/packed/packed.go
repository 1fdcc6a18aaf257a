// Package packed decodes the encodings that store a message's fields one after
// another: CDR and ROS 1's serialization.
//
// A type is compiled into a plan, in which neighbouring fixed-size fields, at any
// depth, are one run. Decoding takes two passes over a batch of payloads. The walk
// checks each payload and notes where its runs, strings and lists lie. The fill
// then copies a column at a time, from fixed offsets within the runs. Fields that
// are not selected are walked over and never copied, and a payload that does not
// fit is found before any of it is written.
package packed

import (
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/annotation"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/internal/rostype"
)

// CDR returns the codec for payloads that start with a CDR encapsulation header.
func CDR(root *rostype.Type, limits scan.Limits) codec.Type { return newType(root, limits, true) }

// ROS1 returns the codec for payloads in ROS 1's serialization.
func ROS1(root *rostype.Type, limits scan.Limits) codec.Type { return newType(root, limits, false) }

type messageType struct {
	root   *rostype.Type
	schema *arrow.Schema
	limits scan.Limits
	isCDR  bool
}

func newType(root *rostype.Type, limits scan.Limits, isCDR bool) *messageType {
	return &messageType{root, arrow.NewSchema(annotation.Bound(root.Arrow.(*arrow.StructType).Fields()), nil), limits.OrDefault(), isCDR}
}

func (t *messageType) Schema() *arrow.Schema { return t.schema }

func (t *messageType) Compile(fields fieldpath.Selection) codec.Program {
	p := &program{schema: arrow.NewSchema(fields.Apply(t.schema.Fields()), nil), isCDR: t.isCDR}
	for d := range dialects {
		p.plans[d] = sync.OnceValues(func() (*plan, error) { return compile(t.root, fields, d, t.limits, false) })
	}
	return p
}

type program struct {
	schema *arrow.Schema
	isCDR  bool
	// Each payload states its own dialect, so a plan is compiled on first sight.
	plans [dialects]func() (*plan, error)
}

func (p *program) Schema() *arrow.Schema { return p.schema }

func (p *program) Decode(dst *column.Table, payloads [][]byte) (int, error) {
	done := 0
	for done < len(payloads) {
		d, alike := ros1, payloads[done:]
		if p.isCDR {
			var err error
			if d, alike, err = leadingDialect(alike); err != nil {
				return done, err
			}
		}
		plan, err := p.plans[d]()
		if err != nil {
			return done, err
		}
		n, err := plan.decodeVersions(dst, alike)
		if done += n; err != nil {
			return done, err
		}
	}
	return done, nil
}

// decodeVersions is [codec.Program.Decode] for payloads of the plan's dialect. From
// the first that does not fit, it goes on with the plan for shorter samples.
func (p *plan) decodeVersions(dst *column.Table, payloads [][]byte) (int, error) {
	n, err := p.decode(dst, payloads)
	if err == nil || p.shorter == nil {
		return n, err
	}
	shorter, err := p.shorter()
	if err != nil {
		return n, err
	}
	more, err := shorter.decode(dst, payloads[n:])
	return n + more, err
}

// decode is decodeVersions with this plan alone.
func (p *plan) decode(dst *column.Table, payloads [][]byte) (int, error) {
	d := p.decoders.Get().(*decoder)
	defer d.release()

	n, err := d.walkAll(payloads)
	if err != nil {
		// Walking the good ones again is cheaper than being ready to undo each.
		d.forget()
		_, _ = d.walkAll(payloads[:n])
	}
	if n == 0 {
		return 0, err
	}
	root := dst.Root()
	before := root.Len()
	d.bind(root)
	d.fill(&p.root, n, 0)
	if d.overflowed() {
		root.Truncate(before)
		return p.decodeSingly(dst, payloads[:n], err)
	}
	if d.negative != nil {
		dst.Warn(fault.New(fault.AssumedTypes,
			"%s is an int32, as in ROS 2, so its times after January 2038 are negative; add 4294967296 to those, or use --time %s, which reads them right",
			d.negative, d.negative.parent))
	}
	return n, err
}

// decodeSingly finds the payload at which a column outgrows Arrow's offsets. If
// there is none, it returns next.
func (p *plan) decodeSingly(dst *column.Table, payloads [][]byte, next error) (int, error) {
	if len(payloads) == 1 {
		return 0, fault.New(fault.LimitExceeded,
			"a column of one batch would hold more than %d bytes or items; leave it out with --exclude", math.MaxInt32)
	}
	for i := range payloads {
		if _, err := p.decode(dst, payloads[i:i+1]); err != nil {
			return i, err
		}
	}
	return len(payloads), next
}
