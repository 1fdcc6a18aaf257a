package sdk

// TopicKey is the key of the schema metadata in which a table names the topic that its rows
// came from, as the Parquet files that unspool writes do. The host then lists the table
// under that name, and keeps it apart from tables of other topics. An empty value says that
// the rows came from no log.
const TopicKey = "unspool.topic"
