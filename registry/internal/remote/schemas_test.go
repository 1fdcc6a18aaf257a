package remote

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/internal/wire"
)

func TestADigestStandsOnlyForASchemaThatWasSent(t *testing.T) {
	encoded, err := wire.EncodeSchema(arrow.NewSchema([]arrow.Field{{Name: "x", Type: arrow.PrimitiveTypes.Int8}}, nil))
	if err != nil {
		t.Fatal(err)
	}
	byDigest, first := &wire.Topic{SchemaDigest: encoded.Digest[:]}, schemaSet{}
	if _, err := first.add(byDigest, nil); err == nil {
		t.Error("an unknown digest was accepted")
	}
	sent, err := first.add(&wire.Topic{Schema: encoded.Message}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, listing := range []schemaSet{first, {}} {
		if got, err := listing.add(byDigest, first); got != sent || len(listing.digests()) != 1 {
			t.Errorf("got %v, %v, and %d digests", got, err, len(listing))
		}
	}
}
