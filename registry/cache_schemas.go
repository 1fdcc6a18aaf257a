package registry

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// The distinct schemas of a file are one entry on disk, under a digest of theirs, which the
// descriptions of all files with those schemas share.
const schemasKeyPrefix = "schemas "

// keepSchemas returns the key of the topics' schemas, and the place of each topic's among them.
func (r *Registry) keepSchemas(topics []sdk.Topic) (key string, places []int, _ error) {
	var (
		schemas  []*arrow.Schema
		messages [][]byte
		size     int
	)
	hash, placeOf := sha256.New(), map[wire.SchemaDigest]int{}
	for _, t := range topics {
		encoded, err := wire.EncodeSchema(t.Schema)
		if err != nil {
			return "", nil, err
		}
		if _, seen := placeOf[encoded.Digest]; !seen {
			placeOf[encoded.Digest] = len(schemas)
			schemas, messages, size = append(schemas, t.Schema), append(messages, encoded.Message), size+len(encoded.Message)
			hash.Write(encoded.Digest[:])
		}
		places = append(places, placeOf[encoded.Digest])
	}
	key = schemasKeyPrefix + hex.EncodeToString(hash.Sum(nil))
	if _, kept := r.descriptions.schemas.Get(key); kept {
		return key, places, nil
	}
	data, err := json.Marshal(messages)
	if err != nil {
		return "", nil, err
	}
	r.descriptions.disk.Put(key, data)
	r.descriptions.schemas.Put(key, schemas, len(key)+size)
	return key, places, nil
}

// keptSchemas returns nil if they are gone or damaged.
func (r *Registry) keptSchemas(key string) []*arrow.Schema {
	schemas, ok := r.descriptions.schemas.Get(key)
	if ok {
		return schemas
	}
	var messages [][]byte
	if json.Unmarshal(r.descriptions.disk.Get(key), &messages) != nil {
		return nil
	}
	size := len(key)
	for _, message := range messages {
		schema, _, err := wire.DecodeSchema(message)
		if err == nil {
			schema, err = r.sharedPlainSchema(schema)
		}
		if err != nil {
			return nil
		}
		schemas, size = append(schemas, schema), size+len(message)
	}
	r.descriptions.schemas.Put(key, schemas, size)
	return schemas
}

// sharedPlainSchema is plainSchema, with one result for all files that share the schema.
func (r *Registry) sharedPlainSchema(schema *arrow.Schema) (*arrow.Schema, error) {
	if plain, ok := r.descriptions.plain.Get(schema); ok {
		return plain, nil
	}
	plain, err := r.plainSchema(schema)
	if err == nil {
		const bytesPerField = 64
		_, columns := measure(arrow.StructOf(plain.Fields()...))
		size := bytesPerField * (1 + columns)
		for _, value := range plain.Metadata().Values() {
			size += len(value)
		}
		r.descriptions.plain.Put(schema, plain, size)
	}
	return plain, err
}
