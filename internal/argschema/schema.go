// Package argschema validates a call's arguments against a JSON Schema that may
// come from a hostile server. It loads nothing, bounds its work, and says when it
// could not finish.
package argschema

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpaudit/mcp-audit/internal/jsontree"
	"github.com/mcpaudit/mcp-audit/internal/plain"
	"github.com/mcpaudit/mcp-audit/internal/violation"
)

// maxFaults is how many faults of one schema are worth reading.
const maxFaults = 10

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	source jsontree.Value
	// top holds the schemas that describe the arguments object itself. They belong
	// to the first machine, and are only read.
	top    []node
	names  []string
	folded map[string]string

	mu   sync.Mutex
	idle []*machine
}

// Compile prepares a schema of 2020-12, or of the draft that it names. An error
// is a *jsontree.Error.
func Compile(source jsontree.Value) (*Schema, error) {
	if err := CheckLimits(source); err != nil {
		return nil, err
	}
	m, err := newMachine(source)
	if err != nil {
		return nil, err
	}
	s := &Schema{source: source, top: reach(alongside, m.root), folded: map[string]string{}, idle: []*machine{m}}
	for _, part := range s.top {
		s.names = append(slices.AppendSeq(s.names, maps.Keys(part.Properties)), part.Required...)
	}
	slices.Sort(s.names)
	s.names = slices.Compact(s.names)
	for _, name := range s.names {
		s.folded[plain.Fold(name)] = name
	}
	return s, nil
}

// CompileStrict also refuses unknown keywords. It is for a schema that a person
// wrote as a rule, where a misspelt keyword would allow more than they meant.
func CompileStrict(source jsontree.Value) (*Schema, error) {
	s, err := Compile(source)
	if err != nil {
		return nil, err
	}
	if source.Kind() != jsontree.Object {
		return s, nil
	}
	return s, errors.Join(unknownKeywords(source, s.top[0].DraftVersion)...)
}

// Validate returns how the arguments break the schema, in a fixed order. An error
// means that the schema could not be evaluated.
func (s *Schema) Validate(arguments jsontree.Value) ([]violation.Violation, error) {
	m, err := s.take()
	if err != nil {
		return nil, err
	}
	defer s.release(m)
	var mismatch error
	if err := m.guard(budget(arguments), func() { mismatch = m.root.Validate(arguments.Generic()) }); err != nil {
		return nil, err
	}
	return violation.List(mismatch), nil
}

func (s *Schema) take() (*machine, error) {
	s.mu.Lock()
	if last := len(s.idle) - 1; last >= 0 {
		m := s.idle[last]
		s.idle = s.idle[:last]
		s.mu.Unlock()
		return m, nil
	}
	s.mu.Unlock()
	return newMachine(s.source)
}

func (s *Schema) release(m *machine) {
	s.mu.Lock()
	s.idle = append(s.idle, m)
	s.mu.Unlock()
}

// Names returns, sorted, the top-level arguments that the schema names in
// properties or required, also through $ref and combinators. A nil Schema names none.
func (s *Schema) Names() []string {
	if s == nil {
		return nil
	}
	return s.names
}

// Named reports whether Names holds name.
func (s *Schema) Named(name string) bool {
	_, found := slices.BinarySearch(s.Names(), name)
	return found
}

// Spelling returns the named argument that has the letters of name, in whatever case.
func (s *Schema) Spelling(name string) (string, bool) {
	if s == nil {
		return "", false
	}
	spelling, found := s.folded[plain.Fold(name)]
	return spelling, found
}

// Invites reports whether the schema expressly allows a top-level argument that
// it does not name. A pattern that runs out of time does not.
func (s *Schema) Invites(name string) (invited bool) {
	_ = new(machine).guard(0, func() {
		invited = slices.ContainsFunc(s.top, func(part node) bool { return len(unnamedSchemas(part, name)) > 0 })
	})
	return invited
}

// anything stands for the schema true.
var anything = &jsonschema.Schema{Bool: new(true)}

// unnamedSchemas returns the schemas by which s expressly allows a member that
// is not among its properties.
func unnamedSchemas(s node, name string) []node {
	found := slices.Clone(schemasIn(s.AdditionalProperties))
	if s.AdditionalProperties == true {
		found = append(found, anything)
	}
	for pattern, member := range s.PatternProperties {
		if pattern.MatchString(name) {
			found = append(found, member)
		}
	}
	return found
}
