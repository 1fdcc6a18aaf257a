package dataflash

import (
	"maps"
	"slices"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

const stateVersion = 1

// A state is what a pass has learned, but for the layouts.
type state struct {
	Clock       clock
	Units       map[byte]string
	Multipliers map[byte]float64
}

// A savedLayout is the part of a layout that comes from the log.
type savedLayout struct {
	Definition             definition
	UnitIDs, MultiplierIDs string
	// Topic is empty until there is a row.
	Topic string
}

type savedState struct {
	State state
	Types map[byte]savedLayout
	// Replaced has the topics whose types have been defined again.
	Replaced []savedLayout
}

func (r *reader) save() ([]byte, error) {
	saved := savedState{State: r.state, Types: map[byte]savedLayout{}}
	replaced := maps.Clone(r.topics)
	for id, l := range r.byType {
		if l != nil {
			saved.Types[byte(id)] = l.savedLayout
			delete(replaced, l.Topic)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(replaced)) {
		saved.Replaced = append(saved.Replaced, replaced[name].savedLayout)
	}
	return sdk.MarshalState(stateVersion, saved)
}

func (r *reader) restore(data []byte) error {
	saved := savedState{State: r.state}
	if err := sdk.UnmarshalState(stateVersion, data, &saved); err != nil {
		return err
	}
	r.state = saved.State
	for _, id := range slices.Sorted(maps.Keys(saved.Types)) {
		if saved.Types[id].Definition.Length < headerSize {
			return fault.New(fault.InvalidRequest, "the stored position is damaged; start a new checkpoint")
		}
		r.byType[id] = r.restoreLayout(saved.Types[id])
	}
	for _, s := range saved.Replaced {
		r.restoreLayout(s)
	}
	return nil
}

func (r *reader) restoreLayout(saved savedLayout) *layout {
	l := newLayout(saved.Definition)
	if l.savedLayout = saved; l.Topic != "" && r.topics[l.Topic] == nil {
		r.topics[l.Topic] = l
	}
	return l
}
