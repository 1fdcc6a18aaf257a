package sdk

import (
	"cmp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
)

// A decoder that guesses types from a file's values may find integers in one file,
// fractions in the next and no value in a third. For the host to read such files together,
// the decoder marks each guessed top-level field with AlsoFitsKey, and declares the options
// WidenOption and TypesOption. [Options.Types] parses both.
const (
	// AlsoFitsKey is the field metadata that marks a guessed type. Its value is the name of
	// another [GuessedType] that the values fit, FitsAny, or "" if they fit no other.
	// All values fit "utf8".
	AlsoFitsKey = "unspool.also_fits"
	// FitsAny marks a field in which the decoder saw no value.
	FitsAny = "any"

	// WidenOption is set by the host, to give marked fields types that they fit. The decoder
	// ignores any other entry. A value that would be rounded fails the read with
	// invalid-request.
	WidenOption = "widen"
	// TypesOption is set by the user, to replace guesses. The host suggests it in messages.
	// A field whose type it sets is not marked.
	TypesOption = "types"
)

// GuessedType returns the type named bool, int64, float64, timestamp or utf8, and nil for
// any other name. Each of the five returns that name from its Name method.
func GuessedType(name string) arrow.DataType {
	switch name {
	case "bool":
		return arrow.FixedWidthTypes.Boolean
	case "int64":
		return arrow.PrimitiveTypes.Int64
	case "float64":
		return arrow.PrimitiveTypes.Float64
	case "timestamp":
		return arrow.FixedWidthTypes.Timestamp_ns
	case "utf8":
		return arrow.BinaryTypes.String
	}
	return nil
}

var typeAliases = map[string]string{"int": "int64", "float": "float64", "string": "utf8", "text": "utf8"}

// Types parses an option of the form NAME:TYPE,... into a [GuessedType] for each field name.
// An entry ends only at a type, so a name may hold commas and colons. The last entry for a
// name counts.
func (o Options) Types(name string) (map[string]arrow.DataType, error) {
	types, entry := map[string]arrow.DataType{}, ""
	value, given := o[name]
	if !given {
		return types, nil
	}
	for piece := range strings.SplitSeq(value, ",") {
		colon := strings.LastIndexByte(piece, ':')
		typeName := strings.ToLower(strings.TrimSpace(piece[colon+1:]))
		if t := GuessedType(cmp.Or(typeAliases[typeName], typeName)); colon >= 0 && t != nil {
			types[strings.TrimSpace(entry+piece[:colon])], entry = t, ""
		} else {
			entry += piece + ","
		}
	}
	if entry != "" {
		return nil, fault.New(fault.InvalidRequest, "option %s is %q; it must be NAME:TYPE,... with bool, int64, float64, timestamp or utf8", name, value)
	}
	return types, nil
}
