package cli

import (
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/util/printable"
	"github.com/unspool/unspool/sdk"
)

type channelJSON struct {
	ID              uint32            `json:"id"`
	Topic           string            `json:"topic"`
	MessageEncoding string            `json:"message_encoding"`
	SchemaName      string            `json:"schema_name"`
	SchemaEncoding  string            `json:"schema_encoding"`
	Schema          *string           `json:"schema"` // nil if it is binary
	SchemaBase64    []byte            `json:"schema_base64"`
	Metadata        map[string]string `json:"metadata"`
}

func printStored(ctx context.Context, files *catalog.Catalog, topic string, asJSON bool) error {
	channels, err := files.Channels(ctx, topic)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(each.Map(channels, newChannelJSON))
	}
	var blocks []string
	for i, c := range channels {
		blocks = append(blocks, describeChannel(c))
		// Channels in a row that share a schema show it once, after the last.
		if len(c.Schema) > 0 && (i+1 == len(channels) || !slices.Equal(c.Schema, channels[i+1].Schema)) {
			blocks = append(blocks, describeStoredSchema(c.Schema))
		}
	}
	return printText(strings.Join(blocks, "\n\n"))
}

func newChannelJSON(c sdk.Channel) channelJSON {
	j := channelJSON{c.ID, c.Topic, c.MessageEncoding, c.SchemaName, c.SchemaEncoding, nil, notNil(c.Schema), map[string]string{}}
	if maps.Copy(j.Metadata, c.Metadata); isText(c.Schema) {
		j.Schema = new(string(c.Schema))
	}
	return j
}

func describeChannel(c sdk.Channel) string {
	lines := []string{fmt.Sprintf("%s, channel %d", c.Topic, c.ID)}
	add := func(label, value string) {
		for line := range strings.Lines(value) {
			lines, label = append(lines, fmt.Sprintf("  %-17s %s", label, strings.TrimRight(line, "\n"))), ""
		}
	}
	add("message encoding", c.MessageEncoding)
	add("schema name", c.SchemaName)
	add("schema encoding", c.SchemaEncoding)
	for _, key := range slices.Sorted(maps.Keys(c.Metadata)) {
		add("metadata", key+": "+c.Metadata[key])
	}
	return strings.Join(each.Map(lines, printable.String), "\n")
}

func describeStoredSchema(schema []byte) string {
	if !isText(schema) {
		return strings.TrimSuffix(hex.Dump(schema), "\n")
	}
	text := strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(string(schema))
	return strings.Join(each.Map(strings.Split(strings.TrimRight(text, "\n"), "\n"), printable.String), "\n")
}

func isText(schema []byte) bool {
	return utf8.Valid(schema) && !slices.ContainsFunc(schema, func(b byte) bool { return b < ' ' && b != '\t' && b != '\n' && b != '\r' })
}
