package db3

import (
	"context"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/unspool/unspool/plugins/internal/container"
)

const databaseName = "bag"

// A fileSystem shows SQLite a database and its log, and lets it change nothing.
type fileSystem struct{ file, wal *pages }

func (s fileSystem) Open(name string, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	flags = flags&^(vfs.OPEN_READWRITE|vfs.OPEN_CREATE) | vfs.OPEN_READONLY
	switch name {
	case databaseName:
		return readOnly{s.file}, flags, nil
	case databaseName + WALEnding:
		return readOnly{s.wal}, flags, nil
	}
	return nil, flags, sqlite3.CANTOPEN
}

func (s fileSystem) Access(name string, _ vfs.AccessFlag) (bool, error) {
	return name == databaseName+WALEnding && s.wal.Size > 0, nil
}

func (fileSystem) Delete(string, bool) error                { return sqlite3.IOERR_DELETE }
func (fileSystem) FullPathname(name string) (string, error) { return name, nil }

type readOnly struct{ *pages }

func (f readOnly) Size() (int64, error)                          { return f.File.Size, nil }
func (readOnly) Close() error                                    { return nil }
func (readOnly) WriteAt([]byte, int64) (int, error)              { return 0, sqlite3.IOERR_WRITE }
func (readOnly) Truncate(int64) error                            { return sqlite3.IOERR_TRUNCATE }
func (readOnly) Sync(vfs.SyncFlag) error                         { return nil }
func (readOnly) Lock(vfs.LockLevel) error                        { return nil }
func (readOnly) Unlock(vfs.LockLevel) error                      { return nil }
func (readOnly) CheckReservedLock() (bool, error)                { return false, nil }
func (readOnly) SectorSize() int                                 { return 0 }
func (readOnly) DeviceCharacteristics() vfs.DeviceCharacteristic { return vfs.IOCAP_SUBPAGE_READ }

const (
	// A run reads ahead by this part of its length so far, which bounds what it wastes.
	aheadDivisor, maxAhead = 4, 256 << 10
	// maxGap still counts as reading on: pages of the index lie between those of the table.
	maxGap = 8 << 10
)

// pages serves SQLite's small reads. It reads ahead only while they follow one another,
// so that a pass between large messages does not fetch them.
type pages struct {
	container.File
	// run has what was read ahead, and stray the latest page from elsewhere.
	run, stray *container.Cursor
	// runEnd and strayEnd are where the latest read from each ended.
	runStart, runEnd, strayEnd int64
	// failure is the storage's error.
	failure error
}

func (p *pages) start(ctx context.Context) {
	p.run, p.stray = p.NewCursor(ctx, 0), p.NewCursor(ctx, 0)
}

func (p *pages) stop() {
	p.run.Close()
	p.stray.Close()
}

func (p *pages) ReadAt(b []byte, offset int64) (int, error) {
	end := offset + int64(len(b))
	if end > p.Size {
		// For io.EOF, SQLite would take the missing bytes to be zeros.
		return 0, sqlite3.CORRUPT
	}
	follows := func(earlier int64) bool { return offset >= earlier && offset-earlier <= max(maxGap, end-offset) }
	cursor := p.run
	switch {
	case p.run.Holds(offset, int64(len(b))):
		p.runEnd = max(p.runEnd, end)
	case follows(p.runEnd):
		p.run.Ahead, p.runEnd = min((end-p.runStart)/aheadDivisor, maxAhead), end
	case follows(p.strayEnd):
		p.run.Ahead, p.runStart, p.runEnd = 0, offset, end
	default:
		cursor, p.strayEnd = p.stray, end
	}
	data, err := cursor.Peek(offset, int64(len(b)))
	if err != nil {
		p.failure = err
		return 0, sqlite3.IOERR_READ
	}
	return copy(b, data), nil
}
