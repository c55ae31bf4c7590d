package pathrule_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpaudit/mcp-audit/internal/core/pathrule"
	"github.com/mcpaudit/mcp-audit/internal/testkit"
)

func drawParts(t *rapid.T, label string, least, most int, pool ...string) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pool), least, most).Draw(t, label), "/")
}

func drawGlob(t *rapid.T) pathrule.Glob {
	text := rapid.SampledFrom([]string{"", "/", "**/"}).Draw(t, "start") + drawParts(t, "glob", 1, 3, "a", "B", "*", "**", "?", "a*", "*b", "**b", "[ab]")
	glob, err := pathrule.ParseGlob(text)
	if err != nil {
		t.Fatal(err)
	}
	return glob
}

// everyPath returns a directory and the paths down to three levels below it.
func everyPath(directory string) []string {
	paths := []string{directory}
	for i := 0; i < 1+3+9; i++ {
		for _, name := range []string{"a", "b", "ab"} {
			paths = append(paths, strings.TrimSuffix(paths[i], "/")+"/"+name)
		}
	}
	return paths
}

func stops(glob pathrule.Glob, start, path string) bool {
	rules := pathrule.Rules{Roots: []string{start}, Deny: []pathrule.Glob{glob}, AskOutside: true}
	return rules.Judge(path, pathrule.Facts{}).Outcome == pathrule.Deny
}

func TestOrderOfGlobsAgreesWithMatching(t *testing.T) {
	covering, excluded := 0, 0
	testkit.Property(t, 3000, func(t *rapid.T) {
		outer, inner := drawGlob(t), drawGlob(t)
		start, root := "/"+drawParts(t, "start", 0, 1, "a", "b"), "/"+drawParts(t, "root", 0, 2, "a", "b", "A")
		if outer.Covers(&inner) {
			covering++
			for _, path := range everyPath("/") {
				if stops(inner, start, path) && !stops(outer, start, path) {
					t.Fatalf("%s is said to cover %s, but misses %s from %s", outer.Text, inner.Text, path, start)
				}
			}
		}
		if !inner.MayMatchIn(root, start) {
			excluded++
			for _, path := range everyPath(root) {
				if stops(inner, start, path) {
					t.Fatalf("%s from %s is said to match nothing in %s, but matches %s", inner.Text, start, root, path)
				}
			}
		}
	})
	if covering < 100 || excluded < 100 {
		t.Errorf("only %d globs covered another, and %d were out of reach", covering, excluded)
	}
}

func TestAShortNameIsNotWithinItsParent(t *testing.T) {
	if pathrule.Within("GIT~1", ".") || pathrule.Within("C:/p/GIT~1", "C:/p") || !pathrule.Within("GIT~1", "GIT~1") || !pathrule.Within("/p/GIT~1", "/p") {
		t.Error("a root with a short name admits what its parent denies, on Windows only")
	}
}
