package db3

import (
	"math"
	"strconv"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/plugins/internal/container"
)

// noChannel stands for a topic id that no recorder would write.
const noChannel = math.MaxUint32

func channelOf(topicID int64) uint32 { return uint32(min(uint64(topicID), noChannel)) }

// A record is a row of a small table. Columns have come and gone between releases.
type record map[string]string

func (c *connection) records(query string) (all []record, err error) {
	err = c.each(query, func(row row) error {
		r := record{}
		for i := range row.ColumnCount() {
			r[strings.ToLower(row.ColumnName(i))] = row.ColumnText(i)
		}
		all = append(all, r)
		return nil
	})
	return all, err
}

func (c *connection) channels() (channels []container.Channel, _ error) {
	columns, err := c.records(`SELECT lower(t.name || '.' || c.name || iif(c.pk, '!', '')) AS name
		FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
		WHERE t.type = 'table' AND lower(t.name) IN ('topics', 'messages', 'message_definitions')`)
	if err != nil {
		return nil, err
	}
	has := map[string]bool{}
	for _, column := range columns {
		has[column["name"]] = true
	}
	// The mark is that of a primary key.
	for needed := range strings.FieldsSeq("topics.id! topics.name topics.type messages.id! messages.topic_id messages.timestamp messages.data") {
		if !has[needed] {
			return nil, c.notABag(strings.TrimSuffix(needed, "!"))
		}
	}
	var definitions []record
	if has["message_definitions.topic_type"] {
		if definitions, err = c.records("SELECT * FROM message_definitions"); err != nil {
			return nil, err
		}
	}
	topics, err := c.records("SELECT * FROM topics ORDER BY id")
	for _, topic := range topics {
		id, idErr := strconv.ParseInt(topic["id"], 10, 64)
		if idErr != nil || channelOf(id) == noChannel {
			continue // Its messages are reported as those of no topic.
		}
		definition := definitionOf(topic, definitions)
		channels = append(channels, container.Channel{ID: channelOf(id), Topic: topic["name"], Schema: container.Schema{
			TypeName: topic["type"], MessageEncoding: topic["serialization_format"],
			Encoding: definition["encoding"], Definition: definition["encoded_message_definition"],
		}, Metadata: metadataOf(topic)})
	}
	return channels, err
}

// metadataOf uses the keys that the same recorder writes in MCAP.
func metadataOf(topic record) container.Metadata {
	var pairs []string
	if profiles, ok := topic["offered_qos_profiles"]; ok {
		pairs = append(pairs, "offered_qos_profiles", profiles)
	}
	if hash, ok := topic["type_description_hash"]; ok {
		pairs = append(pairs, "topic_type_hash", hash)
	}
	return container.Pack(pairs...)
}

func (c *connection) notABag(column string) error {
	if c.db.isCut {
		return container.Damaged("it has no column %s", column)
	}
	return fault.New(fault.UnsupportedFormat, "it is an SQLite database but not a ROS 2 bag, which has a column %s", column)
}

// definitionOf prefers the topic's own version of its type. For the events of a service or
// an action, a bag may store the definition of that.
func definitionOf(topic record, definitions []record) (best record) {
	const hash, text = "type_description_hash", "encoded_message_definition"
	typeName := topic["type"]
	base := strings.LastIndexByte(typeName, '/') + 1
	owner, _, _ := strings.Cut(typeName[base:], "_")
	for _, name := range []string{typeName, typeName[:base] + owner} {
		for _, d := range definitions {
			if d["topic_type"] == name && (best == nil || best["topic_type"] != name || d[hash] == topic[hash] && best[hash] != topic[hash]) {
				best = d
			}
		}
		if best[text] != "" || strings.HasSuffix(typeName[:base], "/msg/") {
			break
		}
	}
	return best
}
