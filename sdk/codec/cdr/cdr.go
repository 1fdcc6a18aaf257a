// Package cdr decodes the CDR payloads of ROS 2 and DDS, described by .msg text or
// by IDL.
//
// Each payload starts with its four-byte encapsulation header, which selects XCDR1
// or XCDR2 and the byte order. A layout that the header and the definition do not
// settle is unsupported-encoding. docs/ros-messages.md has the type mapping.
package cdr

import (
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec"
	"github.com/unspool/unspool/sdk/codec/internal/idl"
	"github.com/unspool/unspool/sdk/codec/internal/msgdef"
	"github.com/unspool/unspool/sdk/codec/internal/packed"
)

// ParseMsg parses a ros2msg definition: the .msg text of typeName, followed by
// that of each type it depends on under a "MSG: name" line. For a service event,
// whose name ends in _Event, the text may be that of the .srv file.
//
// A definition that is malformed or incomplete is unsupported-encoding, and one
// beyond the limits is limit-exceeded.
func ParseMsg(typeName string, definition []byte, limits scan.Limits) (codec.Type, error) {
	root, err := msgdef.Parse(msgdef.ROS2, typeName, definition, limits)
	if err != nil {
		return nil, err
	}
	return packed.CDR(root, limits), nil
}

// ParseIDL parses an omgidl definition, or a ros2idl one, which is several IDL
// files, each under an "IDL: name" line. The parts of typeName, which names a
// struct, are joined by "::" or "/".
//
// Its errors are those of [ParseMsg]. A type that holds a map or a bitset is
// unsupported-encoding.
func ParseIDL(typeName string, definition []byte, limits scan.Limits) (codec.Type, error) {
	root, err := idl.Parse(typeName, definition, limits)
	if err != nil {
		return nil, err
	}
	return packed.CDR(root, limits), nil
}
