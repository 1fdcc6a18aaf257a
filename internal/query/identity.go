package query

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/unspool/unspool/catalog"
)

// SyncIdentity returns the text whose digest sync's journal stores. If it changes, every file
// is converted again, so it leaves out what is not set: a new setting changes no identity.
func SyncIdentity(q catalog.Query) string {
	set := map[string]any{}
	for _, s := range table(&q) {
		if s.target != nil && !reflect.ValueOf(s.target).Elem().IsZero() {
			set[s.syncKey] = s.target
		}
	}
	for flag, texts := range q.Flags {
		if len(texts) > 0 {
			set["--"+flag] = texts
		}
	}
	set["Rows"] = q.Rows.Ranges() // A mask has no JSON form, and this key is always there.
	// A relative time once counted from a log's earliest row. This key outdates those outputs.
	if q.Start != nil && q.Start.FromStart || q.End != nil && q.End.FromStart {
		set["FromStatedStart"] = true
	}
	text, _ := json.Marshal(set) // It has only text and integers.
	return string(text)
}

// FollowIdentity returns what a stream's offset stores of its query and its decoder settings,
// by flag. It leaves out what has its default, so that a new setting refuses no old offset.
func FollowIdentity(q catalog.Query, decoder catalog.Config) map[string]string {
	identity := map[string]string{}
	for _, s := range append(table(&q), DecoderSettings(&decoder)...) {
		if s.followValue == nil {
			continue
		}
		name := "--" + s.Flag
		if s.Flag == "" {
			name = s.syncKey
		}
		if value, isSet := s.followValue(); isSet {
			identity[name] = fmt.Sprintf("%+q", value)
		}
	}
	return identity
}

func storedText(text *string) func() (any, bool) {
	return func() (any, bool) { return *text, *text != "" }
}

func storedInstant(instant **catalog.Instant) func() (any, bool) {
	return func() (any, bool) {
		switch i := *instant; {
		case i == nil:
			return nil, false
		case i.FromStart:
			return "+" + time.Duration(i.Nanos).String(), true
		default:
			return strconv.FormatInt(i.Nanos, 10), true
		}
	}
}
