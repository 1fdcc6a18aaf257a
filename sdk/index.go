package sdk

import "context"

// CanKeepIndex declares that the decoder's files implement [Indexer], and that it makes use
// of [Config.Index].
const CanKeepIndex Capability = "index"

// An Indexer is a [File] that has to pass over its bytes to list its topics. The host keeps
// what it has learned with the file's description, and hands it back to later opens.
type Indexer interface {
	// Index is called after Topics. Its layout is the decoder's own, and should start with a
	// version. One that is empty, or over 64 MiB, is not kept.
	Index(ctx context.Context) ([]byte, error)
}
