package memo

import "testing"

func TestRecentKeepsWhatIsUsedAndDropsTheRest(t *testing.T) {
	r := Recent[int, int]{Limit: 10}
	for i := range 100 {
		r.Put(i, -i, 1)
		if _, ok := r.Get(0); !ok {
			t.Fatalf("the value in use was dropped after %d others", i)
		}
	}
	r.Put(100, 0, 11)
	for key, want := range map[int]bool{50: false, 99: true, 100: false} {
		if value, ok := r.Get(key); ok != want || ok && value != -key {
			t.Errorf("Get(%d) = %d, %t", key, value, ok)
		}
	}
}
