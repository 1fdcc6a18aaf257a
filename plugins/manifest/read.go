package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/unspool/unspool/sdk"
)

func read(path string) (*manifest, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("the manifest cannot be read: %w", errors.Unwrap(err))
	}
	// The version goes first: another one may have other keys.
	var versioned struct {
		Version *int `yaml:"manifest_version"`
	}
	switch err := yaml.Unmarshal(text, &versioned); {
	case err != nil:
		return nil, explain(err)
	case versioned.Version == nil:
		return nil, fmt.Errorf("manifest_version is missing; it must be %d", manifestVersion)
	case *versioned.Version != manifestVersion:
		return nil, fmt.Errorf("manifest_version is %d, and this release reads version %d; upgrade unspool", *versioned.Version, manifestVersion)
	}
	m, decoder := new(manifest), yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(m); err != nil {
		return nil, explain(err)
	}
	if more := new(any); !errors.Is(decoder.Decode(more), io.EOF) && *more != nil {
		return nil, errors.New("it has a second document after ---; give each format a file of its own")
	}
	if m.dir, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return nil, err
	}
	// A path with .. starts from where the folder really is.
	if m.dir, err = filepath.EvalSymlinks(m.dir); err != nil {
		return nil, err
	}
	m.dir = m.resolve(m.Folder)
	if err := m.check(); err != nil {
		return nil, err
	}
	return m, m.findFiles()
}

// recognition returns what a manifest with a fault still says of its files.
func recognition(path string) sdk.Descriptor {
	var m manifest
	text, _ := os.ReadFile(path)
	_ = yaml.Unmarshal(text, &m) // It fills in what it can.
	m.Extensions = slices.DeleteFunc(m.Extensions, isNoExtension)
	return m.descriptor()
}

var (
	unknownKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`field (\S+) not found in type \S+`) })
	wrongType  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`cannot unmarshal (!!\w+)( .*)? into (\S+)`) })
)

// explain says a YAML fault without Go's names of types.
func explain(err error) error {
	all, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		return fmt.Errorf("it is not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	text := unknownKey().ReplaceAllString(all.Errors[0], "there is no key $1; check its spelling and its indentation")
	return errors.New(wrongType().ReplaceAllStringFunc(text, func(fault string) string {
		switch parts := wrongType().FindStringSubmatch(fault); {
		case parts[3] == "string" && parts[1] == "!!map":
			return `this must be text; put quotes around a word with braces, as in "{path}"`
		case parts[3] == "string":
			return "this must be text"
		case strings.HasPrefix(parts[3], "[]"):
			return "this must be a list, as in [a, b]"
		case parts[3] == "bool":
			return "this must be true or false"
		case strings.Contains(parts[3], "int") && !strings.HasPrefix(parts[3], "map"):
			return "this must be an integer"
		default:
			return "this must have keys and values"
		}
	}))
}
