package sdk

import "slices"

// TopicKey is the key of the schema metadata in which a table names the topic that its rows
// came from, as the Parquet files that unspool writes do. The host then lists the table
// under that name, and keeps it apart from tables of other topics. An empty value says that
// the rows came from no log.
const TopicKey = "unspool.topic"

// Auxiliary declares that a format's files often lie beside recordings without being one, as
// exports and the logs of scripts do. Such a file is read if it is named. One that is found in
// a folder or by a glob is read only if no source is in a format without this capability.
const Auxiliary Capability = "auxiliary"

// CanGroupRows declares that a table's decoder has the option [TopicOption].
const CanGroupRows Capability = "topic-column"

// TopicOption names the column whose values are the topics of a table's rows. With it set, a
// file is no longer a table: it lists a topic for each value, as a log does.
const TopicOption = "topic"

// IsTable reports whether a file that is opened with these options has exactly one topic.
func (d Descriptor) IsTable(options Options) bool {
	return d.Table && (options[TopicOption] == "" || !slices.Contains(d.Capabilities, CanGroupRows))
}
