package scaffold

import (
	"runtime"
	"strings"

	"github.com/unspool/unspool/registry"
)

// A Kind is one of the ways to add a format; docs/adding-a-format.md picks among them.
type Kind string

// Each kind has a folder of templates.
const (
	Layout   Kind = "layout"
	Command  Kind = "command"
	Encoding Kind = "encoding"
	Record   Kind = "record"
	Batch    Kind = "batch"
)

// Kinds lists the kinds, from the least work to the most.
func Kinds() []Kind { return []Kind{Layout, Command, Encoding, Record, Batch} }

// HasCode reports whether the kind is a program, and not a manifest.
func (k Kind) HasCode() bool { return k != Layout && k != Command }

// A Language has a folder of templates in each kind that has code.
type Language string

// The languages that have templates.
const (
	Go     Language = "go"
	Python Language = "python"
)

// A Module is a plugin to be written. Its fields and methods fill the templates.
type Module struct {
	// Name is the format's or the encoding's name.
	Name string
	Kind Kind
	// Language is empty for a manifest.
	Language Language
	// SDK is only for Go.
	SDK *SDK
}

// Executable returns the name under which the host finds the plugin, without an extension.
// It is also that of the folder, and of a Go module.
func (m Module) Executable() string {
	if m.Kind == Encoding {
		return "unspool-encoding-" + m.Name
	}
	return "unspool-decoder-" + m.Name
}

// Source returns the name of the file that the author changes.
func (m Module) Source() string {
	switch {
	case !m.Kind.HasCode():
		return registry.ManifestName(m.Name)
	case m.Language == Go:
		return "main.go"
	case m.Kind == Encoding:
		return "encoding.py"
	}
	return "decoder.py"
}

// Package returns the name of the module in a Python package. Unlike Source, it is no
// other plugin's.
func (m Module) Package() string { return strings.ReplaceAll(m.Executable(), "-", "_") }

// Magic returns the first bytes of the sample format.
func (m Module) Magic() string { return strings.ToUpper(m.Name) + " LOG\n" }

// Sample returns the sample's path within the module.
func (m Module) Sample() string {
	if m.Kind == Encoding {
		return "testdata/sample.mcap"
	}
	return "testdata/sample." + m.Name
}

// Steps returns the commands that test the module, install it and read its sample.
func (m Module) Steps() []string {
	var steps []string
	plugin := m.Source()
	switch m.Language {
	case Go:
		steps, plugin = []string{"go test", "go build"}, "./"+m.Executable()
		if runtime.GOOS == "windows" {
			plugin += ".exe"
		}
	case Python:
		steps = []string{"python3 -m unittest"}
	}
	return append(steps,
		"unspool plugin test "+plugin+" "+m.Sample(),
		"unspool plugin install "+plugin,
		"unspool read "+m.Sample()+" --topic /pose --fields x,y --start +1s")
}
