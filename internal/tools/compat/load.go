package main

import (
	"bytes"
	"encoding/gob"
	"errors"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"

	"github.com/unspool/unspool/internal/util/atomicfile"
)

// loadPackages returns the types of a module's libraries. With [packages.NeedDeps] they come
// from the source, and otherwise from the compiler, which is quicker where it has run before.
func loadPackages(dir string, mode packages.LoadMode) (libraries []*types.Package, _ error) {
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: mode | packages.NeedName | packages.NeedImports | packages.NeedTypes}, "./...")
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(loaded) > 0 {
		return nil, errors.New("the module does not build")
	}
	for _, p := range loaded {
		if p.Name != "main" && p.Types.Scope().Len() > 0 {
			libraries = append(libraries, p.Types)
		}
	}
	return libraries, nil
}

// releasedPackages keeps the release's export data in the user's cache folder.
func releasedPackages(commit string, release fs.FS) ([]*types.Package, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	cached := filepath.Join(cache, "unspool-ci", "api-"+commit+"-"+runtime.Version())
	if libraries, err := readExports(cached); err == nil {
		return libraries, nil
	}
	dir, err := os.MkdirTemp("", "release")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // It is temporary.
	if err := errors.Join(os.CopyFS(dir, release), os.MkdirAll(filepath.Dir(cached), 0o777)); err != nil {
		return nil, err
	}
	libraries, err := loadPackages(dir, packages.NeedDeps)
	if err != nil {
		return nil, err
	}
	return libraries, writeExports(cached, libraries)
}

// An export is the export data of one package.
type export struct {
	Path string
	Data []byte
}

func writeExports(path string, libraries []*types.Package) error {
	var exports []export
	for _, p := range libraries {
		var data bytes.Buffer
		if err := gcexportdata.Write(&data, token.NewFileSet(), p); err != nil {
			return err
		}
		exports = append(exports, export{p.Path(), data.Bytes()})
	}
	f, err := atomicfile.Create(path)
	if err != nil {
		return err
	}
	_ = gob.NewEncoder(f).Encode(exports) // Commit returns the error.
	return f.Commit()
}

func readExports(path string) (libraries []*types.Package, _ error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var exports []export
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&exports); err != nil {
		return nil, err
	}
	files, imported := token.NewFileSet(), map[string]*types.Package{}
	for _, e := range exports {
		p, err := gcexportdata.Read(bytes.NewReader(e.Data), files, imported, e.Path)
		if err != nil {
			return nil, err
		}
		libraries = append(libraries, p)
	}
	return libraries, nil
}
