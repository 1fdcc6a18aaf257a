package remote

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/internal/wire"
)

// A schemaSet has the schemas of one listing, by their digests. The next listing is likely to
// have the same, so the plugin need not send those again.
type schemaSet map[string]*arrow.Schema

func (s schemaSet) digests() [][]byte {
	digests := make([][]byte, 0, len(s))
	for digest := range s {
		digests = append(digests, []byte(digest))
	}
	return digests
}

// add returns a topic's schema, or nil if it has none. The request has named the known ones.
func (s schemaSet) add(m *wire.Topic, known schemaSet) (*arrow.Schema, error) {
	switch {
	case len(m.Schema) > 0:
		schema, digest, err := wire.DecodeSchema(m.Schema)
		if err == nil {
			s[string(digest[:])] = schema
		}
		return schema, err
	case len(m.SchemaDigest) == 0:
		return nil, nil
	}
	if schema := s[string(m.SchemaDigest)]; schema != nil {
		return schema, nil
	}
	schema := known[string(m.SchemaDigest)]
	if schema == nil {
		return nil, errors.New("its digest is of no schema that the host has")
	}
	s[string(m.SchemaDigest)] = schema
	return schema, nil
}
