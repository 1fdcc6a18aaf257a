package storage

import (
	"sync"
	"time"
)

// A route remembers how to request one file: its redirect target, and whether If-Match works.
type route struct {
	mu sync.Mutex
	// target is where the file's address last redirected to, and since is when.
	target string
	since  time.Time
	// spent counts consecutive targets that failed when they were reused.
	spent int
	// unconditional is set if the server refuses If-Match with the very ETag that it sends.
	unconditional bool
}

const (
	// After maxSpentTargets the server is taken to hand out one-time links.
	maxSpentTargets = 2
	// A redirect is trusted for freshRedirect, which covers one command's opens of a file.
	freshRedirect = 10 * time.Second
)

// plan returns the target to ask, if any, and whether to send If-Match. An old target may serve an
// outdated version, so it is used only if the wanted version is known.
func (r *route) plan(versionKnown bool) (target string, conditional bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if versionKnown || time.Since(r.since) < freshRedirect {
		target = r.target
	}
	return target, !r.unconditional
}

// served notes a good answer to a request.
func (r *route) served(want request, answer *response) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if want.target != "" {
		r.spent = 0
	} else if r.spent < maxSpentTargets {
		r.target, r.since = answer.target, time.Now()
	}
}

// drop gives up a target that has failed, unless another has taken its place.
func (r *route) drop(target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.target == target {
		r.target, r.spent = "", r.spent+1
	}
}

// expire makes the next opening ask the address itself.
func (r *route) expire() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.since = time.Time{}
}

func (r *route) stopConditions() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unconditional = true
}
