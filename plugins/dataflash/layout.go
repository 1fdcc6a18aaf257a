package dataflash

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk/record"
)

// A definition is what a FMT message says of a type. Length includes the header.
type definition struct {
	Name, Letters, Columns string
	Length                 int
}

const fmtType = 0x80

var fmtDefinition = definition{Name: "FMT", Letters: "BBnNZ", Columns: "Type,Length,Name,Format,Columns", Length: 89}

// A layout is a definition, worked out.
type layout struct {
	savedLayout
	length int
	fields []field
	// err is why the messages can only be passed over.
	err   error
	stamp stamp
	// learn is set for the messages that describe others.
	learn func(r *reader, body []byte)
	topic *record.PayloadTopic
}

// A field is a column, and its place in a message's body.
type field struct {
	name   string
	letter byte
	offset int
	encoding
}

func (f *field) in(body []byte) []byte { return body[f.offset : f.offset+f.size] }

func newLayout(d definition) *layout {
	l := &layout{savedLayout: savedLayout{Definition: d}, length: d.Length}
	if l.fields, l.err = d.fields(); l.err == nil {
		l.stamp, l.learn = stampOf(d.Name, l.fields), learnerOf(d, l.fields)
	}
	return l
}

func (d definition) fields() ([]field, error) {
	names, offset := strings.Split(d.Columns, ","), 0
	fields := make([]field, 0, len(d.Letters))
	for i, letter := range []byte(d.Letters) {
		f := field{letter: letter, offset: offset, encoding: encodingOf(letter)}
		if f.size == 0 {
			return nil, fault.New(fault.UnsupportedEncoding, "its format %q has the unknown letter %q", d.Letters, letter)
		}
		// The names have 64 bytes between them, and the writer cuts off what does not fit.
		if f.name = fmt.Sprintf("field_%d", i+1); i < len(names) && names[i] != "" {
			f.name = names[i]
		}
		for name, n := f.name, 2; indexOf(fields, f.name) >= 0; n++ {
			f.name = fmt.Sprintf("%s_%d", name, n)
		}
		fields, offset = append(fields, f), offset+f.size
	}
	if headerSize+offset != d.Length {
		return nil, fault.New(fault.CorruptFile, "its format %q makes messages of %d bytes, and its FMT message says %d", d.Letters, headerSize+offset, d.Length)
	}
	return fields, nil
}

func indexOf(fields []field, name string) int {
	return slices.IndexFunc(fields, func(f field) bool { return f.name == name })
}

// define takes in a FMT message.
func (r *reader) define(body []byte) {
	id := body[0]
	d := definition{Length: int(body[1]), Name: text(body[2:6]), Letters: text(body[6:22]), Columns: text(body[22:])}
	switch old := r.byType[id]; {
	case id == fmtType || old != nil && old.Definition == d:
	case d.Length < headerSize || d.Name == "":
		r.log.Warn(fmt.Errorf("the definition of message type %d has the name %q and the length %d", id, d.Name, d.Length))
	default:
		r.byType[id] = newLayout(d)
	}
}

// openTopic gives a layout its topic, at its first row. A name that is defined again with
// other columns, as a script may do, goes on as NAME/1.
func (r *reader) openTopic(l *layout) {
	for n := 0; l.Topic == ""; n++ {
		name := l.Definition.Name
		if n > 0 {
			name = fmt.Sprintf("%s/%d", name, n)
		}
		if first := r.topics[name]; first == nil {
			l.Topic, r.topics[name] = name, l
		} else if first.Definition == l.Definition {
			l.Topic = name
		}
	}
	l.topic = r.log.Payloads(l.Topic)
}

func text(field []byte) string { return string(appendText(nil, field)) }

// appendText appends a field up to its first NUL. What is not UTF-8 is taken for Latin-1.
func appendText(dst, field []byte) []byte {
	field, _, _ = bytes.Cut(field, []byte{0})
	if utf8.Valid(field) {
		return append(dst, field...)
	}
	for _, b := range field {
		dst = utf8.AppendRune(dst, rune(b))
	}
	return dst
}
