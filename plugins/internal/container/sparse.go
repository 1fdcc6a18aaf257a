package container

import (
	"context"
	"errors"
	"slices"

	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec"
)

// ErrReadWhole says that a chunk is to be read with [Reader.Records]: that is cheaper, or its
// indexes do not match it.
var ErrReadWhole = errors.New("the chunk must be read whole")

// Of a large message whose array may be skipped, this much is read at each end. That holds the
// other fields of an image or a point cloud.
const (
	leadingBytes  = 1 << 10
	trailingBytes = 256
)

// A Want is what a read needs of one channel's messages.
type Want struct {
	// Skipper, if set, tells which bytes of a payload are not needed.
	Skipper codec.Skipper
}

// A SparseReader reads single messages from the plain chunks of a file, where the message
// indexes say that they lie. It is safe for concurrent use.
type SparseReader struct {
	file    File
	reader  Reader
	indexer MessageIndexer
	cost    sdk.ReadCost
	// head is that of the file's first chunk. Assuming its length for the others lets each
	// be fetched together with the messages, and confirmed afterwards.
	head Head
}

// NewSparseReader returns nil unless the first chunk is plain.
func (f File) NewSparseReader(ctx context.Context, r Reader, first *Chunk) (*SparseReader, error) {
	indexer, ok := r.(MessageIndexer)
	if !ok {
		return nil, nil
	}
	head, err := f.ReadHead(ctx, first, indexer)
	if err != nil && !IsDamage(err) {
		return nil, err
	}
	if !head.Plain {
		return nil, nil
	}
	return &SparseReader{f, r, indexer, sdk.Sparse(f.Source).ReadCost(), head}, nil
}

// MayBeSparse tells from the counts alone whether a chunk's message indexes are worth reading.
func (f File) MayBeSparse(c *Chunk, wants map[uint32]Want) bool {
	length, gap := c.IndexOffset-c.Offset, sdk.Sparse(f.Source).ReadCost().GapBytes
	if c.Form != Whole || c.Damage != nil || c.IndexLength <= 0 || c.IndexLength > length/4 ||
		length/4 < gap || length > f.Limits.ChunkBytes || c.Size > length {
		return false
	}
	var wanted uint64
	leavesOut := false
	for _, count := range c.Counts {
		want, isWanted := wants[count.Channel]
		if isWanted {
			wanted += count.Messages
		}
		leavesOut = leavesOut || count.Messages > 0 && (!isWanted || want.Skipper != nil)
	}
	// Messages that are closer than this on average leave no gaps worth skipping.
	const minSpacing = 1 << 10
	return leavesOut && wanted > 0 && wanted <= uint64(length/min(gap, minSpacing))
}

// A pick is a wanted message, and the place of its record in the result.
type pick struct {
	Entry
	// skipper is set if the middle of the record is left unread.
	skipper codec.Skipper
	record  []byte
}

// Records returns the records of the wanted channels' messages, for [Reader.Walk]. Bytes that
// a channel's Skipper skips may hold anything. It never reports damage, but [ErrReadWhole].
func (s *SparseReader) Records(ctx context.Context, c *Chunk, wants map[uint32]Want) (Buffer, error) {
	records, err := s.records(ctx, c, wants)
	if err == nil {
		return records, nil
	}
	if records.Free(); IsDamage(err) {
		err = ErrReadWhole
	}
	return Buffer{}, err
}

func (s *SparseReader) records(ctx context.Context, c *Chunk, wants map[uint32]Want) (Buffer, error) {
	start := c.Offset + s.head.Length
	chunkSize := c.IndexOffset - start
	entries, err := s.file.ReadEntries(ctx, c, s.indexer, chunkSize)
	if err != nil {
		return Buffer{}, err
	}
	picks, size := s.pick(entries, wants)
	records, head := NewBuffer(size), make([]byte, s.head.Length)
	pieces := append(make([]sdk.Piece, 0, 1+2*len(picks)), sdk.Piece{Offset: c.Offset, Data: head})
	rest := records.Data
	for i := range picks {
		p := &picks[i]
		p.record, rest = rest[:p.Length], rest[p.Length:]
		pieces = p.appendPieces(pieces, start)
	}
	if s.costOf(pieces) > chunkSize/2 {
		return records, ErrReadWhole
	}
	audit, pieces := s.planAudit(entries, wants, pieces, start, chunkSize)
	if err := s.file.readPieces(ctx, pieces); err != nil {
		return records, err
	}
	if found, err := s.indexer.ParseHead(c, head); err != nil || !found.Plain || found.Length != s.head.Length || found.Size != chunkSize {
		return records, ErrReadWhole
	}
	if err := audit.check(ctx); err != nil {
		return records, err
	}
	return records, s.confirm(ctx, picks, start)
}

// pick returns the wanted entries, and the sum of their lengths.
func (s *SparseReader) pick(entries []Entry, wants map[uint32]Want) (picks []pick, size int64) {
	for _, e := range entries {
		want, isWanted := wants[e.Channel]
		if !isWanted {
			continue
		}
		if e.Length <= leadingBytes+trailingBytes+s.cost.GapBytes {
			want.Skipper = nil
		}
		picks, size = append(picks, pick{Entry: e, skipper: want.Skipper}), size+e.Length
	}
	return picks, size
}

func (p *pick) appendPieces(pieces []sdk.Piece, start int64) []sdk.Piece {
	if p.skipper == nil {
		return append(pieces, p.piece(start, 0, p.Length))
	}
	return append(pieces, p.piece(start, 0, leadingBytes), p.piece(start, p.Length-trailingBytes, p.Length))
}

func (p *pick) piece(start, from, to int64) sdk.Piece {
	return sdk.Piece{Offset: start + p.Offset + from, Data: p.record[from:to]}
}

// costOf returns how many bytes take as long to read as the pieces do.
func (s *SparseReader) costOf(pieces []sdk.Piece) (bytes int64) {
	end := pieces[0].Offset
	for _, p := range pieces {
		bytes += min(p.Offset-end, s.cost.GapBytes) + int64(len(p.Data))
		end = endOf(p)
	}
	return bytes
}

// confirm checks each record against its entry, and reads the middles that turn out to be needed.
func (s *SparseReader) confirm(ctx context.Context, picks []pick, start int64) error {
	var middles []sdk.Piece
	check := newRecordCheck(s.reader)
	for i := range picks {
		if p := &picks[i]; p.skipper != nil && (!check.matches(p) || !p.skipsMiddle(check.payload)) {
			middles = append(middles, p.piece(start, leadingBytes, p.Length-trailingBytes))
		}
	}
	if err := s.file.readPieces(ctx, middles); err != nil {
		return err
	}
	if slices.ContainsFunc(picks, func(p pick) bool { return !check.matches(&p) }) {
		return ErrReadWhole
	}
	return nil
}

// skipsMiddle reports whether the unread bytes lie within the payload, and are not needed.
func (p *pick) skipsMiddle(payload []byte) bool {
	at := cap(p.record) - cap(payload) // Both end with the same buffer.
	from, to := leadingBytes-at, len(p.record)-trailingBytes-at
	return from > 0 && to <= len(payload) && !IsZstd(payload) && p.skipper.Skips(payload, from, to)
}

// A recordCheck holds what the latest walk found.
type recordCheck struct {
	reader Reader
	visit  func(channel, sequence uint32, logTime, publishTime int64, data []byte)

	messages int
	channel  uint32
	logTime  int64
	payload  []byte
}

func newRecordCheck(r Reader) *recordCheck {
	c := &recordCheck{reader: r}
	c.visit = func(channel, _ uint32, logTime, _ int64, data []byte) {
		c.messages, c.channel, c.logTime, c.payload = c.messages+1, channel, logTime, data
	}
	return c
}

// matches reports whether whole records reach up to the next listed message, and the one
// message among them is that of the entry.
func (c *recordCheck) matches(p *pick) bool {
	c.messages = 0
	return c.reader.Walk(p.record, c.visit) == nil && c.messages == 1 && c.channel == p.Channel && c.logTime == p.LogTime
}
