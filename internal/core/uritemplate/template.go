// Package uritemplate matches resource URIs against the RFC 6570 templates that
// a contract names. Template libraries match whatever some expansion could give;
// a contract needs less, so that {x} never spans a directory.
package uritemplate

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// Template is a URI with expressions in braces.
type Template struct {
	// Text is the template as written.
	Text string
	// Prefix is the literal text before the first expression, normalised.
	Prefix string
	// Literals counts the characters outside expressions.
	Literals int

	pattern func() *regexp.Regexp
}

// IsTemplate reports whether a resource's name is meant as a template.
func IsTemplate(name string) bool { return strings.ContainsAny(name, "{}") }

var errBraces = errors.New("the URI template has unbalanced braces")

// Parse reads a template.
func Parse(text string) (*Template, error) {
	t := &Template{Text: text}
	source := "(?s)^"
	for rest, first := text, true; rest != ""; first = false {
		literal, tail, opened := strings.Cut(rest, "{")
		body, after, closed := strings.Cut(tail, "}")
		if strings.Contains(literal, "}") || opened != closed {
			return nil, errBraces
		}
		literal = Normalize(literal)
		if first {
			t.Prefix = literal
		}
		t.Literals += utf8.RuneCountInString(literal)
		source += regexp.QuoteMeta(literal)
		if opened {
			pattern, err := expression(body)
			if err != nil {
				return nil, err
			}
			source += pattern
		}
		rest = after
	}
	t.pattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source + "$") })
	return t, nil
}

// expression returns the pattern for the text between two braces.
func expression(body string) (string, error) {
	operator := ""
	if body != "" && strings.ContainsAny(body[:1], "+#./;?&") {
		operator, body = body[:1], body[1:]
	}
	var names []string
	for variable := range strings.SplitSeq(body, ",") {
		name, _, _ := strings.Cut(strings.TrimSuffix(variable, "*"), ":")
		if name == "" || strings.ContainsAny(name, "{}*/?#&= ") {
			return "", fmt.Errorf("the URI template has a malformed expression {%s%s}", operator, body)
		}
		names = append(names, regexp.QuoteMeta(name))
	}
	name, exploded := "(?:"+strings.Join(names, "|")+")", strings.Contains(body, "*")
	pair := name + "(?:=[^&#]*)?"
	switch {
	case operator == "?":
		return `(?:\?` + pair + "(?:&" + pair + ")*)?", nil
	case operator == "&":
		return "(?:&" + pair + ")*", nil
	case operator == ";":
		return "(?:;" + name + "(?:=[^;/?#]*)?)*", nil
	case operator == "#":
		return "(?:#.*)?", nil
	case operator == ".":
		return `(?:\.[^/?#]+)?`, nil
	case operator == "/" && exploded:
		return "(?:/[^/?#]+)*", nil
	case operator == "/":
		return strings.Repeat("(?:/[^/?#]+)?", len(names)), nil
	case operator == "+" || exploded:
		return ".+", nil
	}
	return "[^/?#]+", nil
}

// Matches reports whether the template covers a normalised URI.
func (t *Template) Matches(uri string) bool {
	return strings.HasPrefix(uri, t.Prefix) && t.pattern().MatchString(uri) && !hasDotSegment(uri)
}
