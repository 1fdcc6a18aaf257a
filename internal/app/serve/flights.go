package serve

import (
	"context"
	"encoding/json"
	"errors"
	"maps"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/protobuf/proto"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/app/describe"
)

// maxMessageBytes is what gRPC clients accept by default.
const maxMessageBytes = 4 << 20

// GetSchema returns the schema of a request's rows.
func (s *Server) GetSchema(ctx context.Context, d *flight.FlightDescriptor) (result *flight.SchemaResult, err error) {
	err = s.run(ctx, "GetSchema", d.GetCmd(), func(c *call, r *Request) error {
		schema, _, err := c.slice(r)
		if err == nil {
			result = &flight.SchemaResult{Schema: serialize(schema)}
		}
		return err
	})
	return result, err
}

// GetFlightInfo cuts a request into endpoints whose rows, one after another, are its result.
func (s *Server) GetFlightInfo(ctx context.Context, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	info := &flight.FlightInfo{FlightDescriptor: d, Ordered: true, TotalRecords: -1, TotalBytes: -1}
	err := s.run(ctx, "GetFlightInfo", d.GetCmd(), func(c *call, r *Request) error {
		schema, plans, err := c.slice(r)
		if err != nil {
			return err
		}
		room := maxMessageBytes
		for _, plan := range plans {
			ticket, err := newTicket(plan, r.Catalog.OnDamage)
			if err != nil {
				return err
			}
			// Each ticket repeats the shared part of the plan, so their total size needs a limit.
			if room -= len(ticket); room < 0 {
				return errTooManyFiles
			}
			info.Endpoint = append(info.Endpoint, &flight.FlightEndpoint{Ticket: &flight.Ticket{Ticket: ticket}})
		}
		if info.Schema, info.AppMetadata = serialize(schema), c.warnings.takeMetadata(); proto.Size(info) > maxMessageBytes {
			info.FlightDescriptor = &flight.FlightDescriptor{Type: d.GetType()} // The client has it.
		}
		if proto.Size(info) > maxMessageBytes {
			return errTooManyFiles
		}
		return nil
	})
	return info, err
}

func (c *call) slice(r *Request) (*arrow.Schema, []*core.Plan, error) {
	plan, err := c.plan(r)
	if err != nil {
		return nil, nil, err
	}
	return core.Slice(c.ctx, plan, c.registry, c.options(r), c.server.config.SliceBytes)
}

func serialize(schema *arrow.Schema) []byte {
	return flight.SerializeSchema(schema, memory.DefaultAllocator)
}

// ListFlights gives one flight for each topic of the sources, by default the whole root.
func (s *Server) ListFlights(criteria *flight.Criteria, stream flight.FlightService_ListFlightsServer) error {
	request := criteria.GetExpression()
	if len(request) == 0 {
		request = []byte("{}")
	}
	return s.run(stream.Context(), "ListFlights", request, func(c *call, r *Request) error {
		files, topics, err := c.topics(r)
		for i := 0; i < len(topics) && err == nil; i++ {
			err = c.send(stream, c.flightOf(r, files, topics[i]))
		}
		return err
	})
}

// listingKeys are those that a listing of topics takes.
var listingKeys = []string{"sources", "format", "options", "on_damage"}

// topics lists those of the request's sources. A root without logs has none.
func (c *call) topics(r *Request) (*catalog.Catalog, []catalog.Topic, error) {
	if err := r.allowOnly("a listing of topics", listingKeys...); err != nil {
		return nil, nil, err
	}
	files, err := catalog.Open(c.ctx, c.registry, r.sources, r.Catalog)
	if len(r.given) == 0 && (errors.Is(err, fault.SourceNotFound) || errors.Is(err, fault.UnsupportedFormat)) {
		c.warnings.add(fault.New(fault.SkippedFiles, "no topic is listed: %v", err))
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	topics, err := files.Topics(c.ctx)
	return files, topics, err
}

// flightOf gives a topic one endpoint, whose ticket is the request for all of it.
func (c *call) flightOf(r *Request, files *catalog.Catalog, t catalog.Topic) *flight.FlightInfo {
	request := maps.Clone(r.given)
	request["topic"], _ = json.Marshal(t.Name)
	command, _ := json.Marshal(request)
	request[versionKey] = json.RawMessage(ticketVersion)
	ticket, _ := json.Marshal(request)
	info := &flight.FlightInfo{
		FlightDescriptor: &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: command},
		Endpoint:         []*flight.FlightEndpoint{{Ticket: &flight.Ticket{Ticket: ticket}}},
		Ordered:          true, TotalRecords: int64(t.Rows), TotalBytes: -1,
	}
	var schema *arrow.Schema
	schema, t.Err = c.schemaOf(r, files, t)
	info.Schema = serialize(schema)
	info.AppMetadata, _ = json.Marshal(struct {
		describe.Topic
		Warnings []json.RawMessage `json:"warnings,omitempty"`
	}{c.entries(t)[0], c.warnings.take()})
	return info
}

// entries returns a listing as clients see it.
func (c *call) entries(topics ...catalog.Topic) []describe.Topic {
	entries := describe.Topics(topics)
	for i, entry := range entries {
		if entry.Error != nil {
			entries[i].Error = c.server.redactor.fault(entry.Error)
		}
	}
	return entries
}

// schemaOf returns a topic's schema, or an empty schema and an error.
func (c *call) schemaOf(r *Request, files *catalog.Catalog, t catalog.Topic) (*arrow.Schema, error) {
	none := arrow.NewSchema(nil, nil)
	if t.Err != nil {
		return none, t.Err
	}
	plan, err := files.Plan(c.ctx, catalog.Query{Topic: t.Name})
	if err != nil {
		return none, err
	}
	// Planning has checked that the files agree, so the first gives the schema.
	plan.Partitions = plan.Partitions[:min(1, len(plan.Partitions))]
	schema, _, err := core.Slice(c.ctx, plan, c.registry, c.options(r), c.server.config.SliceBytes)
	if err != nil {
		return none, err
	}
	return schema, nil
}
