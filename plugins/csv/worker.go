package csv

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

// A worker decodes one block after another, for one read.
type worker struct {
	*table
	parser      parser
	targets     []target
	odd, inWord [256]bool
	// keepsEmptyText is set where "" is known to differ from an empty cell.
	keepsEmptyText bool

	values *column.Table
	// structs get their length when a batch ends, and leaves a value per row.
	structs, leaves []*column.Builder
	exactClock      *column.Builder
	rows, batchRows int

	block block
	// counted is how far into the block its place has been moved.
	counted int
	// These warnings come once in a block.
	toldShort, toldLossy bool

	record             record
	unescaped, recoded []byte
}

// A target is where the cells of one column go.
type target struct {
	*field
	// builder is nil if the column is not wanted.
	builder *column.Builder
	// inPlace is the column's kind if its usual values are read before the cell is cut.
	inPlace kind
	// terminator is the byte after a cell of a sound row.
	terminator byte
	isClock    bool
}

const notInPlace kind = math.MaxUint8

func newWorker(t *table, req *sdk.Request, schema *arrow.Schema) *worker {
	w := &worker{table: t, parser: newParser(t.nulls), odd: t.oddStarts(), keepsEmptyText: t.isOwnOutput(), values: column.NewTable(schema)}
	for c := byte('!'); c <= '~'; c++ {
		w.inWord[c] = c != t.separator && c != t.quote
	}
	builders := map[string]*column.Builder{}
	w.collect(w.values.Root(), "", builders)
	for i := range t.fields {
		f := &t.fields[i]
		c := target{field: f, builder: builders[f.name], inPlace: notInPlace, terminator: t.separator}
		if i == len(t.fields)-1 {
			c.terminator = t.newline
		}
		switch {
		case c.builder == nil:
		case f.kind == floatKind && req.Clock.Kind == scan.FieldTime && slices.Equal(t.path(f), req.Clock.Field):
			c.isClock, w.exactClock = true, column.NewBuilder(&arrow.Decimal128Type{Precision: exactPrecision, Scale: exactScale})
			w.leaves = append(w.leaves, w.exactClock)
		case t.separator != ' ' && f.mark != t.separator && !f.unsureOfMark && !t.nulls.chosen:
			c.inPlace = f.kind
		}
		w.targets = append(w.targets, c)
	}
	// A block of short cells makes several batches.
	w.batchRows = max(1, req.BatchSize()/(8*max(1, len(w.leaves))))
	return w
}

// collect finds the builders below a struct, by the names of their columns.
func (w *worker) collect(parent *column.Builder, prefix string, byName map[string]*column.Builder) {
	w.structs = append(w.structs, parent)
	for i, f := range parent.Type().(*arrow.StructType).Fields() {
		if child := parent.Child(i); f.Type.ID() == arrow.STRUCT {
			w.collect(child, prefix+f.Name+".", byName)
		} else {
			byName[prefix+f.Name], w.leaves = child, append(w.leaves, child)
		}
	}
}

func (w *worker) decode(b block, out sdk.Sink) error {
	w.block, w.counted, w.toldShort, w.toldLossy = b, 0, false, false
	for at := 0; at < len(b.data); {
		var r rowNotes
		end := w.appendRow(b.data, at, &r)
		if w.isPlain(&r, at, end) {
			w.rows++
		} else if err := w.review(out, &r, at, end); err != nil {
			return err
		}
		if at = end; w.rows == w.batchRows {
			if err := w.flush(out); err != nil {
				return err
			}
		}
	}
	return w.flush(out)
}

// rowNotes say what was unusual about a record.
type rowNotes struct {
	flags        cellFlags
	empty        int
	missing      int
	extra, lossy bool
	// misfit is the first column whose cell did not parse.
	misfit  *field
	text    []byte
	outcome outcome
}

// appendRow adds a value to every builder, and returns the end of the record.
func (w *worker) appendRow(data []byte, at int, r *rowNotes) int {
	powers := w.parser.powers
	for i := range w.targets {
		t := &w.targets[i]
		if t.inPlace == floatKind {
			if v, end, ok := powers.scanFloat(data, at, t.mark); ok && data[end] == t.terminator {
				column.Append(t.builder, v)
				at = end + 1
				continue
			}
		} else if next, ok := w.appendInPlace(t, data, at); ok {
			at = next
			continue
		}
		var c cell
		c, at = w.cell(data, at)
		w.appendCell(t, c, r)
		if c.flags&endsRecord != 0 {
			for k := i + 1; k < len(w.targets); k++ {
				w.appendCell(&w.targets[k], cell{}, r)
				r.missing++
			}
			return at
		}
		if i == len(w.targets)-1 {
			return w.skipExtraCells(data, at, r)
		}
	}
	return at
}

// appendInPlace takes a cell that is just an integer or a word, as its column has, and returns where the next starts.
func (w *worker) appendInPlace(t *target, data []byte, at int) (next int, ok bool) {
	switch t.inPlace {
	case intKind:
		if v, end, ok := scanInt(data, at); ok && data[end] == t.terminator {
			column.Append(t.builder, v)
			return end + 1, true
		}
	case textKind:
		if text, end := w.scanWord(data, at); len(text) > 0 && data[end] == t.terminator {
			t.builder.AppendBytes(text)
			return end + 1, true
		}
	}
	return at, false
}

// scanWord reads a short run of visible ASCII, which may be in quotes.
func (w *worker) scanWord(data []byte, at int) (text []byte, end int) {
	quotes := 0
	if data[at] == w.quote && w.quote != noQuote {
		quotes = 1
	}
	text = data[at+quotes : at+slack]
	for n, c := range text {
		if w.inWord[c] {
			continue
		}
		if quotes == 1 && c != w.quote {
			break
		}
		return text[:n], at + n + 2*quotes
	}
	return nil, at
}

func (w *worker) skipExtraCells(data []byte, at int, r *rowNotes) int {
	for r.flags&endsRecord == 0 {
		var c cell
		c, at = w.cell(data, at)
		r.flags |= c.flags
		r.extra = r.extra || len(c.value()) > 0
	}
	return at
}

func (w *worker) appendCell(t *target, c cell, r *rowNotes) {
	text := c.value()
	if r.flags |= c.flags; len(text) == 0 {
		r.empty++
	}
	if t.builder == nil {
		return
	}
	if t.kind == textKind {
		if len(text) == 0 && (!w.keepsEmptyText || c.flags&quoted == 0) || w.nulls.chosen && w.nulls.has(text) {
			t.builder.AppendNull()
		} else {
			t.builder.AppendBytes(w.validText(c, r))
		}
		return
	}
	v, result := w.parser.parse(t.field, text)
	switch {
	case result != parsed:
		t.builder.AppendNull()
		if result != parsedNull && r.misfit == nil {
			r.misfit, r.text, r.outcome = t.field, text, result
		}
	case t.kind == boolKind:
		column.Append(t.builder, v != 0)
	default:
		column.Append(t.builder, v)
	}
	if t.isClock {
		w.appendExact(result == parsed && w.parser.read(text, t.mark))
	}
}

func (w *worker) validText(c cell, r *rowNotes) []byte {
	text := c.text
	if c.flags&hasDoubledQuotes != 0 {
		w.unescaped = w.unescape(w.unescaped[:0], text)
		text = w.unescaped
	}
	if w.text.encoding != nil {
		r.lossy = r.lossy || bytes.Contains(text, []byte(string(utf8.RuneError)))
	} else if !utf8.Valid(text) {
		var lossy bool
		w.recoded, lossy = w.text.repair(w.recoded[:0], text)
		text, r.lossy = w.recoded, r.lossy || lossy
	}
	return text
}

// appendExact adds the number that the parser has just read, if it has.
func (w *worker) appendExact(isNumber bool) {
	if isNumber {
		if v, ok := w.parser.exact(); ok {
			raw := w.exactClock.Extend(1)
			binary.LittleEndian.PutUint64(raw, v.LowBits())
			binary.LittleEndian.PutUint64(raw[8:], uint64(v.HighBits()))
			return
		}
	}
	w.exactClock.AppendNull()
}

// isPlain reports whether the record is surely a sound row that needs no warning.
func (w *worker) isPlain(r *rowNotes, at, end int) bool {
	data := w.block.data
	return r.flags&(unclosed|runaway) == 0 && r.misfit == nil && !r.extra && r.empty < len(w.targets) &&
		(r.missing == 0 || w.toldShort && r.missing < len(w.targets)-1) && (!r.lossy || w.toldLossy) &&
		!w.odd[w.firstByte(data, at)] &&
		end < len(data) && int64(end-at) <= min(w.limits.RecordBytes, largestBlock)
}

// review decides about the record that appendRow has just added.
func (w *worker) review(out sdk.Sink, r *rowNotes, at, end int) error {
	w.split(&w.record, w.block.data, at, len(w.fields))
	w.record.unseenLines = w.block.unseenLines
	v := w.classify(&w.parser, &w.record, w.block.unfinished && end == len(w.block.data))
	tooLarge := int64(end-at) > w.limits.RecordBytes
	short, lossy := r.missing > 0 && !w.toldShort, r.lossy && !w.toldLossy
	// Arrow's offsets have 32 bits.
	overflows := end-at > largestBlock && w.values.Root().Size() > math.MaxInt32
	if v == soundRow && r.misfit == nil && !short && !lossy && !tooLarge && !overflows {
		w.rows++
		return nil
	}
	for _, leaf := range w.leaves {
		leaf.Truncate(w.rows)
	}
	if v == notRow && !tooLarge {
		return nil
	}
	// The rows before go first, so that a failure comes at the same row however
	// large the blocks are.
	if err := w.flush(out); err != nil {
		return err
	}
	line := w.lineAt(at)
	switch {
	case tooLarge:
		return w.recordTooLarge(line)
	case overflows:
		return fault.New(fault.LimitExceeded, "line %d has 2 GiB of text, which is more than a batch can hold", line)
	case v != soundRow:
		return out.Warn(w.locate(w.damage(v, &w.record, line), at))
	case r.misfit != nil:
		advice := w.parser.explain(r.misfit, r.text, r.outcome)
		if w.growing {
			advice += ". A stream keeps its options, so that takes a new checkpoint"
		}
		return w.locate(fault.New(fault.InvalidRequest, "line %d has %q in column %q: %s", line, excerpt(r.text), r.misfit.name, advice), at).AtField(w.path(r.misfit))
	}
	w.appendRow(w.block.data, at, &rowNotes{})
	w.rows++
	return w.warnOnce(out, short, lossy, line)
}

func (w *worker) warnOnce(out sdk.Sink, short, lossy bool, line int64) error {
	w.toldShort, w.toldLossy = w.toldShort || short, w.toldLossy || lossy
	if short {
		warning := fault.New(fault.ShortRows, "line %d has %d of %d cells; the missing cells of this and any later row are null", line, w.record.count, len(w.fields))
		if err := out.Warn(warning); err != nil {
			return err
		}
	}
	if lossy {
		return out.Warn(fault.New(fault.InvalidText, "line %d has bytes that are not valid text, which became U+FFFD; see --option encoding", line))
	}
	return nil
}

// lineAt is asked about places in rising order.
func (w *worker) lineAt(at int) int64 {
	w.block.line += w.countLines(w.block.data[w.counted:at])
	w.counted = at
	return w.block.line
}

// locate adds the offset, unless recoding has made it differ from the file's.
func (w *worker) locate(e *fault.Error, at int) *fault.Error {
	if w.text.encoding != nil {
		return e
	}
	return e.AtOffset(w.block.offset + int64(at))
}

func (w *worker) flush(out sdk.Sink) error {
	if w.rows == 0 {
		return nil
	}
	for _, s := range w.structs {
		s.Advance(w.rows)
	}
	w.rows = 0
	batch := scan.Batch{Values: w.values.Finish()}
	if w.exactClock != nil {
		batch.ExactClock = w.exactClock.Finish().(*array.Decimal128)
	}
	return out.Write(batch)
}
