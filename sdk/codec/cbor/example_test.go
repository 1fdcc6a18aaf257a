package cbor_test

import (
	"fmt"
	"slices"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec/cbor"
)

func ExampleInferSeq() {
	payload := []byte("\xa2\x61v\xf9\x3e\x00\x62id\x41\x07") // {"v": 1.5, "id": one byte}
	messages, err := cbor.InferSeq(slices.Values([][]byte{payload}), scan.Limits{})
	if err != nil {
		panic(err)
	}
	for _, field := range messages.Schema().Fields() {
		fmt.Println(field.Name, field.Type)
	}
	// Output:
	// v float64
	// id binary
}
