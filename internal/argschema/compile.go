package argschema

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpaudit/mcp-audit/internal/jsontree"
	"github.com/mcpaudit/mcp-audit/internal/plain"
	"github.com/mcpaudit/mcp-audit/internal/violation"
)

// location is the URL that each schema is compiled under. Nothing is loaded from it.
const location = "mcp-audit:///schema.json"

// abort is the panic that ends a validation, which the library cannot cancel.
type abort string

// A machine is one compiled copy of a schema. It counts its steps, so only one
// goroutine may use it at a time.
type machine struct {
	root  node
	steps int // left in this validation
}

var errOutsideRef = errors.New("a $ref or $schema leaves the schema, and nothing is ever loaded")

func newMachine(source jsontree.Value) (m *machine, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			m, err = nil, source.Errorf("the schema cannot be compiled: %v", cause)
		}
	}()
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(nil) // the default reads files
	compiler.UseRegexpEngine(compilePattern)
	if err := compiler.AddResource(location, source.Generic()); err != nil {
		return nil, compileError(source, err)
	}
	var entries []node
	for _, entry := range entryPoints(source) {
		compiled, err := compiler.Compile(entry)
		if err != nil {
			return nil, compileError(source, err)
		}
		entries = append(entries, compiled)
	}
	m = &machine{root: entries[0]}
	nodes := reach(applied, entries...)
	for _, s := range nodes {
		if !strings.HasPrefix(s.Location, location) {
			return nil, source.Errorf("%v", errOutsideRef)
		}
		m.meter(s)
	}
	if hasCycle(nodes) {
		return nil, source.Errorf("a $ref leads back to itself without end")
	}
	return m, nil
}

// entryPoints returns the root, and each dynamic anchor: validation can jump to
// one although no field leads there.
func entryPoints(source jsontree.Value) []string {
	entries := []string{location}
	Walk(source, func(object jsontree.Value) {
		if object.Get("$dynamicAnchor").Exists() {
			fragment := url.URL{Fragment: strings.TrimPrefix(object.Pointer(), source.Pointer())}
			entries = append(entries, location+"#"+fragment.EscapedFragment())
		}
	})
	return entries
}

func compileError(source jsontree.Value, err error) error {
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if found := violation.List(invalid.Err); len(found) > 0 {
			return source.At(jsontree.JoinPointer(found[0].Place...)).Errorf("not a valid JSON Schema: %s", found[0].Message)
		}
	}
	if _, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		err = errOutsideRef
	}
	return source.Errorf("%s", plain.Line(strings.ReplaceAll(err.Error(), location, "")))
}

// meter charges for each use of s, through the one hook that the library calls
// before it descends. The charge covers the subschemas that fail before their own hook.
func (m *machine) meter(s node) {
	cost, asserted := 1+len(inPlace(s)), s.Format
	s.Format = &jsonschema.Format{Validate: func(value any) error {
		if m.steps -= cost + width(value); m.steps < 0 {
			panic(abort("it takes more steps than arguments of this size may"))
		}
		if asserted != nil {
			return asserted.Validate(value)
		}
		return nil
	}}
	if asserted != nil {
		s.Format.Name = asserted.Name
	}
}

// bytesPerStep is how much of a string one step pays for.
const bytesPerStep = 64

func width(value any) int {
	switch value := value.(type) {
	case map[string]any:
		return len(value)
	case []any:
		return len(value)
	case string:
		return len(value) / bytesPerStep
	}
	return 0
}

// budget lets any small call through an elaborate schema, and a large one visit
// each of its values many times.
func budget(arguments jsontree.Value) int {
	const fixed, perValue = 100_000, 32
	return fixed + perValue*(arguments.Size()+len(arguments.Raw())/bytesPerStep)
}

// guard runs a use of the machine, and turns its abandonment into an error.
func (m *machine) guard(steps int, use func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case abort:
			err = errors.New(string(cause))
		default:
			err = fmt.Errorf("the validator failed with a %T", cause) // its text could hold a value
		}
	}()
	m.steps = steps
	use()
	return nil
}
