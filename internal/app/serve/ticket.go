package serve

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
)

// A ticket is a request with a version, wrapped in gzip if it is large.
const (
	versionKey, ticketVersion = "ticket_version", "1"
	maxPlainTicketBytes       = 4 << 10
)

// newTicket writes down the damage policy too, since another replica may have another default.
func newTicket(plan *core.Plan, onDamage core.DamagePolicy) ([]byte, error) {
	lean, steps := *plan, plan.AllSteps()
	lean.Partitions = withoutURIs(plan.Partitions)
	for _, step := range steps {
		for i, input := range step.Inputs {
			step.Inputs[i].Partitions = withoutURIs(input.Partitions)
		}
	}
	lean.SetSteps(steps)
	policies := map[core.DamagePolicy]string{core.WarnOnDamage: "warn", core.FailOnDamage: "fail", core.SkipDamage: "skip"}
	data, err := json.Marshal(map[string]any{versionKey: json.Number(ticketVersion), "plan": &lean, "on_damage": policies[onDamage]})
	switch {
	case err != nil || len(data) <= maxPlainTicketBytes:
		return data, err
	case len(data) > maxRequestBytes:
		return nil, errTooManyFiles
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data) // A buffer takes everything.
	err = w.Close()
	return packed.Bytes(), err
}

// withoutURIs returns a copy that omits each URI which equals its object's ID.
func withoutURIs(partitions []core.Partition) []core.Partition {
	partitions = slices.Clone(partitions)
	for i := range partitions {
		tasks := slices.Clone(partitions[i].ScanTasks)
		for j := range tasks {
			if object := &tasks[j].Object; object.URI == object.ID {
				object.URI = ""
			}
		}
		partitions[i].ScanTasks = tasks
	}
	return partitions
}

var errTooManyFiles = fault.New(fault.LimitExceeded,
	"the endpoints of this read do not fit a client's message limit of 4 MiB; ask for fewer sources at a time, or give DoGet the request itself as its ticket")

func unpackTicket(ticket []byte) ([]byte, error) {
	if !bytes.HasPrefix(ticket, []byte("\x1f\x8b")) {
		return ticket, nil
	}
	r, err := gzip.NewReader(bytes.NewReader(ticket))
	if err == nil {
		ticket, err = io.ReadAll(io.LimitReader(r, maxRequestBytes+1))
	}
	switch {
	case err != nil:
		return nil, fault.New(fault.InvalidRequest, "the ticket is damaged (%v); ask for a new one", err)
	case len(ticket) > maxRequestBytes:
		return nil, fault.New(fault.LimitExceeded, "the ticket unpacks to more than %d MiB", maxRequestBytes>>20)
	}
	return ticket, nil
}
