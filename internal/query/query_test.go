package query

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/operators"
)

// parse takes flags as NAME=TEXT.
func parse(flags ...string) (q catalog.Query, decoder catalog.Config, _ error) {
	settings := append(Settings(&q), DecoderSettings(&decoder)...)
	for _, flag := range flags {
		name, text, _ := strings.Cut(flag, "=")
		i := slices.IndexFunc(settings, func(s Setting) bool { return s.Flag == name })
		if err := settings[i].Value.Set(text); err != nil {
			return q, decoder, err
		}
	}
	return q, decoder, nil
}

func TestEveryFieldOfAQueryIsInTheTable(t *testing.T) {
	var q catalog.Query
	settings := table(&q)
	for field, value := range reflect.ValueOf(&q).Elem().Fields() {
		if field.Name == "Flags" {
			continue // It holds the settings of the operators.
		}
		i := slices.IndexFunc(settings, func(s Setting) bool { return s.target == value.Addr().Interface() })
		switch {
		case i < 0:
			t.Errorf("%s has no setting", field.Name)
		case settings[i].syncKey != field.Name:
			t.Errorf("sync stores %s as %q", field.Name, settings[i].syncKey)
		case settings[i].followValue == nil && field.Name != "Limit":
			t.Errorf("follow does not store %s", field.Name)
		}
	}
}

func TestNoTwoSettingsShareAKey(t *testing.T) {
	seen := map[string]bool{"sources": true, "plan": true, DamageSetting(nil).Key(): true}
	for _, s := range append(Settings(new(catalog.Query)), DecoderSettings(new(catalog.Config))...) {
		if seen[s.Key()] {
			t.Errorf("%s is there twice", s.Key())
		}
		seen[s.Key()] = true
	}
}

// Users' journals and checkpoints depend on these texts, byte for byte.
func TestStoredIdentitiesDoNotChange(t *testing.T) {
	const everyRow = `"Rows":[{"Start":0,"End":18446744073709551615}]`
	for _, c := range []struct {
		flags    []string
		omitKeys bool
		sync     string
		follow   map[string]string
	}{
		{sync: `{` + everyRow + `}`, follow: map[string]string{}},
		{
			flags:  []string{"fields=", "exclude=", "meta=", "limit=0", "schema-mode=strict", "order=STORED", "time-offset=0", "start=0"},
			sync:   `{"Exclude":[],"Fields":[],"Limit":0,"Meta":[],"Order":"stored",` + everyRow + `,"SchemaMode":"strict","Start":{"Nanos":0,"FromStart":false}}`,
			follow: map[string]string{"--fields": `[]`, "--start": `"0"`},
		},
		{
			flags: []string{
				"topic=/é", `fields=b,"a,c"`, "exclude=z", "exclude=y", "start=+1.5s", "end=99", "time=t", "time-unit=ms", "time-offset=-2s",
				"rows=5:7", "rows=0:2", "where=x < 1", "limit=3", "meta=_partition,_file", "schema-mode=union", "format=csv", "option=B=1", "option=a=2",
			},
			omitKeys: true,
			sync: `{"End":{"Nanos":99,"FromStart":false},"Exclude":["z","y"],"Fields":["b","a,c"],"FromStatedStart":true,"Limit":3,` +
				`"Meta":["_partition","_file"],"OmitKeys":true,"Rows":[{"Start":0,"End":2},{"Start":5,"End":7}],"SchemaMode":"union",` +
				`"Start":{"Nanos":1500000000,"FromStart":true},"Time":"t","TimeOffset":-2000000000,"TimeUnit":"ms","Topic":"/é","Where":"x \u003c 1"}`,
			follow: map[string]string{
				"--topic": `"/\u00e9"`, "--fields": `["a,c" "b"]`, "--exclude": `["y" "z"]`, "--start": `"+1.5s"`, "--end": `"99"`, "--time": `"t"`,
				"--time-unit": `"ms"`, "--time-offset": `"-2s"`, "--rows": `"[{0 2} {5 7}]"`, "--where": `"x < 1"`, "--meta": `["_partition" "_file"]`,
				"--schema-mode": `"union"`, "--format": `"csv"`, "--option": `map["a":"2" "b":"1"]`, "OmitKeys": `"true"`,
			},
		},
		{
			// A follower refuses these.
			flags: []string{"with=fix=/gps:a,b", "tolerance=50ms", "order=time"},
			sync:  `{"Order":"time",` + everyRow + `,"Tolerance":50000000,"With":[{"Name":"fix","Topic":"/gps:a,b","Fields":null}]}`,
		},
	} {
		q, decoder, err := parse(c.flags...)
		if err != nil {
			t.Fatal(err)
		}
		q.OmitKeys = c.omitKeys
		if got := SyncIdentity(q); got != c.sync {
			t.Errorf("%q: sync stores\n%s, not\n%s", c.flags, got, c.sync)
		}
		if got := FollowIdentity(q, decoder); c.follow != nil && !maps.Equal(got, c.follow) {
			t.Errorf("%q: follow stores\n%v, not\n%v", c.flags, got, c.follow)
		}
	}
}

func TestANewOperatorsFlagsAreSettings(t *testing.T) {
	number := func(text string) (any, error) { return strconv.Atoi(text) }
	before := operators.All
	t.Cleanup(func() { operators.All = before })
	operators.All = append(slices.Clone(before), op.Kind{Name: "toy", Flags: []op.Flag{
		{Name: "toy-one", Parse: number},
		{Name: "toy-many", Parse: number, Repeatable: true},
		{Name: "toy-on", Parse: func(string) (any, error) { return true, nil }, Switch: true},
	}})

	q, decoder, err := parse("toy-one=1", "toy-one=2", "toy-many=4", "toy-many=3", "toy-on=1")
	if want := `{"--toy-many":["4","3"],"--toy-on":["true"],"--toy-one":["2"],"Rows"`; err != nil || !strings.HasPrefix(SyncIdentity(q), want) {
		t.Errorf("sync stores %s, %v", SyncIdentity(q), err)
	}
	if got := FollowIdentity(q, decoder); !maps.Equal(got, map[string]string{"--toy-one": `["2"]`, "--toy-many": `["4" "3"]`, "--toy-on": `["true"]`}) {
		t.Errorf("follow stores %v", got)
	}
	if q, _, err := parse("toy-on=true", "toy-on=false"); err != nil || SyncIdentity(q) != SyncIdentity(catalog.Query{}) {
		t.Errorf("a switch that is off gives %v, %v", q.Flags, err)
	}
	for _, flag := range []string{"toy-one=x", "toy-on=maybe", "tolerance=-1s", "order=size", "with==x"} {
		if _, _, err := parse(flag); err == nil {
			t.Errorf("%s is accepted", flag)
		}
	}
}
