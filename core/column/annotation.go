package column

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// The keys of an Annotation in a field's metadata.
const (
	UnitKey        = "unspool.unit"
	DescriptionKey = "unspool.description"
	ConstantsKey   = "unspool.constants" // a JSON object of name to value, in declared order
)

// Annotation says what a field's values mean. It travels as the field's metadata, and
// never makes two schemas differ.
type Annotation struct {
	Unit        string
	Description string
	// Constants name values of the field, or of its items if it is a list. On text that
	// holds the names of an enum, they give each name's number.
	Constants []Constant
}

// Constant is a named value, such as a member of an enum.
type Constant struct {
	Name string
	// Value is a bool, a number or a string. AnnotationOf gives a whole number as an
	// int64, or a uint64 if it needs one, and any other number as a float64.
	Value any
}

// Annotate returns the field with a in place of the annotation that it had, and its
// other metadata unchanged. A value that JSON cannot hold, such as NaN, is stored as text.
func Annotate(field arrow.Field, a Annotation) arrow.Field {
	keys, values := entries(field.Metadata, func(key string) bool { return !isAnnotationKey(key) })
	for _, pair := range [][2]string{{UnitKey, a.Unit}, {DescriptionKey, a.Description}, {ConstantsKey, formatConstants(a.Constants)}} {
		if pair[1] != "" {
			keys, values = append(keys, pair[0]), append(values, strings.ToValidUTF8(pair[1], "\uFFFD"))
		}
	}
	field.Metadata = arrow.Metadata{}
	if keys != nil {
		field.Metadata = arrow.NewMetadata(keys, values)
	}
	return field
}

// AnnotationOf returns a field's annotation, which is empty if it has none. Constants
// that are not a JSON object of plain values are left out.
func AnnotationOf(field arrow.Field) Annotation {
	unit, _ := field.Metadata.GetValue(UnitKey)
	description, _ := field.Metadata.GetValue(DescriptionKey)
	constants, _ := field.Metadata.GetValue(ConstantsKey)
	return Annotation{Unit: unit, Description: description, Constants: parseConstants(constants)}
}

func entries(m arrow.Metadata, keep func(key string) bool) (keys, values []string) {
	for i, key := range m.Keys() {
		if keep(key) {
			keys, values = append(keys, key), append(values, m.Values()[i])
		}
	}
	return keys, values
}

func isAnnotationKey(key string) bool {
	return key == UnitKey || key == DescriptionKey || key == ConstantsKey
}

// formatConstants writes the object by hand, because a map would lose the order.
// Of two constants with one name, the first counts.
func formatConstants(constants []Constant) string {
	if len(constants) == 0 {
		return ""
	}
	members, seen := make([]string, 0, len(constants)), make(map[string]bool, len(constants))
	for _, c := range constants {
		if seen[c.Name] {
			continue
		}
		seen[c.Name] = true
		name, _ := json.Marshal(c.Name) // A string cannot fail.
		value, err := json.Marshal(c.Value)
		if err != nil || strings.ContainsRune("[{n", rune(value[0])) {
			value, _ = json.Marshal(fmt.Sprint(c.Value))
		}
		members = append(members, string(name)+":"+string(value))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func parseConstants(text string) (constants []Constant) {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") || !json.Valid([]byte(text)) {
		return nil
	}
	tokens := json.NewDecoder(strings.NewReader(text))
	tokens.UseNumber()
	_, _ = tokens.Token() // The text is valid, so no token fails.
	for tokens.More() {
		key, _ := tokens.Token()
		value, _ := tokens.Token()
		switch v := value.(type) {
		case json.Number:
			value = parseNumber(string(v))
		case bool, string:
		default:
			return nil
		}
		name, _ := key.(string)
		constants = append(constants, Constant{Name: name, Value: value})
	}
	return constants
}

func parseNumber(text string) any {
	if signed, err := strconv.ParseInt(text, 10, 64); err == nil {
		return signed
	}
	if unsigned, err := strconv.ParseUint(text, 10, 64); err == nil {
		return unsigned
	}
	if float, _ := strconv.ParseFloat(text, 64); !math.IsInf(float, 0) {
		return float
	}
	return text
}

// EqualSchemas is [arrow.Schema.Equal] without regard to annotations.
func EqualSchemas(a, b *arrow.Schema) bool {
	return a == b || a != nil && b != nil && slices.EqualFunc(a.Fields(), b.Fields(), func(a, b arrow.Field) bool {
		return a.Name == b.Name && a.Nullable == b.Nullable && arrow.TypeEqual(a.Type, b.Type) && equalOtherMetadata(a, b)
	})
}

// equalOtherMetadata is given fields of equal types.
func equalOtherMetadata(a, b arrow.Field) bool {
	if !Annotate(a, Annotation{}).Metadata.Equal(Annotate(b, Annotation{}).Metadata) {
		return false
	}
	left, isNested := a.Type.(arrow.NestedType)
	right, _ := b.Type.(arrow.NestedType)
	return !isNested || left == right || slices.EqualFunc(left.Fields(), right.Fields(), equalOtherMetadata)
}
