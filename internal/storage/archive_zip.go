package storage

import (
	"archive/zip"
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"
	"golang.org/x/text/encoding/charmap"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
)

const (
	zipLocalMagic = "PK\x03\x04"
	// With the flag zipSizesFollow, a member's sizes and checksum come after its data.
	zipEncrypted, zipSizesFollow = 1, 8
	zipDeflate64                 = 9
)

var zipMethods = map[uint16]*wrapper{
	zip.Store: nil, 12: bzip2Wrapper, 93: zstdWrapper, 95: xzWrapper,
	zip.Deflate: {name: "deflate", open: func(r io.Reader, _ scan.Limits) (io.ReadCloser, error) { return flate.NewReader(r), nil }},
}

func zipMember(h *zip.FileHeader) *member {
	method, known := zipMethods[h.Method]
	m := &member{size: int64(min(h.UncompressedSize64, math.MaxInt64/2)), packedSize: int64(min(h.CompressedSize64, math.MaxInt64/2)), method: method, checksum: h.CRC32}
	switch {
	case h.Flags&zipEncrypted != 0:
		m.refusal = fault.New(fault.UnsupportedEncoding, "it is encrypted in its archive; unpack that with the password, and read the folder")
	case h.Method == zipDeflate64:
		m.refusal = fault.New(fault.UnsupportedEncoding, "its archive compresses it by Deflate64, as Windows does with large files; unpack that with unzip or 7-Zip, and read the folder")
	case !known:
		m.refusal = fault.New(fault.UnsupportedEncoding, "its archive compresses it by zip method %d, which is not deflate, bzip2, zstd or xz; unpack that, and read the folder", h.Method)
	}
	return m
}

// zipName makes UTF-8 of a name in the format's own code page, which Windows still writes.
// A plan could not name the member otherwise.
func zipName(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	decoded, _ := charmap.CodePage437.NewDecoder().String(name) // Every byte has a character.
	return decoded
}

// A lentReader lets a zip directory outlive the open file that it was read from.
type lentReader struct {
	sync.Mutex
	io.ReaderAt
}

func (x *archiveIndex) readZip(ctx context.Context, file *Object, limits scan.Limits) error {
	lent := &lentReader{ReaderAt: file}
	directory, err := zip.NewReader(lent, file.Size())
	if lent.ReaderAt = nil; errors.Is(err, fault.StorageError) {
		return err
	} else if directory == nil {
		return x.salvageZip(ctx, file, limits.Expanded(file.Size()))
	}
	for _, f := range directory.File {
		if !f.Mode().IsRegular() || strings.HasSuffix(f.Name, `\`) {
			continue
		}
		m := zipMember(&f.FileHeader)
		m.locate = func(archive io.ReaderAt) (int64, error) {
			lent.Lock()
			defer func() { lent.ReaderAt = nil; lent.Unlock() }()
			lent.ReaderAt = archive
			return f.DataOffset()
		}
		if err := x.add(zipName(f.Name), m); err != nil {
			return err
		}
	}
	return nil
}

// salvageZip goes from member to member, since a cut takes the directory at the end first. It
// returns what stopped it, and inflates at most room bytes.
func (x *archiveIndex) salvageZip(ctx context.Context, file *Object, room int64) error {
	for offset := int64(0); ctx.Err() == nil; {
		h, start, err := readLocalHeader(file, offset)
		if err != nil {
			return err
		}
		m, left := zipMember(h), file.Size()-start
		if h.Flags&zipSizesFollow != 0 && !strings.HasSuffix(h.Name, "/") {
			if h.Method != zip.Deflate || m.refusal != nil {
				return errors.New("its directory is missing, and a file in it does not tell its length")
			}
			if err := m.measure(io.NewSectionReader(file, start, left), &room); err != nil {
				return err
			}
		}
		m.locate, m.cut, m.packedSize = at(start), m.cut || m.packedSize > left, min(m.packedSize, left)
		if !strings.HasSuffix(h.Name, "/") {
			if err := x.add(zipName(h.Name), m); err != nil {
				return err
			}
		}
		if offset = start + m.packedSize; h.Flags&zipSizesFollow != 0 {
			// The sizes take 12 to 24 bytes, after at most 2 of a folder's empty stream.
			var after [30]byte
			n, _ := file.ReadAt(after[:], offset) // The next header meets the error.
			if n >= 8 && string(after[:4]) == "PK\x07\x08" {
				m.checksum = binary.LittleEndian.Uint32(after[4:])
			}
			offset += int64(max(0, strings.LastIndex(string(after[:n]), zipLocalMagic)))
		}
	}
	return nil
}

// readLocalHeader also returns where the member's data starts.
func readLocalHeader(file *Object, offset int64) (*zip.FileHeader, int64, error) {
	r, le := endless{io.NewSectionReader(file, offset, file.Size()-offset)}, binary.LittleEndian
	var fixed [30]byte
	if _, err := io.ReadFull(r, fixed[:]); err != nil {
		return nil, 0, err
	}
	if magic := string(fixed[:4]); magic == "PK\x01\x02" || magic == "PK\x07\x08" {
		return nil, 0, io.ErrUnexpectedEOF
	} else if magic != zipLocalMagic {
		return nil, 0, zip.ErrFormat
	}
	nameBytes := int(le.Uint16(fixed[26:]))
	rest := make([]byte, nameBytes+int(le.Uint16(fixed[28:])))
	if _, err := io.ReadFull(r, rest); err != nil {
		return nil, 0, err
	}
	h := &zip.FileHeader{
		Name: string(rest[:nameBytes]), Flags: le.Uint16(fixed[6:]), Method: le.Uint16(fixed[8:]), CRC32: le.Uint32(fixed[14:]),
		CompressedSize64: uint64(le.Uint32(fixed[18:])), UncompressedSize64: uint64(le.Uint32(fixed[22:])),
	}
	const zip64Tag, zip64Bytes = 1, 20
	for extra := rest[nameBytes:]; len(extra) >= zip64Bytes; extra = extra[min(len(extra), 4+int(le.Uint16(extra[2:]))):] {
		if le.Uint16(extra) == zip64Tag {
			h.UncompressedSize64, h.CompressedSize64 = le.Uint64(extra[4:]), le.Uint64(extra[12:])
		}
	}
	return h, offset + int64(len(fixed)+len(rest)), nil
}

// measure inflates a member to find its sizes and checksum.
func (m *member) measure(packed *io.SectionReader, room *int64) (err error) {
	buffered, sum := bufio.NewReader(packed), crc32.NewIEEE()
	m.size, err = io.Copy(sum, io.LimitReader(flate.NewReader(buffered), *room+1))
	if *room -= m.size; *room < 0 {
		return errArchiveExpands
	}
	read, _ := packed.Seek(0, io.SeekCurrent)
	m.packedSize, m.checksum = read-int64(buffered.Buffered()), sum.Sum32()
	if m.cut = errors.Is(err, io.ErrUnexpectedEOF); m.cut {
		m.packedSize, err = packed.Size(), nil
	}
	return err
}

// endless is a reader that must not end.
type endless struct{ io.Reader }

func (e endless) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
