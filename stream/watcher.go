package stream

import (
	"context"
	"path/filepath"
	"strings"
	"sync"

	"github.com/fsnotify/fsnotify"

	"github.com/unspool/unspool/core/listing"
	"github.com/unspool/unspool/internal/storage"
)

// A watcher is a lister that subscribes to each local folder's changes just before it lists
// the folder. If that fails, the next listing finds the changes.
type watcher struct {
	listing.Lister
	ignore func(uri string) bool
	// events is nil without notifications.
	events  *fsnotify.Watcher
	running sync.WaitGroup
	wake    chan struct{}

	mu      sync.Mutex
	written map[string]bool
	// relist is set if files may have come or gone.
	relist bool
}

func newWatcher(lister listing.Lister, config Config) *watcher {
	w := &watcher{Lister: lister, ignore: config.Ignore, wake: make(chan struct{}, 1), written: map[string]bool{}}
	if config.NoWatch || config.Once {
		return w
	}
	if events, err := fsnotify.NewWatcher(); err == nil {
		w.events = events
		w.running.Go(w.receive)
	}
	return w
}

func (w *watcher) Stat(ctx context.Context, name string) (listing.Leaf, error) {
	leaf, err := w.Lister.Stat(ctx, name)
	if err == nil {
		w.watch(filepath.Dir(name), name)
	}
	return leaf, err
}

func (w *watcher) List(ctx context.Context, prefix, token string) (listing.Page, error) {
	if w.ignore != nil && w.ignore(filepath.FromSlash(prefix)) {
		return listing.Page{}, nil
	}
	w.watch(prefix, prefix)
	return w.Lister.List(ctx, prefix, token)
}

func (w *watcher) watch(folder, name string) {
	if w.events != nil && !storage.IsRemote(name) {
		_ = w.events.Add(filepath.Clean(folder))
	}
}

func (w *watcher) receive() {
	for {
		select {
		case event, open := <-w.events.Events:
			if !open {
				return
			}
			isHidden := strings.HasPrefix(filepath.Base(event.Name), ".")
			if event.Op != fsnotify.Chmod && !isHidden && (w.ignore == nil || !w.ignore(event.Name)) {
				w.note(event.Name, event.Op&^(fsnotify.Write|fsnotify.Chmod) != 0)
			}
		case _, open := <-w.events.Errors:
			if !open {
				return
			}
			w.note("", true) // Events may have been lost.
		}
	}
}

func (w *watcher) note(path string, relist bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.written[path], w.relist = true, w.relist || relist
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// take returns what has happened since it was last called.
func (w *watcher) take() (written map[string]bool, relist bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case <-w.wake:
	default:
	}
	written, relist, w.written, w.relist = w.written, w.relist, map[string]bool{}, false
	return written, relist
}

func (w *watcher) stop() {
	if w.events != nil {
		_ = w.events.Close() // Nobody needs its events any more.
		w.running.Wait()
	}
}
