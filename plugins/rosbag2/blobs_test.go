package rosbag2_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/unspool/unspool/plugins/internal/logtest"
	"github.com/unspool/unspool/plugins/rosbag2"
	"github.com/unspool/unspool/sdk"
)

// cameraBag returns a bag in pages of the usual size. Every tenth row is a blob of
// /camera, and the others are zeros of /a.
func cameraBag(t *testing.T, rows, blobBytes int) *logtest.Source {
	t.Helper()
	path := filepath.Join(t.TempDir(), "camera.db3")
	db, err := sqlite3.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	err = db.Exec(fmt.Sprintf(`PRAGMA page_size = 4096; PRAGMA synchronous = off;
		CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT, serialization_format TEXT);
		CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data BLOB);
		CREATE INDEX timestamp_idx ON messages(timestamp);
		INSERT INTO topics VALUES (1, '/a', 'std_msgs/msg/UInt32', 'cdr'), (2, '/camera', 'sensor_msgs/msg/Image', 'cdr');
		WITH RECURSIVE row(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM row WHERE n < %d)
		INSERT INTO messages SELECT n, iif(n %% 10, 1, 2), n, iif(n %% 10, x'0001000000000000', zeroblob(%d + n * 37 %% 4096)) FROM row`,
		rows, blobBytes))
	data, readErr := os.ReadFile(path)
	if err := errors.Join(err, readErr, db.Close()); err != nil {
		t.Fatal(err)
	}
	return logtest.NewSource(data)
}

func TestBlobsOfOtherTopicsAreNotRead(t *testing.T) {
	const frames = 100
	for _, blobBytes := range []int{20_000, 30_000, 200_000} {
		src := cameraBag(t, 10*frames, blobBytes)
		log := logtest.OpenWith(rosbag2.New(), src, sdk.Config{})
		listing := src.Bytes.Swap(0)
		got := log.Read("/a")
		if got.Err != nil || len(got.Rows) != 9*frames {
			t.Fatalf("%d rows, %v", len(got.Rows), got.Err)
		}
		// A blob starts in the page that the small messages share.
		const allowed = (frames + 10) * 4096
		if read := src.Bytes.Load(); max(listing, read) > allowed {
			t.Errorf("blobs of %d bytes: of %d, the listing reads %d and /a %d", blobBytes, src.Size(), listing, read)
		}
	}
}

func TestSmallMessagesAreReadInLargePieces(t *testing.T) {
	src := cameraBag(t, 30_000, 0)
	if log := logtest.OpenWith(rosbag2.New(), src, sdk.Config{}); log.Err != nil || src.Reads.Load() > src.Size()/(64<<10) {
		t.Errorf("%d reads for %d bytes, %v", src.Reads.Load(), src.Size(), log.Err)
	}
}
