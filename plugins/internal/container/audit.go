package container

import (
	"context"

	"github.com/unspool/unspool/sdk"
)

// auditShare is the part of a chunk's cost, as its inverse, that an audit may add in reads.
const auditShare = 128

// An audit looks for messages that the indexes omit, or list under another channel, in the parts
// of a chunk that a sparse read passes over. The first bytes of a record tell whether it
// reaches the next listed message. Any bytes that no record explains are read and walked.
type audit struct {
	*SparseReader
	// start is the offset of the chunk's records, and lead is those before the first listed message.
	start  int64
	lead   []byte
	probes []probe
}

// A probe has the first bytes of a message that is not wanted.
type probe struct {
	Entry
	data []byte
}

// planAudit adds its own to the pieces, which are the chunk's head and the wanted messages. It
// probes each message that follows one of those, and others as far as that stays cheap.
func (s *SparseReader) planAudit(entries []Entry, wants map[uint32]Want, pieces []sdk.Piece, start, size int64) (audit, []sdk.Piece) {
	a := audit{SparseReader: s, start: start, lead: make([]byte, entries[0].Offset)}
	all, pieces := append(make([]sdk.Piece, 0, 2*len(pieces)), pieces[0], sdk.Piece{Offset: start, Data: a.lead}), pieces[1:]
	allowance := size / auditShare
	for _, e := range entries {
		if _, isWanted := wants[e.Channel]; isWanted {
			continue
		}
		at, length := start+e.Offset, min(e.Length, s.head.Framing)
		for len(pieces) > 0 && pieces[0].Offset < at {
			all, pieces = append(all, pieces[0]), pieces[1:]
		}
		if last := all[len(all)-1]; endOf(last) < at {
			cost := s.addedCost(endOf(last), at, at+length, pieces)
			if cost > allowance {
				continue
			}
			allowance -= cost
		}
		p := probe{e, make([]byte, length)}
		a.probes, all = append(a.probes, p), append(all, sdk.Piece{Offset: at, Data: p.data})
	}
	return a, append(all, pieces...)
}

func endOf(p sdk.Piece) int64 { return p.Offset + int64(len(p.Data)) }

// addedCost is what reading from..to adds, after a piece that ends at last and before the others.
func (s *SparseReader) addedCost(last, from, to int64, others []sdk.Piece) int64 {
	cost := min(from-last, s.cost.GapBytes) + to - from
	if len(others) > 0 && others[0].Offset-last <= s.cost.GapBytes {
		return 0 // These bytes are read anyway.
	} else if len(others) > 0 && others[0].Offset-to <= s.cost.GapBytes {
		cost += others[0].Offset - to // The reads merge.
	}
	return cost
}

// check returns [ErrReadWhole] if it finds a message that is not as listed.
func (a audit) check(ctx context.Context) error {
	var unexplained []sdk.Piece
	for _, p := range a.probes {
		channel, length, ok := a.indexer.ParseMessage(p.data)
		if !ok || channel != p.Channel || length <= 0 || length > p.Length {
			return ErrReadWhole
		}
		if length < p.Length { // As a rule, these are the definitions of a new channel.
			unexplained = append(unexplained, sdk.Piece{Offset: a.start + p.Offset + length, Data: make([]byte, p.Length-length)})
		}
	}
	if err := a.file.readPieces(ctx, unexplained); err != nil {
		return err
	}
	check := newRecordCheck(a.reader)
	for _, p := range append(unexplained, sdk.Piece{Data: a.lead}) {
		if a.reader.Walk(p.Data, check.visit) != nil || check.messages > 0 {
			return ErrReadWhole
		}
	}
	return nil
}
