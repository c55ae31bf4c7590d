package gate

import (
	"strings"

	"github.com/mcpaudit/mcp-audit/internal/jsontree"
	"github.com/mcpaudit/mcp-audit/internal/mcp"
)

// clientRoots follows the roots that a client gives a server which asks. Such a
// server starts relative paths at the first of them, whatever the contract's base.
type clientRoots struct {
	asked map[mcp.ID]bool
	first string // a file: URI
}

func (s *Session) askedForRoots(m mcp.Message) {
	if m.Method != "roots/list" || s.gate.Shared {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.roots.asked == nil {
		s.roots.asked = map[mcp.ID]bool{}
	}
	s.roots.asked[m.ID] = true
}

func (s *Session) answeredRoots(m mcp.Message) {
	s.mu.Lock()
	asked := s.roots.asked[m.ID]
	delete(s.roots.asked, m.ID)
	s.mu.Unlock()
	if asked {
		s.noteRoots(m.Result)
	}
}

// noteRoots reads a ListRootsResult. Without roots, a server keeps those it had.
func (s *Session) noteRoots(result jsontree.Value) {
	if uri := result.At("/roots/0/uri").Str(); uri != "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.roots.first = strings.Clone(uri)
	}
}

func (s *Session) firstRoot() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.roots.first
}
