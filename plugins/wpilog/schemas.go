package wpilog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/protobuf"
)

// schemas collects the definitions that a log stores as records, by names such as
// struct:Pose2d and proto:geometry2d.proto.
type schemas struct {
	limits      scan.Limits
	definitions map[string]string
	// changed has those that the log gives in two ways, so that either could misread.
	changed map[string]bool
	structs map[string]*value
}

func newSchemas(limits scan.Limits) *schemas {
	return &schemas{limits, map[string]string{}, map[string]bool{}, map[string]*value{}}
}

func (s *schemas) define(name string, definition []byte) {
	if earlier, ok := s.definitions[name]; !ok {
		s.definitions[name] = string(definition)
	} else if earlier != string(definition) {
		s.changed[name] = true
	}
}

func (s *schemas) definition(name string) (string, error) {
	definition, ok := s.definitions[name]
	switch {
	case !ok:
		return "", unreadable("the log has no schema for %s", name)
	case s.changed[name]:
		return "", unreadable("the log has different schemas for %s", name)
	}
	return definition, nil
}

func unreadable(format string, args ...any) error {
	return fault.New(fault.UnsupportedEncoding, "%s; --option raw=true gives its records as bytes", fmt.Sprintf(format, args...))
}

// codecOf returns the codec of an entry's type. A type that is not standard stays bytes.
func (s *schemas) codecOf(typeName string) (codec.Type, error) {
	itemName, isArray := strings.CutSuffix(typeName, "[]")
	switch itemName {
	case "boolean":
		return fixedCodec(primitive("bool"), isArray, s.limits), nil
	case "int": // NetworkTables logged int64 under its own name until 2023, and int64[] until 2024.
		return fixedCodec(primitive("int64"), isArray, s.limits), nil
	case "int64", "float", "double":
		return fixedCodec(primitive(itemName), isArray, s.limits), nil
	case "string", "json", "structschema":
		return textCodec(isArray), nil
	}
	if name, ok := strings.CutPrefix(itemName, "struct:"); ok {
		item, err := s.structOf(name, nil)
		if err != nil {
			return nil, err
		}
		return fixedCodec(item, isArray, s.limits), nil
	}
	if name, ok := strings.CutPrefix(typeName, "proto:"); ok && name != "FileDescriptorProto" {
		return s.protobufCodec(name)
	}
	return codec.Raw(), nil
}

func (s *schemas) protobufCodec(message string) (codec.Type, error) {
	var set []byte // a FileDescriptorSet, whose field 1 is the files
	for _, name := range slices.Sorted(maps.Keys(s.definitions)) {
		if strings.HasPrefix(name, "proto:") && !s.changed[name] {
			set = protowire.AppendString(protowire.AppendTag(set, 1, protowire.BytesType), s.definitions[name])
		}
	}
	return protobuf.Parse(message, set, s.limits)
}
