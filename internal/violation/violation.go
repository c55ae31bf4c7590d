// Package violation turns the errors of the JSON Schema validator into messages.
// The validator's own come in map order and quote the values at fault; ours come
// in a fixed order and quote only the schema.
package violation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/mcpaudit/mcp-audit/internal/plain"
)

// Violation is one way in which a value breaks a schema.
type Violation struct {
	// Place is the steps from the root to the value.
	Place []string
	// Message completes a sentence about that value: "must be a string, not a number".
	Message string
	// Keyword is the keyword that failed. For required and additionalProperties,
	// Place ends in the member that is missing or unwanted.
	Keyword string
	// Schema is the JSON Pointer of the schema object that has the keyword.
	Schema string
}

// List returns the violations in a validator's error, sorted, and none for nil.
func List(err error) []Violation {
	if err == nil {
		return nil
	}
	var found []Violation
	if tree, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		found = collect(nil, tree)
	}
	if len(found) == 0 {
		return []Violation{{Message: "does not match the schema"}}
	}
	slices.SortFunc(found, compare)
	return slices.CompactFunc(found, func(a, b Violation) bool { return a.Message == b.Message && slices.Equal(a.Place, b.Place) })
}

func compare(a, b Violation) int {
	if order := slices.Compare(a.Place, b.Place); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(a.Message, b.Message), strings.Compare(a.Schema, b.Schema))
}

func collect(found []Violation, err *jsonschema.ValidationError) []Violation {
	add := func(message string, member ...string) {
		_, schema, _ := strings.Cut(err.SchemaURL, "#")
		keyword := strings.Join(err.ErrorKind.KeywordPath(), "/")
		found = append(found, Violation{slices.Concat(err.InstanceLocation, member), message, keyword, schema})
	}
	switch k := err.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range err.Causes {
			found = collect(found, cause)
		}
	case *kind.Required:
		for _, name := range k.Missing {
			add("is required", name)
		}
	case *kind.AdditionalProperties:
		for _, name := range k.Properties {
			add("is not allowed", name)
		}
	case *kind.AnyOf, *kind.OneOf:
		if closest, wanted := alternatives(err); closest != nil {
			return collect(found, closest)
		} else if wanted != nil {
			add(describe(wanted))
		} else {
			add(describe(k))
		}
	case *kind.PropertyNames:
		// The validator shares this error's location with later values, so it is not to be trusted.
		found = append(found, Violation{Message: "has, at some depth, a key that its schema does not allow", Keyword: "propertyNames"})
	default:
		add(describe(k))
	}
	return found
}

// alternatives looks into a failed anyOf or oneOf. It returns the only branch
// that is for a value of this type, or else all the types wanted if none is.
func alternatives(err *jsonschema.ValidationError) (closest *jsonschema.ValidationError, wanted *kind.Type) {
	var fitting []*jsonschema.ValidationError
	types := &kind.Type{}
	for _, branch := range err.Causes {
		mismatch, ok := branch.ErrorKind.(*kind.Type)
		if !ok || len(branch.InstanceLocation) != len(err.InstanceLocation) {
			fitting = append(fitting, branch)
			continue
		}
		types.Got, types.Want = mismatch.Got, append(types.Want, mismatch.Want...)
	}
	switch {
	case len(fitting) == 1:
		return fitting[0], nil
	case len(fitting) == 0 && types.Want != nil:
		return nil, types
	}
	return nil, nil
}

func describe(k jsonschema.ErrorKind) string {
	switch k := k.(type) {
	case *kind.Type:
		return "must be " + types(k.Want...) + ", not " + types(k.Got)
	case *kind.Const:
		return "must be " + literals(k.Want)
	case *kind.Enum:
		return "must be one of " + literals(k.Want...)
	case *kind.Format:
		return "must have the format " + plain.Quote(k.Want)
	case *kind.Pattern:
		return "must match the pattern " + plain.Quote(k.Want)
	case *kind.Minimum:
		return "must be at least " + number(k.Want)
	case *kind.Maximum:
		return "must be at most " + number(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be above " + number(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be below " + number(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + number(k.Want)
	case *kind.MinLength:
		return "must have at least " + plain.Count(k.Want, "character")
	case *kind.MaxLength:
		return "must have at most " + plain.Count(k.Want, "character")
	case *kind.MinItems:
		return "must have at least " + plain.Count(k.Want, "item")
	case *kind.MaxItems:
		return "must have at most " + plain.Count(k.Want, "item")
	case *kind.MinProperties:
		return "must have at least " + plain.Count(k.Want, "member")
	case *kind.MaxProperties:
		return "must have at most " + plain.Count(k.Want, "member")
	case *kind.UniqueItems:
		return "must not repeat an item"
	case *kind.Dependency:
		return "needs " + plain.List(k.Missing) + " along with " + plain.Quote(k.Prop)
	case *kind.DependentRequired:
		return "needs " + plain.List(k.Missing) + " along with " + plain.Quote(k.Prop)
	case *kind.FalseSchema:
		return "is not allowed"
	case *kind.Not:
		return `matches what the schema forbids with "not"`
	case *kind.AnyOf:
		return "matches none of the alternatives in anyOf"
	case *kind.OneOf:
		return "must match exactly one of the alternatives in oneOf"
	}
	return fmt.Sprintf("breaks the schema's %q", strings.Join(k.KeywordPath(), "/"))
}

func types(names ...string) string {
	phrases := make([]string, len(names))
	for i, name := range names {
		switch name {
		case "null":
			phrases[i] = name
		case "array", "integer", "object":
			phrases[i] = "an " + name
		default:
			phrases[i] = "a " + name
		}
	}
	return strings.Join(phrases, " or ")
}

func literals(values ...any) string {
	texts := make([]string, len(values))
	for i, value := range values {
		if text, ok := value.(string); ok {
			texts[i] = `"` + text + `"`
			continue
		}
		encoded, _ := json.Marshal(value) // it came from JSON
		texts[i] = string(encoded)
	}
	return plain.Line(plain.Cut(strings.Join(texts, ", ")))
}

func number(n *big.Rat) string {
	if n.IsInt() {
		return n.Num().String()
	}
	f, _ := n.Float64()
	return strconv.FormatFloat(f, 'g', -1, 64)
}
