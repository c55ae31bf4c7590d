// Package drift tells how what a server lists differs from what its contract
// pins. It calls a definition changed exactly when a gate would deny it.
package drift

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpaudit/mcp-audit/internal/catalog"
	"github.com/mcpaudit/mcp-audit/internal/contractset"
	"github.com/mcpaudit/mcp-audit/internal/freeze"
	"github.com/mcpaudit/mcp-audit/internal/jsondiff"
	"github.com/mcpaudit/mcp-audit/internal/jsontree"
	"github.com/mcpaudit/mcp-audit/internal/mcp"
	"github.com/mcpaudit/mcp-audit/internal/plain"
	"github.com/mcpaudit/mcp-audit/internal/report"
	"github.com/mcpaudit/mcp-audit/internal/secret"
	"github.com/mcpaudit/mcp-audit/internal/source"
)

type change string

const (
	added   change = "added"
	removed change = "removed"
	changed change = "changed"
)

// A difference is one definition, or the instructions, or a whole server, that has drifted.
type difference struct {
	change change
	key    catalog.Key    // without a name for the instructions
	at     jsontree.Value // in the contract
	fields []jsondiff.Change

	file, server string
	secrets      secret.Set
}

// A Report gathers the drift of one or more servers.
type Report struct {
	// IgnoreAdded leaves out what a contract does not hold, which a gate hides anyway.
	IgnoreAdded bool

	differences []difference
	same        int
}

func (r *Report) add(d difference) {
	if d.change != added || !r.IgnoreAdded {
		r.differences = append(r.differences, d)
	}
}

// AddServer reports a server in a config that has no contract.
func (r *Report) AddServer(config, id string) {
	r.add(difference{change: added, key: catalog.Key{Primitive: "server", Name: id}, file: config, server: id})
}

// Compare adds one server's drift, and returns notes on what could not be compared.
func (r *Report) Compare(contract *contractset.Entry, server *source.Server) (notes []string, err error) {
	p := contract.Policy
	add := func(c change, key catalog.Key, at jsontree.Value, fields []jsondiff.Change) {
		r.add(difference{c, key, at, fields, contract.File, p.ServerID, server.Secrets})
	}
	if c, fields := compareInstructions(p.Document.Get("instructions"), server); fields != nil {
		add(c, catalog.Key{Primitive: "instructions"}, p.Document.Get("instructions"), fields)
	}
	names := map[freeze.Status][]string{}
	for _, m := range freeze.Compare(p, server) {
		if p.Format == 1 && m.Primitive == mcp.Resource {
			m.Status = freeze.Unpinned // its name there is no URI
		}
		names[m.Status] = append(names[m.Status], m.Name)
		switch m.Status {
		case freeze.Changed:
			add(changed, m.Key(), m.Document, changedFields(m))
		case freeze.Removed:
			add(removed, m.Key(), m.Document, nil)
		}
	}
	if unknown := len(names[freeze.Unknown]); unknown > 0 && unknown == len(p.Capabilities) {
		return nil, errors.New("nothing was compared: the source has none of the lists that the contract needs")
	}
	r.same += len(names[freeze.Same])
	entries, leftOut := freeze.Lacking(p, server)
	for _, entry := range entries {
		add(added, entry.Key, p.Document.Get("capabilities").Key(), []jsondiff.Change{{New: entry.Definition}})
	}
	return slices.Concat(server.Notes, leftOut, notesOn(names)), nil
}

func notesOn(names map[freeze.Status][]string) (notes []string) {
	if unknown := names[freeze.Unknown]; unknown != nil {
		notes = append(notes, "did not compare "+plain.List(unknown)+": the source lacks that list")
	}
	if unpinned := names[freeze.Unpinned]; unpinned != nil {
		notes = append(notes, "the contract pins no definition of "+plain.List(unpinned)+", so a change there would not show")
	}
	return notes
}

func compareInstructions(pinned jsontree.Value, server *source.Server) (change, []jsondiff.Change) {
	now := server.Instructions
	if now == nil || *now == pinned.Str() || !pinned.Exists() && server.Secrets.In(*now) {
		return "", nil
	}
	fields := []jsondiff.Change{{Old: pinned, New: jsontree.Reparse(jsontree.Quote(*now))}}
	if !pinned.Exists() {
		return added, fields
	}
	return changed, fields
}

// changedFields leaves out a reordered "required", which is no part of the pin, unless nothing else differs.
func changedFields(m freeze.Match) []jsondiff.Change {
	fields := slices.Concat(jsondiff.Compare(m.Definition.Document, m.Entry.Definition), rivalFields(m.Entry))
	telling := slices.DeleteFunc(slices.Clone(fields), func(f jsondiff.Change) bool {
		return strings.HasSuffix(f.Pointer, "/required") && f.Old.Len() > 1 &&
			slices.Equal(slices.Sorted(slices.Values(f.Old.Strings())), slices.Sorted(slices.Values(f.New.Strings())))
	})
	if len(telling) == 0 {
		return fields
	}
	return telling
}

// rivalFields shows a second definition under one name as a whole, since a client may use either.
func rivalFields(entry catalog.Entry) []jsondiff.Change {
	if !entry.Rival.Exists() {
		return nil
	}
	return []jsondiff.Change{{New: entry.Rival}}
}

// Drifted reports whether anything differs.
func (r *Report) Drifted() bool { return len(r.differences) > 0 }

// Results returns the differences for a report.Writer.
func (r *Report) Results() []report.Result {
	results := make([]report.Result, len(r.differences))
	for i, d := range r.differences {
		results[i] = d
	}
	return results
}

// Summary closes the report.
func (r *Report) Summary() report.Summary {
	var s report.Summary
	var parts []string
	for _, c := range []change{changed, added, removed} {
		n := 0
		for _, d := range r.differences {
			if d.change == c {
				n++
			}
		}
		s.Counts = append(s.Counts, report.Count{Name: string(c), Value: float64(n)})
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, c))
		}
	}
	s.Counts = append(s.Counts, report.Count{Name: "same", Value: float64(r.same)})
	if s.Lines = []string{fmt.Sprintf("no drift: %d as frozen", r.same)}; r.Drifted() {
		s.Lines = []string{fmt.Sprintf("drift: %s, %d as frozen", strings.Join(parts, ", "), r.same)}
	}
	return s
}
