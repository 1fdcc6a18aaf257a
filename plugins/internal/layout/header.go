package layout

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/unspool/unspool/plugins/internal/paths"
	"github.com/unspool/unspool/sdk/codec/cstruct"
)

// A Header is the C source of a layout.
type Header struct {
	types *cstruct.Header
	// Files are all that were read, by their paths from the manifest's folder.
	Files []string
}

// ReadHeader reads the layout's headers, and those that they include. Its paths start at dir.
func ReadHeader(config Config, dir string) (Header, error) {
	bigEndian, err := isBigEndian(config.ByteOrder)
	if err != nil {
		return Header{}, atKey("byte_order", err)
	}
	if config.Header == "" {
		return Header{}, atKey("header", errors.New("name the C header that declares the structs"))
	}
	finder := &finder{dir: dir, includeDirs: config.IncludeDirs}
	var files []cstruct.File
	for _, name := range append(slices.Clone(config.Includes), config.Header) {
		file, err := finder.read(filepath.Clean(name))
		if err != nil {
			return Header{}, atKey("header", err)
		}
		files = append(files, file)
	}
	options := cstruct.Options{BigEndian: bigEndian, Defines: config.Defines, ShortEnums: config.ShortEnums, Include: finder.include}
	types, err := cstruct.ParseHeader(options, files...)
	return Header{types, finder.found}, atKey("header", errors.Join(finder.err, err))
}

// A finder looks for headers as a compiler does.
type finder struct {
	dir         string
	includeDirs []string
	found       []string
	infos       []os.FileInfo
	// err is that of a file which is there and cannot be read.
	err error
}

func (f *finder) read(name string) (cstruct.File, error) {
	// A file keeps its first name, by which #pragma once knows it.
	info, _ := os.Stat(paths.Resolve(f.dir, name))
	if i := slices.IndexFunc(f.infos, func(other os.FileInfo) bool { return os.SameFile(info, other) }); i >= 0 {
		name = f.found[i]
	}
	text, err := os.ReadFile(paths.Resolve(f.dir, name))
	if err == nil && !slices.Contains(f.found, name) {
		f.found, f.infos = append(f.found, name), append(f.infos, info)
	}
	return cstruct.File{Name: name, Text: text}, err
}

func (f *finder) include(name, from string) (file cstruct.File, found bool) {
	folders := f.includeDirs
	if from != "" {
		folders = append([]string{filepath.Dir(from)}, folders...)
	}
	for _, folder := range folders {
		path := paths.Resolve(folder, name)
		if info, err := os.Stat(paths.Resolve(f.dir, path)); err == nil && info.Mode().IsRegular() {
			if file, err = f.read(path); err != nil {
				f.err = err
			}
			return file, err == nil
		}
	}
	return file, false
}
