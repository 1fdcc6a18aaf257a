package rosbag2_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/unspool/unspool/plugins/rosbag2"
)

func TestABagThatIsRecordedToGivesItsFirstRows(t *testing.T) {
	const rows = 2000
	for _, journal := range []string{"memory", "wal"} {
		path := filepath.Join(t.TempDir(), "live_0.db3")
		db, err := sqlite3.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = db.Close() })
		exec := func(statements string) {
			if err := db.Exec(statements); err != nil {
				t.Fatal(err)
			}
		}
		record := func(first, last int) {
			exec(fmt.Sprintf(`WITH RECURSIVE row(n) AS (SELECT %d UNION ALL SELECT n + 1 FROM row WHERE n < %d)
				INSERT INTO messages SELECT n, 1, n, x'000100000100000000' FROM row`, first, last))
		}
		exec(`PRAGMA page_size = 512; PRAGMA synchronous = off; PRAGMA locking_mode = exclusive; PRAGMA journal_mode = ` + journal + `;
			CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT, serialization_format TEXT);
			CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data BLOB);
			INSERT INTO topics VALUES (1, '/a', 'std_msgs/msg/String', 'cdr')`)
		record(1, rows)
		log := openPath(t, rosbag2.New(), path, nil)
		// This many rows move the table's inner pages beyond the file's earlier end.
		exec("PRAGMA wal_checkpoint(restart)")
		record(rows+1, 30*rows)

		got := log.Read("/a")
		if got.Err != nil || got.Warnings != nil || len(got.Rows) != rows {
			t.Fatalf("%s: %d rows, %v, %v", journal, len(got.Rows), got.Warnings, got.Err)
		}
		for i, row := range got.Rows {
			if row.LogTime != int64(i+1) {
				t.Fatalf("%s: row %d has the time %d", journal, i, row.LogTime)
			}
		}
	}
}
