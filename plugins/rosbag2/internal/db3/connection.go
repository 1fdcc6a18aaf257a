package db3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/internal/container"
)

// A connection is an instance of SQLite, with a file system that holds only its database.
type connection struct {
	db        *database
	file, wal pages
	name      string
	conn      *sqlite3.Conn
	// isBloated is set once it has held a large message, since its memory never shrinks.
	isBloated bool
}

var connections atomic.Int64

func (c *connection) open() (err error) {
	c.name = fmt.Sprint("unspool-", connections.Add(1))
	vfs.Register(c.name, fileSystem{&c.file, &c.wal})
	// With an exclusive lock, which here locks nothing, SQLite indexes a log in its own
	// memory and needs no -shm file.
	mode := "immutable=1"
	if c.db.wal.Size > 0 {
		mode = "_pragma=locking_mode(exclusive)"
	}
	const workingBytes, maxBytes = 64 << 20, 2<<30 - 1
	memory := min(2*min(c.db.size(), c.db.main.Limits.RecordBytes)+workingBytes, maxBytes)
	ctx := sqlite3.WithMaxMemory(context.Background(), memory)
	if c.conn, err = sqlite3.OpenContext(ctx, "file:"+databaseName+"?mode=ro&vfs="+c.name+"&"+mode); err != nil {
		return err
	}
	for _, setting := range []struct {
		option sqlite3.DBConfig
		on     bool
	}{
		{sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true},
		{sqlite3.DBCONFIG_ENABLE_VIEW, false},
		{sqlite3.DBCONFIG_TRUSTED_SCHEMA, false},
		// Without it, SQLite reads nothing of a file that is shorter than its header says.
		{sqlite3.DBCONFIG_WRITABLE_SCHEMA, c.db.isCut},
	} {
		if _, err := c.conn.Config(setting.option, setting.on); err != nil {
			return err
		}
	}
	// A pass meets each leaf once, so the cache need only hold the path from the root to it.
	return c.conn.Exec("PRAGMA cache_size=32; PRAGMA cell_size_check=on; PRAGMA temp_store=memory")
}

func (c *connection) close() {
	_ = c.conn.Close() // It was only read.
	vfs.Unregister(c.name)
}

// A row is valid until its visit returns.
type row struct{ *sqlite3.Stmt }

func (c *connection) each(query string, visit func(row) error) error {
	statement, _, err := c.conn.Prepare(query)
	if err != nil {
		return c.explain(err)
	}
	defer statement.Close() //nolint:errcheck // It repeats the error of the last step.
	for statement.Step() {
		if err := cmp.Or(visit(row{statement}), c.explain(statement.Err())); err != nil {
			return err
		}
	}
	return c.explain(statement.Err())
}

// explain tells a failure of storage, which SQLite only knows as a code, from damage.
func (c *connection) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case c.file.failure != nil || c.wal.failure != nil:
		return cmp.Or(c.file.failure, c.wal.failure)
	case errors.Is(err, sqlite3.TOOBIG):
		return fault.New(fault.LimitExceeded, "a message is larger than SQLite allows")
	}
	return container.Damaged("SQLite reports: %s", strings.TrimPrefix(err.Error(), "sqlite3: "))
}
