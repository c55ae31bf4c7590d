package gate

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/mcpaudit/mcp-audit/internal/state"
)

const (
	// ownerLife is how long a task, or a session that is not used, stays its principal's.
	ownerLife  = 7 * 24 * time.Hour
	renewAfter = time.Hour
	// An idle session leaves memory, and comes back from the state when it is used.
	idleSession       = 5 * time.Minute
	maxIdleSessions   = 4096
	sessionSweepEvery = 10 * time.Second
)

// ErrNoSession stands for a session that is unknown, and for another principal's.
var ErrNoSession = errors.New("no such session")

var errTaken = errors.New("the server issued an id that belongs to another principal")

// sessions holds the HTTP sessions that this replica has seen lately.
type sessions struct {
	mu    sync.Mutex
	byID  map[string]*Session
	swept time.Time
}

func (all *sessions) get(id string) *Session {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byID[id]
}

// keep returns the session that has the id from now on: s, unless another came first.
func (all *sessions) keep(id string, s *Session) *Session {
	all.mu.Lock()
	defer all.mu.Unlock()
	if first := all.byID[id]; first != nil {
		return first
	}
	all.putLocked(id, s)
	return s
}

// put gives s the id, which a server that has restarted may have issued before.
func (all *sessions) put(id string, s *Session) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.putLocked(id, s)
}

func (all *sessions) putLocked(id string, s *Session) {
	if time.Since(all.swept) > sessionSweepEvery {
		all.swept = time.Now()
		idle := idleSession
		if len(all.byID) > maxIdleSessions {
			idle = sessionSweepEvery
		}
		maps.DeleteFunc(all.byID, func(_ string, s *Session) bool { return s.idleFor(idle) })
	}
	all.byID[id] = s
}

func (s *Session) idleFor(d time.Duration) bool {
	s.mu.Lock()
	unused := time.Since(s.lastUsed) > d
	s.mu.Unlock()
	return unused && !s.Busy()
}

func (g *Gate) ownerKey(kind, id string) state.Key { return state.KeyOf(kind, g.serverID, id) }

func (g *Gate) keepsOwners() bool { return g.Shared && !g.DryRun }

// SetID notes the id that the server issued with its answer to initialize. The
// session becomes its caller's when that answer passes FromServer.
func (s *Session) SetID(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.id = id
}

// claim records, or renews, who owns a session that has an id.
func (s *Session) claim(ctx context.Context) error {
	s.mu.Lock()
	id, settled := s.id, s.terms
	s.claimed, s.lastUsed = time.Now(), time.Now()
	s.mu.Unlock()
	if id == "" {
		return nil
	}
	if s.gate.keepsOwners() {
		details, _ := json.Marshal(settled) // strings and a bool
		if err := s.gate.claim(ctx, s.gate.ownerKey("session", id), settled.Principal, details); err != nil {
			return err
		}
	}
	s.gate.sessions.put(id, s)
	return nil
}

func (g *Gate) claim(ctx context.Context, thing state.Key, principal string, details []byte) error {
	return g.State.Update(context.WithoutCancel(ctx), func(tx *state.Tx) error {
		if !tx.Claim(thing, principal, ownerLife) {
			return errTaken
		}
		if details != nil {
			tx.Describe(thing, details, ownerLife)
		}
		return nil
	})
}

// Session returns the caller's session with this id, whichever replica began it.
// The error is ErrNoSession or the state's.
func (g *Gate) Session(ctx context.Context, id string, caller Caller) (*Session, error) {
	s := g.sessions.get(id)
	if s == nil {
		loaded, err := g.loadSession(ctx, id)
		if err != nil {
			return nil, err
		}
		s = g.sessions.keep(id, loaded)
	}
	if g.keepsOwners() && s.currentTerms().Principal != g.identify(caller).principalID() {
		return nil, ErrNoSession
	}
	s.mu.Lock()
	s.lastUsed = time.Now()
	due := time.Since(s.claimed) > renewAfter
	s.mu.Unlock()
	if due {
		_ = s.claim(ctx) // the owner is known; a later use renews it
	}
	return s, nil
}

func (g *Gate) loadSession(ctx context.Context, id string) (*Session, error) {
	s := g.NewSession()
	s.id, s.lastUsed = id, time.Now()
	if !g.keepsOwners() {
		return s, nil
	}
	return s, g.State.View(ctx, func(tx *state.Tx) error {
		if json.Unmarshal(tx.Details(g.ownerKey("session", id)), &s.terms) != nil {
			return ErrNoSession
		}
		return nil
	})
}

// End forgets a session that is over.
func (s *Session) End(ctx context.Context) {
	g := s.gate
	s.mu.Lock()
	id := s.id
	s.mu.Unlock()
	g.sessions.mu.Lock()
	delete(g.sessions.byID, id)
	g.sessions.mu.Unlock()
	if id == "" || !g.keepsOwners() {
		return
	}
	_ = g.State.Update(ctx, func(tx *state.Tx) error { // failing this, it expires
		tx.Release(g.ownerKey("session", id))
		return nil
	})
}
