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
	// The web has no folders, and a link's signature holds for one file.
	if strings.HasPrefix(storage.Scheme(uri), "http") {
		return "", "", nil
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
			return "", "", nil
		}
		topics, err := f.topicsIn(ctx, uri[:start])
		if topic, known := topics[folder]; known || err != nil {
			return topic, uri[start:], err
		}
		start += len(folder) + 1
	}
}

// topicsIn returns a lake's topics by the names of their folders, or nil for any other folder.
func (f *Finder) topicsIn(ctx context.Context, root string) (map[string]string, error) {
	load, _ := f.journals.LoadOrStore(root, sync.OnceValues(func() (topics map[string]string, _ error) {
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
	return load.(func() (map[string]string, error))()
}

// readTopics passes over damaged lines, since most topics stand in many.
func readTopics(journal io.Reader) (map[string]string, error) {
	topics, seen := map[string]string{}, map[string]bool{}
	lines := bufio.NewScanner(journal)
	lines.Buffer(nil, math.MaxInt32)
	for lines.Scan() {
		e := ParseEntry(bytes.TrimRight(lines.Bytes(), "\r"))
		if e == nil {
			continue
		}
		for _, output := range e.Outputs {
			if !seen[output.Topic] {
				seen[output.Topic], topics[TopicFolder(output.Topic)] = true, output.Topic
			}
		}
	}
	return topics, lines.Err()
}
