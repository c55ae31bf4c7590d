package argschema

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/mcpaudit/mcp-audit/internal/core/violation"
	"github.com/mcpaudit/mcp-audit/internal/jsontree"
)

// The step budget lets any small call through an elaborate schema, and a large
// one visit each of its values many times.
const (
	fixedSteps    = 100_000
	stepsPerValue = 8
	bytesPerStep  = 64
	// A wide schema, such as an anyOf of many constants, may also be applied whole
	// to each value, up to this many steps.
	maxWideSteps = 1_000_000
)

func budget(arguments jsontree.Value, weight int) int {
	values := arguments.Size() + len(arguments.Raw())/bytesPerStep
	return fixedSteps + stepsPerValue*values + min(weight*values, maxWideSteps)
}

// explainingSteps bounds memory: to explain, the library keeps each mismatch that
// it meets, with the whole way to it.
func explainingSteps(arguments jsontree.Value) int {
	if arguments.DeeperThan(16).Exists() {
		return 200_000
	}
	return 1_000_000
}

// abort is the panic that ends a validation, which the library cannot cancel.
type abort string

// A machine is one compiled copy of a schema, altered to bound its work. Only
// one goroutine may use it at a time.
type machine struct {
	root node
	// negated returns "not root", under which the library answers only yes or no.
	negated func() node
	// top holds the schemas that describe the arguments object itself.
	top []node
	// weight is the cost of using each part of the schema once.
	weight int

	// These belong to the use that is under way.
	steps    int
	patience context.Context // set by the first backtracking pattern
	release  context.CancelFunc
}

// A purpose is what a machine is altered for.
type purpose int

const (
	explaining purpose = iota // validating with root
	answering                 // validating with negated
)

func newMachine(source jsontree.Value, use purpose) (*machine, error) {
	m := &machine{}
	nodes, err := m.compile(source)
	if err != nil {
		return nil, err
	}
	unordered := nodes
	if use == explaining {
		unordered = mayStopEarly(nodes)
	}
	for _, s := range unordered {
		checkAllMembers(s)
	}
	for _, s := range nodes {
		m.meter(s)
	}
	return m, nil
}

// meter charges for each use of s, through the one hook that the library calls
// before it descends. The charge covers the subschemas that fail before their own hook.
func (m *machine) meter(s node) {
	cost, asserted, listed := 1+len(inPlace(s)), s.Format, takeEnum(s)
	m.weight += cost
	s.Format = &jsonschema.Format{Validate: func(value any) error {
		if m.steps -= cost + width(value); m.steps < 0 {
			panic(abort("it takes more steps than arguments of this size may"))
		}
		if err := listed(value); err != nil || asserted == nil {
			return err
		}
		return asserted.Validate(value)
	}}
	if asserted != nil {
		s.Format.Name = asserted.Name
	}
}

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

// takeEnum takes over an enum of scalars, which the library would search in full
// for each value, at no charge.
func takeEnum(s node) (check func(value any) error) {
	check = func(any) error { return nil }
	if s.Enum == nil {
		return check
	}
	set := map[any]bool{}
	for _, value := range s.Enum.Values {
		key, scalar := scalarKey(value)
		if !scalar {
			return check
		}
		set[key] = true
	}
	mismatch := violation.Kind{ErrorKind: &kind.Enum{Want: s.Enum.Values}}
	s.Enum = nil
	return func(value any) error {
		if key, scalar := scalarKey(value); !scalar || !set[key] {
			return mismatch
		}
		return nil
	}
}

// scalarKey returns a map key that equal scalars share, such as 1 and 1.0.
func scalarKey(value any) (key any, scalar bool) {
	switch value := value.(type) {
	case map[string]any, []any:
		return nil, false
	case json.Number:
		exact, _ := new(big.Rat).SetString(string(value))
		return json.Number(exact.RatString()), true
	}
	return value, true
}

// guard runs one use of the machine, and turns its abandonment into an error.
func (m *machine) guard(steps int, use func()) (err error) {
	defer func() {
		if m.patience != nil {
			m.release()
			m.patience = nil
		}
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
