// Package info gathers the first look at logs, and finds their attachments by name.
package info

import (
	"context"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
)

// A Report is what `unspool info --json` prints.
type Report struct {
	Topics      []Topic        `json:"topics"`
	Metadata    []Metadata     `json:"metadata"`
	Attachments []Attachment   `json:"attachments"`
	Compression []string       `json:"compression"`
	Damage      []*fault.Error `json:"damage"`
}

// A Topic has nil for what is unknown.
type Topic struct {
	Name     string       `json:"name"`
	Type     string       `json:"type"`
	Rows     uint64       `json:"rows"`
	Start    *int64       `json:"start"`
	End      *int64       `json:"end"`
	Rate     *float64     `json:"rate_hz"`
	Gap      *uint64      `json:"largest_gap_ns"`
	GapStart *int64       `json:"largest_gap_start"`
	Bytes    *uint64      `json:"bytes"`
	Error    *fault.Error `json:"error,omitempty"`
}

// Metadata names its file only if there are several.
type Metadata struct {
	Name   string            `json:"name"`
	Values map[string]string `json:"values"`
	File   string            `json:"file,omitempty"`
}

// An Attachment names its file only if there are several.
type Attachment struct {
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Bytes     int64  `json:"bytes"`
	File      string `json:"file,omitempty"`
}

// Gather makes the report on a catalog's files.
func Gather(ctx context.Context, files *catalog.Catalog) (*Report, error) {
	traffic, err := files.Traffic(ctx)
	if err != nil {
		return nil, err
	}
	extras, err := files.Extras(ctx)
	if err != nil {
		return nil, err
	}
	r := &Report{
		Topics: make([]Topic, len(traffic.Topics)), Metadata: []Metadata{}, Attachments: []Attachment{},
		Compression: append([]string{}, traffic.Compression...), Damage: append([]*fault.Error{}, traffic.Damage...),
	}
	for i, t := range traffic.Topics {
		r.Topics[i] = newTopic(t)
	}
	for _, e := range extras {
		var file string
		if len(extras) > 1 {
			file = e.File.Name
		}
		for _, m := range e.Metadata {
			if m.Values == nil {
				m.Values = map[string]string{}
			}
			r.Metadata = append(r.Metadata, Metadata{m.Name, m.Values, file})
		}
		for _, a := range e.Attachments {
			r.Attachments = append(r.Attachments, Attachment{a.Name, a.MediaType, a.Size, file})
		}
		r.Damage = append(r.Damage, e.Warnings...)
	}
	return r, nil
}

func newTopic(t catalog.TopicTraffic) Topic {
	topic := Topic{Name: t.Name, Type: t.Type, Rows: t.Rows, Bytes: t.Bytes}
	if t.Span != nil {
		topic.Start, topic.End = &t.Span.Start, &t.Span.End
	}
	if t.Rate > 0 {
		topic.Rate = &t.Rate
	}
	if gap := t.LargestGap; gap != nil {
		topic.Gap, topic.GapStart = new(uint64(gap.End-gap.Start)), &gap.Start
	}
	if t.Err != nil {
		topic.Error = fault.From(t.Err, fault.CorruptFile)
	}
	return topic
}
