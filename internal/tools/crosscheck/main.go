// Command crosscheck type-checks the module and its tests for other systems, given as
// OS/ARCH. It finds what a cross-compilation would, in a fraction of the time.
package main

import (
	"log"
	"os"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	for _, system := range os.Args[1:] {
		goos, goarch, _ := strings.Cut(system, "/")
		loaded, err := packages.Load(&packages.Config{
			// With the dependencies, all is checked from source and nothing is compiled.
			Mode:  packages.LoadAllSyntax &^ packages.NeedTypesInfo,
			Env:   append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0"),
			Tests: true,
		}, "./...")
		if err != nil {
			log.Fatalf("%s: %v", system, err)
		}
		if packages.PrintErrors(loaded) > 0 {
			log.Fatalf("the module does not build for %s", system)
		}
	}
}
