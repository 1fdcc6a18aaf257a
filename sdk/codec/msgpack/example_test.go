package msgpack_test

import (
	"fmt"
	"slices"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec/msgpack"
)

func ExampleInferSeq() {
	payload := []byte("\x82\xa1v\xca\x3f\xc0\x00\x00\xa2id\xc4\x01\x07") // {"v": 1.5, "id": one byte}
	messages, err := msgpack.InferSeq(slices.Values([][]byte{payload}), scan.Limits{})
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
