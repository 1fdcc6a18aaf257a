package storage

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/core/scan"
)

// maxMembers bounds the files and folders of one archive, and of all cached indexes together.
// maxMemberName is the longest path that Linux takes.
const maxMembers, maxMemberName = 1 << 20, 4096

// An archiveIndex is the table of contents of one version of an archive.
type archiveIndex struct {
	Identity
	stored  listing.Leaf
	members map[string]*member
	// children has the base names in each folder. Folders end in a slash, and the top is "".
	children map[string][]string
	// expanded is the size of all compressed members once they are unpacked.
	expanded float64
	// damage is set if members may be missing.
	damage *fault.Error
}

type member struct {
	// locate returns where the member's packedSize bytes start in the archive.
	locate           func(archive io.ReaderAt) (int64, error)
	size, packedSize int64
	// method is nil for a member that is stored as it is. Others have a checksum, unless they are cut.
	method   *wrapper
	checksum uint32
	cut      bool
	// refusal says why the member cannot be read.
	refusal error
}

func at(offset int64) func(io.ReaderAt) (int64, error) {
	return func(io.ReaderAt) (int64, error) { return offset, nil }
}

// leaf gives a member the archive's version, since its own time can stay when its bytes change.
func (x *archiveIndex) leaf(name string, m *member) listing.Leaf {
	leaf := listing.Leaf{Name: name, Fingerprint: x.stored.Fingerprint}
	leaf.Fingerprint.Size = m.size
	return leaf
}

// add lets a later member replace an earlier one of the same name, as unpacking does.
func (x *archiveIndex) add(name string, m *member) error {
	if len(x.members)+len(x.children) > maxMembers || len(name) > maxMemberName {
		return fault.New(fault.LimitExceeded, "the archive has more than %d files and folders, or a name of more than %d bytes; unpack the part that you need", maxMembers, maxMemberName)
	}
	name = path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))
	if name == "/" || strings.Contains(name, "/__MACOSX/") {
		return nil
	}
	if m.method != nil {
		x.expanded += float64(m.size)
	}
	name = name[1:]
	known := x.members[name] != nil
	for x.members[name] = m; !known && name != ""; {
		folder, _ := path.Split(strings.TrimSuffix(name, "/"))
		known = x.children[folder] != nil
		x.children[folder], name = append(x.children[folder], name[len(folder):]), folder
	}
	return nil
}

func readIndex(ctx context.Context, file *Object, limits scan.Limits) (x *archiveIndex, err error) {
	x = &archiveIndex{Identity: file.Identity, members: map[string]*member{}, children: map[string][]string{}, damage: file.Damage}
	if bytes.HasPrefix(file.Head, []byte(zipLocalMagic)) || strings.EqualFold(path.Ext(file.name), ".zip") {
		err = x.readZip(ctx, file, limits)
	} else {
		err = x.readTar(ctx, file)
	}
	switch {
	case ctx.Err() != nil:
		return nil, canceled(ctx)
	case errors.Is(err, fault.StorageError) || errors.Is(err, fault.LimitExceeded):
		return nil, err
	case err != nil && len(x.members) == 0:
		return nil, fault.New(fault.CorruptFile, "it is no zip or tar archive, or is damaged before its first file (%v); copy it again", err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		x.damage = cmp.Or(x.damage, fault.New(fault.TruncatedFile, "the archive is cut short; the files in it before that are read"))
	case err != nil:
		x.damage = fault.New(fault.CorruptFile, "the archive is damaged (%v), and the files in it after that are lost", err)
	}
	return x, nil
}

func (x *archiveIndex) readTar(ctx context.Context, file *Object) error {
	const blockBytes = 512
	section := io.NewSectionReader(file, 0, file.Size())
	r := tar.NewReader(section)
	for end := int64(0); ctx.Err() == nil; {
		header, err := r.Next()
		offset, _ := section.Seek(0, io.SeekCurrent)
		switch {
		case errors.Is(err, io.EOF) && offset < end+blockBytes:
			return io.ErrUnexpectedEOF // An archive ends with blocks of zeros.
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return err
		}
		size := min(header.Size, file.Size()-offset)
		m := &member{locate: at(offset), size: size, packedSize: size, cut: size < header.Size}
		switch end = offset; {
		case header.Typeflag == tar.TypeGNUSparse || header.PAXRecords["GNU.sparse.major"]+header.PAXRecords["GNU.sparse.numblocks"] != "":
			m.refusal = fault.New(fault.UnsupportedEncoding, "the archive holds it as a sparse file; unpack the archive, and read the folder")
		case header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeCont:
			end += size
		default:
			continue
		}
		if err := x.add(header.Name, m); err != nil {
			return err
		}
	}
	return nil
}

// indexCache saves reading an archive's table of contents for each of its members.
type indexCache struct {
	mu      sync.Mutex
	byID    map[string]*archiveIndex
	members int
}

func (c *indexCache) get(id string) *archiveIndex {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byID[id]
}

func (c *indexCache) put(index *archiveIndex) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byID == nil || c.members > maxMembers {
		c.byID, c.members = map[string]*archiveIndex{}, 0
	}
	c.byID[index.ID], c.members = index, c.members+len(index.members)+1
}
