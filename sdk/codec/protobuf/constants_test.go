package protobuf_test

import (
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec/protobuf"
)

func TestEnumsGiveConstants(t *testing.T) {
	file := protodesc.ToFileDescriptorProto(descriptorpb.File_google_protobuf_descriptor_proto)
	set, err := proto.Marshal(&descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{file}})
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := protobuf.Parse("google.protobuf.FieldDescriptorProto", set, scan.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	ctype := fieldpath.Lookup(parsed.Schema().Fields(), fieldpath.Path{"options", "ctype"})[1]
	if got, _ := ctype.Metadata.GetValue(column.ConstantsKey); got != `{"STRING":0,"CORD":1,"STRING_PIECE":2}` {
		t.Errorf("got %s", got)
	}
}
