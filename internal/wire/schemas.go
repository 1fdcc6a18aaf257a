package wire

import (
	"crypto/sha256"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/internal/util/memo"
)

// A SchemaDigest is the SHA-256 of a schema's message.
type SchemaDigest [sha256.Size]byte

// An EncodedSchema is a schema's message. It is shared, and must not be changed.
type EncodedSchema struct {
	Message []byte
	Digest  SchemaDigest
}

// The files of a fleet have the same schemas, so a process converts and holds each once.
var (
	encodedSchemas memo.Recent[*arrow.Schema, EncodedSchema]
	decodedSchemas memo.Recent[SchemaDigest, *arrow.Schema]
)

// EncodeSchema is [MarshalSchema] for a schema that is likely to come again.
func EncodeSchema(schema *arrow.Schema) (EncodedSchema, error) {
	if encoded, ok := encodedSchemas.Get(schema); ok {
		return encoded, nil
	}
	message, err := MarshalSchema(schema)
	if err != nil {
		return EncodedSchema{}, err
	}
	encoded := EncodedSchema{message, sha256.Sum256(message)}
	encodedSchemas.Put(schema, encoded, len(message))
	return encoded, nil
}

// DecodeSchema is [UnmarshalSchema], and returns the same pointer for a message that came lately.
func DecodeSchema(message []byte) (*arrow.Schema, SchemaDigest, error) {
	digest := SchemaDigest(sha256.Sum256(message))
	if schema, ok := decodedSchemas.Get(digest); ok {
		return schema, digest, nil
	}
	schema, err := UnmarshalSchema(message)
	if err == nil {
		decodedSchemas.Put(digest, schema, len(message))
	}
	return schema, digest, err
}
