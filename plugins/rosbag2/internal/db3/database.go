package db3

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/internal/container"
	"github.com/unspool/unspool/sdk"
)

const (
	// Magic starts every SQLite database.
	Magic = "SQLite format 3\x00"
	// WALEnding turns a database's name into that of its write-ahead log.
	WALEnding = "-wal"
	// WALOption names the option that leaves that log out.
	WALOption = "wal"

	headerBytes, walHeaderBytes = 100, 32
)

// A database is the files that SQLite gets to see.
type database struct {
	// main ends with its last whole page. wal has no size if there is none.
	main, wal         container.File
	header, walHeader []byte
	// isCut is set if the header counts more pages than there are.
	isCut bool
}

func (db *database) size() int64 { return db.main.Size + db.wal.Size }

func openDatabase(ctx context.Context, file container.File) (*database, error) {
	header, err := head(ctx, file, headerBytes)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix([]byte(Magic), header[:min(len(header), len(Magic))]) {
		return nil, fault.New(fault.CorruptFile, "it starts with %.16q, not as an SQLite database does; if it has another format, name that with --format", header).AtOffset(0)
	}
	errCut := fault.New(fault.CorruptFile, "the file ends inside its first page, before any message").AtOffset(file.Size)
	if len(header) < headerBytes {
		return nil, errCut
	}
	pageBytes := int64(binary.BigEndian.Uint16(header[16:]))
	if pageBytes == 1 {
		pageBytes = 1 << 16
	}
	switch {
	case pageBytes < 512 || bits.OnesCount64(uint64(pageBytes)) != 1:
		return nil, fault.New(fault.CorruptFile, "its header is broken: no page has %d bytes", pageBytes).AtOffset(16)
	case file.Size < pageBytes:
		return nil, errCut
	}
	db := &database{main: file, header: header}
	db.main.Size -= file.Size % pageBytes
	withWAL, err := file.Options.Bool(WALOption, true)
	if isInWALMode := header[19] == 2; withWAL && isInWALMode {
		err = db.openWAL(ctx)
	}
	// The count of pages holds only if two counters of changes agree, and no log overrides it.
	isCounted := bytes.Equal(header[24:28], header[92:96]) && db.wal.Size == 0
	db.isCut = db.main.Size < file.Size || isCounted && int64(binary.BigEndian.Uint32(header[28:]))*pageBytes > file.Size
	return db, err
}

func (db *database) openWAL(ctx context.Context) error {
	source, ok := db.main.Source.(sdk.Source)
	if !ok {
		return nil
	}
	wal, err := source.Sibling(ctx, source.Name()+WALEnding)
	switch {
	case errors.Is(err, fault.SourceNotFound):
		return nil
	case err != nil:
		f := fault.From(err, fault.StorageError)
		return fault.New(f.Kind, "its latest rows may be in %s; --option %s=false reads without them", f.Message, WALOption)
	case wal.Size() > walHeaderBytes:
		db.wal = container.File{Source: wal, Size: wal.Size(), Limits: db.main.Limits}
		db.walHeader, err = head(ctx, db.wal, walHeaderBytes)
	}
	return err
}

// checkWAL fails if a recorder has restarted the log, so that other pages now lie
// where SQLite has noted ours. Taking a lock against that would write beside the file.
func (db *database) checkWAL(ctx context.Context) error {
	if db.wal.Size == 0 {
		return nil
	}
	header, err := head(ctx, db.wal, walHeaderBytes)
	if container.IsDamage(err) || err == nil && !bytes.Equal(header, db.walHeader) {
		return errChanged
	}
	return err
}

var errChanged = fault.New(fault.StorageError, "the bag changed while it was being read; read it again once it is closed")

// reopen returns the database as it is now, or nil if nothing shows a write since it was opened.
func (db *database) reopen(ctx context.Context) *database {
	source, ok := db.main.Source.(sdk.Source)
	if !ok {
		return nil
	}
	file := db.main
	var err error
	if file.Size, err = source.CurrentSize(ctx); err != nil {
		return nil
	}
	now, err := openDatabase(ctx, file)
	if err != nil || now.size() == db.size() && bytes.Equal(now.header, db.header) && bytes.Equal(now.walHeader, db.walHeader) {
		return nil
	}
	return now
}

// head returns a file's first n bytes, or as many as it has.
func head(ctx context.Context, file container.File, n int64) ([]byte, error) {
	cursor := file.NewCursor(ctx, n)
	defer cursor.Close()
	data, err := cursor.Peek(0, n)
	return bytes.Clone(data), err
}
