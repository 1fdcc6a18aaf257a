package manifest_test

import (
	"fmt"
	"log"

	"github.com/unspool/unspool/plugins/manifest"
)

func ExampleLoad() {
	decoder, _, err := manifest.Load("../../examples/plugins/rover/unspool-decoder-rover.yaml", nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(decoder.Descriptor().Name, decoder.Descriptor().Extensions)
	// Output: rover [.rvr]
}
