package sdk

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A siblingLog has the siblings that a decoder has asked for. The host makes them part of the
// log's fingerprint, and an open file is not used again once one of them has changed.
type siblingLog struct {
	// folder is empty if the host serves the log. It then sees the requests itself.
	folder string
	// logName and sidecars name the siblings that the source's id covers.
	logName  string
	sidecars []string

	mu sync.Mutex
	// seen has nil for a file that was not there.
	seen map[string]fs.FileInfo
}

func (l *siblingLog) note(name string) {
	ending, extendsLog := strings.CutPrefix(name, l.logName)
	if l.folder == "" || name != filepath.Base(name) || extendsLog && slices.Contains(l.sidecars, ending) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seen == nil {
		l.seen = map[string]fs.FileInfo{}
	}
	if _, known := l.seen[name]; !known {
		l.seen[name], _ = os.Stat(filepath.Join(l.folder, name))
	}
}

func (l *siblingLog) names() (names [][]byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name := range l.seen {
		names = append(names, []byte(name))
	}
	return names
}

func (l *siblingLog) unchanged() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, then := range l.seen {
		now, _ := os.Stat(filepath.Join(l.folder, name))
		if (then == nil) != (now == nil) || now != nil && (!os.SameFile(then, now) || then.Size() != now.Size() || !then.ModTime().Equal(now.ModTime())) {
			return false
		}
	}
	return true
}

// A notingSource notes its siblings, and theirs.
type notingSource struct {
	Source
	siblings *siblingLog
}

func (s notingSource) Sibling(ctx context.Context, name string) (Source, error) {
	s.siblings.note(name)
	sibling, err := s.Source.Sibling(ctx, name)
	if err != nil {
		return nil, err
	}
	return notingSource{sibling, s.siblings}, nil
}
