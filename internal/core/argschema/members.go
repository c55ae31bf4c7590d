package argschema

import (
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Where only yes or no matters, the library stops at an object's first bad member,
// and it visits members in map order. The steps taken, and near the budget the
// verdict, would then vary from run to run. So there we check every member.

// mayStopEarly returns the schemas that can be applied for a yes or no.
func mayStopEarly(nodes []node) []node {
	var starts []node
	for _, s := range nodes {
		starts = append(append(starts, s.Not, s.If), s.OneOf...)
	}
	found := reach(applied, withoutNil(starts)...)
	if slices.ContainsFunc(found, func(s node) bool { return s.DynamicRef != nil || s.RecursiveRef != nil }) {
		return nodes // such a reference may lead anywhere
	}
	return found
}

// members holds the schemas that an object's schema has for its members.
type members struct {
	named      map[string]node
	patterned  map[jsonschema.Regexp]node
	additional node
}

// anything is the schema true.
var anything = &jsonschema.Schema{Bool: new(true)}

// checkAllMembers moves the schemas of members into an extension. The library
// keeps their names, and so still knows which members are additional.
func checkAllMembers(s node) {
	moved := members{named: maps.Clone(s.Properties), patterned: maps.Clone(s.PatternProperties)}
	for name := range s.Properties {
		s.Properties[name] = anything
	}
	for pattern := range s.PatternProperties {
		s.PatternProperties[pattern] = anything
	}
	if additional, ok := s.AdditionalProperties.(node); ok {
		moved.additional, s.AdditionalProperties = additional, true
	}
	s.Extensions = append(s.Extensions, moved)
}

// Validate implements jsonschema.SchemaExt.
func (m members) Validate(ctx *jsonschema.ValidatorContext, value any) {
	object, _ := value.(map[string]any)
	for name, member := range object {
		schemas := withoutNil([]node{m.named[name]})
		for pattern, schema := range m.patterned {
			if pattern.MatchString(name) {
				schemas = append(schemas, schema)
			}
		}
		if len(schemas) == 0 && m.additional != nil {
			schemas = append(schemas, m.additional)
		}
		for _, schema := range schemas {
			ctx.AddErr(ctx.Validate(schema, member, []string{name}))
		}
	}
}
