package argschema

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The times are long enough that a busy machine does not deny an ordinary call.
const (
	patternTimeout     = 500 * time.Millisecond // for one backtracking match
	allPatternsTimeout = 2 * time.Second        // for all those of one validation
)

// compilePattern prefers RE2, which takes linear time, and falls back to a
// backtracking engine for lookarounds and backreferences.
func (m *machine) compilePattern(source string) (jsonschema.Regexp, error) {
	emptyClass := strings.Contains(source, "[]") || strings.Contains(source, "[^]") // RE2 would misread it
	if linear, err := regexp.Compile(withECMAClasses(source)); err == nil && !emptyClass {
		return linearPattern{linear, source}, nil
	}
	backtracking, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		// Unicode mode refuses needless escapes, such as \-, that schemas often have.
		if backtracking, err = regexp2.Compile(source, regexp2.ECMAScript); err != nil {
			return nil, err
		}
	}
	backtracking.MatchTimeout = patternTimeout
	return backtrackingPattern{backtracking, m}, nil
}

type linearPattern struct {
	*regexp.Regexp
	source string
}

func (p linearPattern) String() string { return p.source }

type backtrackingPattern struct {
	*regexp2.Regexp
	machine *machine
}

// MatchString abandons the whole validation on a timeout. Answering "no match"
// would pass under "not".
func (p backtrackingPattern) MatchString(s string) bool {
	m := p.machine
	if m.patience == nil {
		m.patience, m.release = context.WithTimeout(context.Background(), allPatternsTimeout)
	}
	matched, err := p.Regexp.MatchString(s)
	if err != nil || m.patience.Err() != nil {
		panic(abort("a pattern ran out of time"))
	}
	return matched
}

// JSON Schema patterns are ECMAScript's, whose \s and . know more than ASCII.
const (
	ecmaSpace    = `\t-\r \x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}`
	ecmaNotSpace = `\x00-\x08\x0e-\x1f!-\x{9f}\x{a1}-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}` +
		`\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}`
	ecmaDot = `[^\n\r\x{2028}\x{2029}]`
)

// withECMAClasses spells out the classes that RE2 would read more narrowly.
func withECMAClasses(source string) string {
	var out strings.Builder
	inClass := false
	for i := 0; i < len(source); i++ {
		token := source[i : i+1]
		if token == `\` && i+1 < len(source) {
			token = source[i : i+2]
			i++
		}
		switch token {
		case "[", "]":
			inClass = token == "["
		case ".":
			if !inClass && !strings.HasPrefix(source, "(?s") {
				token = ecmaDot
			}
		case `\s`:
			token = class(ecmaSpace, inClass)
		case `\S`:
			token = class(ecmaNotSpace, inClass)
		}
		out.WriteString(token)
	}
	return out.String()
}

func class(ranges string, inClass bool) string {
	if inClass {
		return ranges
	}
	return "[" + ranges + "]"
}
