package wpilog

import (
	"maps"
	"slices"

	"github.com/unspool/unspool/sdk"
)

const stateVersion = 1

// A state is what the loop needs to start in the middle of a log. It has sorted slices in
// place of maps, so that equal states have equal bytes.
type state struct {
	// Entries are in the order of their first start, which decides their topics' names.
	Entries []entryKey
	Active  []activeEntry
	Schemas []savedSchema
}

type activeEntry struct {
	ID    uint32
	Entry int
}

type savedSchema struct {
	Name, Definition string
	Changed          bool
}

func (e *entries) save() ([]byte, error) {
	saved := state{Entries: e.order}
	for _, id := range slices.Sorted(maps.Keys(e.active)) {
		saved.Active = append(saved.Active, activeEntry{id, e.active[id].number})
	}
	for _, name := range slices.Sorted(maps.Keys(e.schemas.definitions)) {
		saved.Schemas = append(saved.Schemas, savedSchema{name, e.schemas.definitions[name], e.schemas.changed[name]})
	}
	return sdk.MarshalState(stateVersion, saved)
}

func (e *entries) restore(data []byte) error {
	var saved state
	if err := sdk.UnmarshalState(stateVersion, data, &saved); err != nil {
		return err
	}
	for _, key := range saved.Entries {
		e.start(key)
	}
	for _, active := range saved.Active {
		e.active[active.ID] = e.known[saved.Entries[active.Entry]]
	}
	for _, schema := range saved.Schemas {
		e.schemas.definitions[schema.Name], e.schemas.changed[schema.Name] = schema.Definition, schema.Changed
	}
	return nil
}
