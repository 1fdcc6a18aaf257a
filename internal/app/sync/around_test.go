package sync

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/unspool/unspool/catalog"
)

func TestResampledSplitsTogetherEqualOneRead(t *testing.T) {
	const splits, period = 3, 7
	for _, from := range []int{0, splitTicks + 750} {
		dir, _ := syncBag(t, splits, 0, catalog.Query{
			Flags: map[string][]string{"every": {fmt.Sprint(period)}}, With: []catalog.Join{{Name: "o", Topic: "/odom"}}, Start: &catalog.Instant{Nanos: int64(from)},
		})
		for i, topic := range bagTopics {
			var got, want [][2]int64
			latest, sure := []int64{-1, -1, -1, -1}, 0
			for tick := range splits * splitTicks {
				if latest[topicAt(tick)] = int64(tick); tick%period == 0 && tick >= from && latest[i] >= 0 {
					want = append(want, [2]int64{latest[i], latest[2]})
				}
				if topicAt(tick) == i {
					sure = len(want)
				}
			}
			for _, path := range get(filepath.Glob(filepath.Join(dir, topic, "*.parquet"))) {
				got = append(got, joinedTicks(t, path)...)
			}
			if !slices.Equal(got, want[:sure]) {
				t.Errorf("%s from %d has %d rows that differ from the %d expected", topic, from, len(got), sure)
			}
		}
	}
}
