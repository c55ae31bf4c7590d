package argschema

import "github.com/mcpaudit/mcp-audit/internal/jsontree"

// Source returns the schema as it was written. That of a nil Schema is absent.
func (s *Schema) Source() jsontree.Value {
	if s == nil {
		return jsontree.Value{}
	}
	return s.source
}
