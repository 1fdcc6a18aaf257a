package lake

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"path/filepath"
	"strings"
	"sync"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/storage"
	"github.com/unspool/unspool/registry"
)

// A Finder tells which topic a file holds by the journal of the lake that it lies in. It
// reads each journal once, and is safe for concurrent use.
type Finder struct {
	Registry *registry.Registry
	// journals has, for each folder that was tried, a function that returns its topics.
	journals sync.Map
}

// Topic returns the topic of a file, and the file's slash path within its lake. Both are
// empty if it lies in none.
func (f *Finder) Topic(ctx context.Context, uri string) (topic, within string, _ error) {
	found, within, err := f.find(ctx, uri)
	return found.topic, within, err
}

// Format returns that of the logs which a file's topic was made from. It is empty if the file
// lies in no lake.
func (f *Finder) Format(ctx context.Context, uri string) (string, error) {
	found, _, err := f.find(ctx, uri)
	return found.format, err
}

// An origin is what the outputs in one folder of a lake were made from.
type origin struct{ topic, format string }

func (f *Finder) find(ctx context.Context, uri string) (_ origin, within string, _ error) {
	// The web has no folders, and a link's signature holds for one file.
	if strings.HasPrefix(storage.Scheme(uri), "http") {
		return origin{}, "", nil
	}
	uri = filepath.ToSlash(uri)
	start := 0
	if scheme := storage.Scheme(uri); scheme != "" {
		start = len(scheme + "://")
		start += strings.IndexByte(uri[start:], '/') + 1
	} else if filepath.IsAbs(uri) {
		start = strings.IndexByte(uri, '/') + 1
	}
	for {
		folder, _, found := strings.Cut(uri[start:], "/")
		if !found {
			return origin{}, "", nil
		}
		topics, err := f.topicsIn(ctx, uri[:start])
		if topic, known := topics[folder]; known || err != nil {
			return topic, uri[start:], err
		}
		start += len(folder) + 1
	}
}

// topicsIn returns a lake's topics by the names of their folders, or nil for any other folder.
func (f *Finder) topicsIn(ctx context.Context, root string) (map[string]origin, error) {
	load, _ := f.journals.LoadOrStore(root, sync.OnceValues(func() (topics map[string]origin, _ error) {
		err := f.Registry.Unpacked(ctx, root+JournalName, func(content io.ReaderAt, size int64) (err error) {
			topics, err = readTopics(io.NewSectionReader(content, 0, size))
			return err
		})
		// A folder above the sources need not be ours to read.
		if err == nil || topics == nil && !errors.Is(err, fault.Canceled) {
			return topics, nil
		}
		return nil, fault.From(err, fault.StorageError).InFile(root + JournalName)
	}))
	return load.(func() (map[string]origin, error))()
}

// readTopics passes over damaged lines, since most topics stand in many.
func readTopics(journal io.Reader) (map[string]origin, error) {
	topics, seen := map[string]origin{}, map[string]bool{}
	lines := bufio.NewScanner(journal)
	lines.Buffer(nil, math.MaxInt32)
	for lines.Scan() {
		e := ParseEntry(bytes.TrimRight(lines.Bytes(), "\r"))
		if e == nil {
			continue
		}
		for _, output := range e.Outputs {
			if !seen[output.Topic] {
				seen[output.Topic], topics[TopicFolder(output.Topic)] = true, origin{output.Topic, e.Format}
			}
		}
	}
	return topics, lines.Err()
}
