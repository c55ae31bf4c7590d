package pathrule

import (
	"errors"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/mcpaudit/mcp-audit/internal/plain"
)

// Glob is one entry of deny or ask.
type Glob struct {
	// Text is the entry as written.
	Text string
	// Whole means that it is matched against the whole path, not the part below a root.
	Whole bool

	patterns []string
	// literal is in every path that matches, and spares most paths the matching.
	literal string
}

// ParseGlob reads a doublestar glob, and refuses one that could never match.
func ParseGlob(text string) (Glob, error) {
	folded := fold(text)
	separated := slashes(folded)
	switch {
	case strings.HasPrefix(text, "~"):
		return Glob{}, errors.New(`a glob cannot start with "~", which is never expanded; write "**/" or the full path`)
	case strings.HasSuffix(separated, "/"):
		return Glob{}, errors.New(`a glob cannot end in "/"; a match covers everything below it anyway`)
	case hasDotSegment(folded), strings.HasPrefix(separated, "./"):
		return Glob{}, errors.New(`a glob cannot have a ".", ".." or empty component: it is matched against cleaned paths`)
	}
	glob := Glob{Text: text, Whole: IsAbsolute(text) || strings.HasPrefix(text, "**"), literal: longestLiteral(folded)}
	// A backslash may be meant as an escape or as a separator, so both count.
	for _, pattern := range slices.Compact([]string{folded, separated}) {
		if rest, starred := strings.CutPrefix(pattern, "**"); starred && rest != "" && rest[0] != '/' {
			pattern = "**/*" + rest // doublestar would read "**.pem" as "*.pem", which matches no whole path
		}
		if doublestar.ValidatePattern(pattern) {
			glob.patterns = append(glob.patterns, pattern)
			// doublestar lets "a/**" match "a", but not "a*/**".
			for directory := pattern; len(directory) > len("/**") && strings.HasSuffix(directory, "/**"); {
				directory = strings.TrimSuffix(directory, "/**")
				glob.patterns = append(glob.patterns, directory)
			}
			glob.patterns = append(glob.patterns, pattern+"/**")
		}
	}
	if glob.patterns == nil {
		return Glob{}, errors.New("the glob is malformed: look for an unclosed [ or {")
	}
	return glob, nil
}

func hasDotSegment(glob string) bool {
	return slices.ContainsFunc(strings.Split(strings.TrimLeft(glob, "/"), "/"), func(segment string) bool {
		return segment == "" || segment == "." || segment == ".."
	})
}

func longestLiteral(pattern string) (longest string) {
	if i := strings.IndexAny(pattern, `[{\`); i >= 0 {
		pattern = pattern[:i]
	}
	for run := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return r == '*' || r == '?' || r == '/' }) {
		if len(run) > len(longest) {
			longest = run
		}
	}
	return longest
}

// fold drops what macOS and Windows ignore in a name: case, and how an accent is encoded.
func fold(s string) string { return plain.Fold(norm.NFC.String(s)) }

// matches reports whether the glob matches a folded path or a directory above it.
func (g *Glob) matches(folded string) bool {
	return strings.Contains(folded, g.literal) && slices.ContainsFunc(g.patterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, folded)
	})
}

// firstMatch returns the first glob that covers target, given the roots that
// relative globs start at.
func firstMatch(globs []Glob, target place, roots []place) *Glob {
	if len(globs) == 0 {
		return nil
	}
	target = target.folded()
	whole := target.String()
	// To "**/*" or "**/.*", the slash or dots that a path starts with are no component.
	components := strings.TrimPrefix(whole, "/")
	for components == "." || climbs(components) {
		_, components, _ = strings.Cut(components, "/")
	}
	relative := make([]string, 0, 4)
	for _, root := range roots {
		if rest, inside := target.below(root.folded()); inside && rest != "" {
			relative = append(relative, rest)
		}
	}
	for i := range globs {
		g, candidates := &globs[i], relative
		if strings.HasPrefix(g.Text, "**") {
			candidates = []string{components}
		} else if g.Whole {
			candidates = []string{whole}
		}
		if slices.ContainsFunc(candidates, g.matches) {
			return g
		}
	}
	return nil
}

func (p place) folded() place { return place{fold(p.volume), fold(p.path)} }
