package audit_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpaudit/mcp-audit/internal/testkit"
)

const module = "github.com/mcpaudit/mcp-audit/"

// dependencies returns a package and all that it imports at any depth, each with its files.
func dependencies(t *testing.T, name string) map[string][]string {
	list := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .GoFiles " "}}`, "./"+name)
	list.Dir = testkit.Repo()
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		words := strings.Fields(line)
		packages[words[0]] = words[1:]
	}
	if len(packages[module+name]) == 0 {
		t.Fatalf("go list did not name %s:\n%s", name, out)
	}
	return packages
}

func TestPublicPackagesImportOnlyWhatTheyMay(t *testing.T) {
	for name, above := range map[string][]string{
		"canonical": {module + "contract", module + "proposal", module + "audit"},
		"contract":  {module + "proposal", module + "audit"},
		"proposal":  {module + "contract", module + "audit"},
		"audit":     nil,
	} {
		packages := dependencies(t, name)
		for _, banned := range append(above, "net/http", "database/sql", "os/exec") {
			if _, imported := packages[banned]; imported {
				t.Errorf("%s imports %s", name, banned)
			}
		}
	}
}

func TestDecidingReadsNoClockFileOrNetwork(t *testing.T) {
	for path, files := range dependencies(t, "audit") {
		if dir, ours := strings.CutPrefix(path, module); ours {
			for _, file := range files {
				checkPure(t, filepath.Join(dir, file))
			}
		}
	}
}

func checkPure(t *testing.T, name string) {
	file, err := parser.ParseFile(token.NewFileSet(), testkit.Repo(name), nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range file.Imports {
		path, _ := strconv.Unquote(spec.Path.Value)
		impure := []string{"os", "net", "syscall", "unsafe", "path/filepath", "math/rand", "math/rand/v2", "crypto/rand"}
		if slices.Contains(impure, path) || path == "time" && spec.Name != nil {
			t.Errorf("%s imports %s", name, path)
		}
	}
	for node := range ast.Preorder(file) {
		if use, ok := node.(*ast.SelectorExpr); ok {
			if from, ok := use.X.(*ast.Ident); ok && from.Name == "time" && slices.Contains([]string{"Now", "Since", "Until", "After", "Sleep"}, use.Sel.Name) {
				t.Errorf("%s calls time.%s", name, use.Sel.Name)
			}
		}
	}
}
