// Package stray finds the unrelated files in a folder that only their extension has made
// look like tables, and those that only accompany its recordings.
package stray

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/suggest"
	"github.com/unspool/unspool/internal/wire"
	"github.com/unspool/unspool/sdk"
)

// IsRefused reports whether a file that its decoder cannot describe can be passed over.
// An empty one has no row to lose, and few .txt files are tables. An empty recording
// stays an error, since it shows that a logger has failed. A format that is built on a
// general one, such as SQLite, may also disown a file that has none of its extensions.
func IsRefused(name string, size int64, decoder sdk.Descriptor, refusal error) bool {
	isTextTable := decoder.Table && len(decoder.Magic) == 0
	if errors.Is(refusal, fault.UnsupportedFormat) && len(decoder.Extensions) > 0 {
		return isTextTable && isText(name) || !slices.ContainsFunc(decoder.Extensions, func(extension string) bool {
			return strings.Contains(strings.ToLower(path.Base(name)), strings.ToLower(extension))
		})
	}
	return errors.Is(refusal, fault.CorruptFile) && isTextTable && (size == 0 || isText(name))
}

// IsProse reports whether a table is a .txt file without any column of numbers, times or
// truth values. schema may be nil.
func IsProse(name string, schema *arrow.Schema) bool {
	return schema != nil && isText(name) && !slices.ContainsFunc(schema.Fields(), func(f arrow.Field) bool {
		fits, guessed := f.Metadata.GetValue(sdk.AlsoFitsKey)
		return !guessed || fits != sdk.FitsAny && f.Type.ID() != arrow.STRING
	})
}

// IsAuxiliary reports whether a format's listed files give way to those of other formats.
func IsAuxiliary(decoder sdk.Descriptor) bool {
	return slices.Contains(decoder.Capabilities, sdk.Auxiliary)
}

// IsGuest reports whether a format shares its extensions with other files, and so goes by a
// probe. Nothing in the name of such a log tells a user that it is among a folder's sources,
// so it must not fail a read of the others.
func IsGuest(decoder sdk.Descriptor) bool {
	return decoder.Probe != nil || slices.Contains(decoder.Capabilities, wire.ProbeCapability)
}

// AuxiliaryWarning says that files have given way.
func AuxiliaryWarning(names []string) *fault.Error {
	return fault.New(fault.SkippedFiles, "passed over what lies beside files of another format: %s; name one as a source to read it", suggest.List(names, 3))
}

func isText(name string) bool { return strings.EqualFold(path.Ext(name), ".txt") }
