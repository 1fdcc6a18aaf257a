package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/walk"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const protoRoot = "proto"

// protocolBreaks lists the declarations that are gone or differ. Names count as well as
// numbers, since generated code and gRPC's paths have them.
func protocolBreaks(ctx context.Context, release, tree fs.FS) (breaks []string, _ error) {
	before, err := declarations(ctx, release)
	if err != nil {
		return nil, fmt.Errorf("the release's protocol: %w", err)
	}
	now, err := declarations(ctx, tree)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if form, exists := now[name]; !exists {
			breaks = append(breaks, fmt.Sprintf("%s: removed", name))
		} else if form != before[name] {
			breaks = append(breaks, fmt.Sprintf("%s: changed from %q to %q", name, before[name], form))
		}
	}
	return breaks, nil
}

// declarations returns the form of everything that the .proto files declare.
func declarations(ctx context.Context, module fs.FS) (map[protoreflect.FullName]string, error) {
	var names []string
	err := fs.WalkDir(module, protoRoot, func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".proto" {
			names = append(names, strings.TrimPrefix(name, protoRoot+"/"))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{
		Accessor: func(name string) (io.ReadCloser, error) { return module.Open(path.Join(protoRoot, name)) },
	})}
	files, err := compiler.Compile(ctx, names...)
	if err != nil {
		return nil, err
	}
	forms := map[protoreflect.FullName]string{}
	for _, file := range files {
		_ = walk.Descriptors(file, func(d protoreflect.Descriptor) error { // Only this could fail.
			forms[d.FullName()] = formOf(d)
			return nil
		})
	}
	return forms, nil
}

func formOf(d protoreflect.Descriptor) string {
	switch d := d.(type) {
	case protoreflect.FieldDescriptor:
		return formOfField(d)
	case protoreflect.EnumValueDescriptor:
		return fmt.Sprintf("%s = %d", d.Parent().Name(), d.Number())
	case protoreflect.MethodDescriptor:
		stream := map[bool]string{true: "stream "}
		return fmt.Sprintf("(%s%s) returns (%s%s)", stream[d.IsStreamingClient()], d.Input().FullName(), stream[d.IsStreamingServer()], d.Output().FullName())
	}
	return "" // It only holds other declarations.
}

func formOfField(f protoreflect.FieldDescriptor) string {
	form := f.Kind().String()
	switch {
	case f.Message() != nil:
		form += " " + string(f.Message().FullName())
	case f.Enum() != nil:
		form += " " + string(f.Enum().FullName())
	}
	switch {
	case f.Cardinality() == protoreflect.Repeated:
		form = "repeated " + form
	case f.HasOptionalKeyword():
		form = "optional " + form
	case f.ContainingOneof() != nil:
		form = fmt.Sprintf("oneof %s: %s", f.ContainingOneof().Name(), form)
	}
	return fmt.Sprintf("%s = %d", form, f.Number())
}
