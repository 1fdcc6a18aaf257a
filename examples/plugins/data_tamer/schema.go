package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/scan"
)

// A kind is the type of a value: a number of some size, a list of items, or a struct of fields.
type kind struct {
	arrow  arrow.DataType
	size   int
	item   *kind
	length int // zero for a list that stores its own
	fields []*kind
	// values counts those that a null of this kind takes.
	values int
}

var numbers = map[string]arrow.DataType{
	"bool": arrow.FixedWidthTypes.Boolean, "char": arrow.PrimitiveTypes.Int8,
	"int8": arrow.PrimitiveTypes.Int8, "uint8": arrow.PrimitiveTypes.Uint8,
	"int16": arrow.PrimitiveTypes.Int16, "uint16": arrow.PrimitiveTypes.Uint16,
	"int32": arrow.PrimitiveTypes.Int32, "uint32": arrow.PrimitiveTypes.Uint32,
	"int64": arrow.PrimitiveTypes.Int64, "uint64": arrow.PrimitiveTypes.Uint64,
	"float32": arrow.PrimitiveTypes.Float32, "float64": arrow.PrimitiveTypes.Float64,
}

// maxValues keeps an absent field of nested arrays from taking all memory.
const maxValues = 1 << 24

type schemaParser struct {
	// sections has the lines of each struct, and those of the snapshot under "".
	sections map[string][]string
	limits   scan.Limits
	columns  int
}

// parseSchema reads lines of "TYPE NAME". Each struct follows a rule of "=" and "MSG: NAME".
func parseSchema(text string, limits scan.Limits) (*kind, error) {
	p, section := &schemaParser{sections: map[string][]string{}, limits: limits.OrDefault()}, ""
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if version, ok := strings.CutPrefix(line, "### version:"); ok && strings.TrimSpace(version) != "4" {
			return nil, fmt.Errorf("its schema has version %s, and only 4 is known", strings.TrimSpace(version))
		}
		if name, ok := strings.CutPrefix(line, "MSG: "); ok {
			section = strings.TrimSpace(name)
		} else if line != "" && line[0] != '#' && line[0] != '=' {
			p.sections[section] = append(p.sections[section], line)
		}
	}
	return p.structOf("", 0)
}

func (p *schemaParser) structOf(name string, depth int) (*kind, error) {
	switch {
	case len(p.sections[name]) == 0 && depth == 0:
		return nil, errors.New("its schema has no fields")
	case len(p.sections[name]) == 0:
		return nil, fmt.Errorf("its schema does not define the type %q", name)
	case depth > p.limits.Nesting:
		return nil, fmt.Errorf("the type %q nests more than %d deep", name, p.limits.Nesting)
	}
	k := new(kind)
	var fields []arrow.Field
	for _, line := range p.sections[name] {
		typeName, fieldName, ok := strings.Cut(line, " ")
		if !ok {
			return nil, fmt.Errorf("the line %q of its schema is not a type and a name", line)
		}
		if p.columns++; p.columns > p.limits.Columns {
			return nil, fmt.Errorf("it has more than %d fields; --max-columns raises the limit", p.limits.Columns)
		}
		field, err := p.kindOf(typeName, depth)
		if err != nil {
			return nil, err
		}
		if k.fields, k.values = append(k.fields, field), k.values+field.values; k.values > maxValues {
			return nil, fmt.Errorf("it has more than %d values", maxValues)
		}
		fields = append(fields, arrow.Field{Name: strings.TrimSpace(fieldName), Type: field.arrow, Nullable: true})
	}
	k.arrow = arrow.StructOf(fields...)
	return k, nil
}

func (p *schemaParser) kindOf(typeName string, depth int) (item *kind, err error) {
	name, length, isList := strings.Cut(typeName, "[")
	if number, ok := numbers[name].(arrow.FixedWidthDataType); ok {
		item = &kind{arrow: number, size: max(1, number.BitWidth()/8), values: 1}
	} else if item, err = p.structOf(name, depth+1); err != nil {
		return nil, err
	}
	switch n, err := strconv.ParseUint(strings.TrimSuffix(length, "]"), 10, 16); {
	case !isList:
		return item, nil
	case length == "]":
		return &kind{arrow: arrow.ListOf(item.arrow), item: item, values: 1}, nil
	case err != nil || n == 0:
		return nil, fmt.Errorf("the type %q has no valid length", typeName)
	default:
		return &kind{arrow: arrow.FixedSizeListOf(int32(n), item.arrow), item: item, length: int(n), values: int(n) * item.values}, nil
	}
}
