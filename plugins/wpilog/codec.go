package wpilog

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
)

// A payloadCodec decodes one payload at a time. It is its own program, and fills
// every field: the host drops those that were not asked for.
type payloadCodec struct {
	schema *arrow.Schema
	append func(row *column.Builder, payload []byte) error
}

// newCodec makes the columns of a struct's fields, and of anything else one column,
// value.
func newCodec(t arrow.DataType, appendValue func(dst *column.Builder, payload []byte) error) codec.Type {
	if fields, ok := t.(*arrow.StructType); ok {
		return &payloadCodec{arrow.NewSchema(fields.Fields(), nil), appendValue}
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "value", Type: t, Nullable: true}}, nil)
	return &payloadCodec{schema, func(row *column.Builder, payload []byte) error {
		row.Advance(1)
		return appendValue(row.Child(0), payload)
	}}
}

func (c *payloadCodec) Schema() *arrow.Schema                     { return c.schema }
func (c *payloadCodec) Compile(fieldpath.Selection) codec.Program { return c }

func (c *payloadCodec) Decode(dst *column.Table, payloads [][]byte) (int, error) {
	for i, payload := range payloads {
		before := dst.Root().Len()
		err := c.append(dst.Root(), payload)
		if err == nil && dst.Root().Size() >= math.MaxInt32 {
			err = fault.New(fault.LimitExceeded, "one batch would hold 2 GiB; --option raw=true gives the records as bytes")
		}
		if err != nil {
			dst.Root().Truncate(before)
			return i, err
		}
	}
	return len(payloads), nil
}

// fixedCodec reads one value, or as many as the payload holds.
func fixedCodec(v *value, isArray bool, limits scan.Limits) codec.Type {
	checkExpansion := func(count, stored int) error {
		if int64(count)*int64(v.weight) > limits.Expanded(int64(stored)) {
			return fault.New(fault.LimitExceeded, "the record's columns would be too many times larger than it is; raise --max-expansion")
		}
		return nil
	}
	if !isArray {
		return newCodec(v.arrow, func(dst *column.Builder, payload []byte) error {
			if len(payload) != v.size {
				return fmt.Errorf("it has %d bytes, and its type has %d", len(payload), v.size)
			}
			err := checkExpansion(1, len(payload))
			if err == nil {
				v.append(dst, payload)
			}
			return err
		})
	}
	return newCodec(arrow.ListOf(v.arrow), func(dst *column.Builder, payload []byte) error {
		count := len(payload) / max(v.size, 1)
		if count*v.size != len(payload) {
			return fmt.Errorf("it has %d bytes, and each item has %d", len(payload), v.size)
		}
		err := checkExpansion(count, len(payload))
		if err == nil {
			v.appendEach(dst.Child(0), payload)
			dst.EndList()
		}
		return err
	})
}

func textCodec(isArray bool) codec.Type {
	if isArray {
		return newCodec(arrow.ListOf(arrow.BinaryTypes.String), appendTexts)
	}
	return newCodec(arrow.BinaryTypes.String, func(dst *column.Builder, payload []byte) error {
		dst.AppendText(payload)
		return nil
	})
}

// appendTexts reads a 4-byte count, and that many texts.
func appendTexts(dst *column.Builder, payload []byte) error {
	if len(payload) < 4 {
		return errors.New("it has no count of its strings")
	}
	count, rest := unsigned(payload[:4]), payload[4:]
	for range count {
		text, after, ok := cutText(rest)
		if !ok {
			return fmt.Errorf("it ends before its %d strings do", count)
		}
		dst.Child(0).AppendText(text)
		rest = after
	}
	if len(rest) > 0 {
		return fmt.Errorf("%d bytes follow its last string", len(rest))
	}
	dst.EndList()
	return nil
}
