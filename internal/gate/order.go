package gate

import (
	"container/list"
	"context"
	"strings"
	"sync"
)

// A pathOrder runs calls that share a path, one of them a write, in the order
// in which they arrived.
type pathOrder struct {
	mu    sync.Mutex
	turns list.List
}

// A turn is one call's place in a pathOrder. A nil turn waits for nothing.
type turn struct {
	order   *pathOrder
	paths   []string // each ends in a slash, so that a prefix is an ancestor
	write   bool
	place   *list.Element
	left    chan struct{}
	leaving sync.Once
}

func (o *pathOrder) join(paths []string, write bool) *turn {
	if len(paths) == 0 {
		return nil
	}
	t := &turn{order: o, write: write, left: make(chan struct{})}
	for _, path := range paths {
		t.paths = append(t.paths, strings.TrimSuffix(path, "/")+"/")
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	t.place = o.turns.PushBack(t)
	return t
}

// blocker returns the latest earlier turn that t must wait for, or nil.
func (t *turn) blocker() *turn {
	if t == nil {
		return nil
	}
	t.order.mu.Lock()
	defer t.order.mu.Unlock()
	for place := t.place.Prev(); place != nil; place = place.Prev() {
		if earlier := place.Value.(*turn); (t.write || earlier.write) && overlap(t.paths, earlier.paths) {
			return earlier
		}
	}
	return nil
}

func overlap(these, those []string) bool {
	for _, this := range these {
		for _, that := range those {
			if strings.HasPrefix(this, that) || strings.HasPrefix(that, this) {
				return true
			}
		}
	}
	return false
}

func (t *turn) wait(ctx context.Context) {
	for earlier := t.blocker(); earlier != nil && ctx.Err() == nil; earlier = t.blocker() {
		select {
		case <-earlier.left:
		case <-ctx.Done():
		}
	}
}

func (t *turn) leave() {
	if t == nil {
		return
	}
	t.leaving.Do(func() {
		t.order.mu.Lock()
		defer t.order.mu.Unlock()
		t.order.turns.Remove(t.place)
		close(t.left)
	})
}

// A lobby keeps a session's calls in order while they wait for the handshake or
// for a list, so that the first to arrive are the ones that a budget admits.
type lobby struct {
	mu   sync.Mutex
	last chan struct{} // closed when the last to enter leaves; nil when empty
}

// enter takes a place if must is set or others are waiting. The caller goes on
// once ahead is nil or closed, and then calls leave, which is nil without a place.
func (l *lobby) enter(must bool) (ahead <-chan struct{}, leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil && !must {
		return nil, nil
	}
	ahead, own := l.last, make(chan struct{})
	l.last = own
	return ahead, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if close(own); l.last == own {
			l.last = nil
		}
	}
}
