// Package query is the one table of a query's settings. The command line's flags, the keys of
// a Flight request, and the identities that sync and follow store all come from it.
//
// A new field of [catalog.Query] needs one row in the table. An operator's flags need none.
package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/internal/util/flagvalue"
)

// A Setting is one thing that a user can set, bound to the variable that it sets.
type Setting struct {
	// Flag has no leading dashes.
	Flag, Shorthand, Help string
	Value                 flagvalue.Value
	// Switch is set if the flag may stand without a value, which then is "true".
	Switch bool

	// key is empty if it follows from Flag.
	key string
	// Sync stores what target points to under syncKey, which must never change.
	syncKey string
	target  any
	// followValue returns what follow stores, and whether it differs from the default. It is
	// nil for a setting that may change between runs.
	followValue func() (value any, isSet bool)
}

// Key returns the setting's name in a Flight request.
func (s Setting) Key() string { return cmp.Or(s.key, strings.ReplaceAll(s.Flag, "-", "_")) }

// table binds every setting to q, in the order of the help.
func table(q *catalog.Query) []Setting {
	return append([]Setting{{
		Flag: "topic", Shorthand: "t", Value: topicName(&q.Topic),
		Help:    "the topic's name, unless there is only one",
		syncKey: "Topic", target: &q.Topic, followValue: storedText(&q.Topic),
	}, {
		Flag: "fields", Value: flagvalue.CommaList("paths", &q.Fields),
		Help:    "only these dotted paths, separated by commas",
		syncKey: "Fields", target: &q.Fields,
		followValue: func() (any, bool) { return slices.Sorted(slices.Values(q.Fields)), q.Fields != nil },
	}, {
		Flag: "exclude", Value: flagvalue.CommaList("paths", &q.Exclude),
		Help:    "leave out these dotted paths",
		syncKey: "Exclude", target: &q.Exclude,
		followValue: func() (any, bool) { return slices.Sorted(slices.Values(q.Exclude)), len(q.Exclude) > 0 },
	}, {
		Flag: "start", Value: instant(&q.Start),
		Help:    "the first time: nanoseconds, 1714564800.5s, RFC 3339, +12.5s from the start of the recording, or -10s from its end",
		syncKey: "Start", target: &q.Start, followValue: storedInstant(&q.Start),
	}, {
		Flag: "end", Value: instant(&q.End),
		Help:    "the last time, included",
		syncKey: "End", target: &q.End, followValue: storedInstant(&q.End),
	}, {
		Flag: "time", Value: flagvalue.Text("clock", &q.Time),
		Help:    "the clock: log, publish, row, a field, or two as in sec+nsec (default log time, or a table's time column)",
		syncKey: "Time", target: &q.Time, followValue: storedText(&q.Time),
	}, {
		Flag: "time-unit", Value: flagvalue.Text("unit", &q.TimeUnit),
		Help:    "the unit of a time field: s, ms, us or ns (default from its name or size)",
		syncKey: "TimeUnit", target: &q.TimeUnit, followValue: storedText(&q.TimeUnit),
	}, {
		Flag: "time-offset", Value: offset(&q.TimeOffset),
		Help:    "added to every time: nanoseconds, or a duration such as -1.5s",
		syncKey: "TimeOffset", target: &q.TimeOffset,
		followValue: func() (any, bool) { return time.Duration(q.TimeOffset), q.TimeOffset != 0 },
	}, {
		Flag: "rows", Value: rowMask(&q.Rows),
		Help:    "only these row numbers of each file, as 0:100,5000:5100; a range leaves out its end",
		syncKey: "Rows", target: &q.Rows,
		followValue: func() (any, bool) { return fmt.Sprint(q.Rows.Ranges()), !q.Rows.IsAll() },
	}, {
		Flag: "where", Value: condition(&q.Where),
		Help:    `only rows of which this is true, as "twist.linear.x > 1 and frame_id = 'map'"`,
		syncKey: "Where", target: &q.Where, followValue: storedText(&q.Where),
	}, {
		Flag: "limit", Shorthand: "n", Value: rowCount(&q.Limit),
		Help:    "stop after this many rows",
		syncKey: "Limit", target: &q.Limit,
	}, {
		Flag: "tail", Value: rowCount(&q.Tail),
		Help:    "only the last N rows",
		syncKey: "Tail", target: &q.Tail,
		followValue: func() (any, bool) { return "true", q.Tail != nil }, // A follower refuses it.
	}, {
		Flag: "meta", Value: flagvalue.CommaList("columns", &q.Meta),
		Help:    "add these columns: _file, _partition, _log_time, _publish_time",
		syncKey: "Meta", target: &q.Meta,
		followValue: func() (any, bool) { return q.Meta, len(q.Meta) > 0 },
	}, {
		Flag: "schema-mode", Value: flagvalue.Choice(&q.SchemaMode, map[string]catalog.SchemaMode{"strict": catalog.Strict, "union": catalog.Union}),
		Help:    "strict (default) refuses files whose fields differ, union reads across them",
		syncKey: "SchemaMode", target: &q.SchemaMode,
		followValue: func() (any, bool) { return q.SchemaMode, q.SchemaMode != "" && q.SchemaMode != catalog.Strict },
	}, {
		// Only a program sets this one.
		syncKey: "OmitKeys", target: &q.OmitKeys,
		followValue: func() (any, bool) { return "true", q.OmitKeys },
	}}, operatorSettings(q)...)
}

// Settings returns what a user can set of q.
func Settings(q *catalog.Query) []Setting {
	return slices.DeleteFunc(table(q), func(s Setting) bool { return s.Flag == "" })
}

// DecoderSettings returns the settings that say how files are opened.
func DecoderSettings(config *catalog.Config) []Setting {
	return []Setting{{
		Flag: "format", Value: flagvalue.Text("string", &config.Format),
		Help:        "the files' format, in place of detection",
		followValue: storedText(&config.Format),
	}, {
		Flag: "option", key: "options", Value: flagvalue.Pairs(&config.Options),
		Help:        "a setting for the decoder, as 'unspool plugin list' shows them; repeatable",
		followValue: func() (any, bool) { return config.Options, len(config.Options) > 0 },
	}}
}

// DamageSetting returns the setting of the damage policy.
func DamageSetting(policy *core.DamagePolicy) Setting {
	policies := map[string]core.DamagePolicy{"warn": core.WarnOnDamage, "fail": core.FailOnDamage, "skip": core.SkipDamage}
	return Setting{
		Flag: "on-damage", Value: flagvalue.Choice(policy, policies),
		Help: "warn (default) reads a cut file as far as it goes, fail refuses it, skip passes over all damage",
	}
}
