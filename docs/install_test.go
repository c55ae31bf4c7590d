//go:build e2e

package docs_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpaudit/mcp-audit/internal/testkit"
)

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	return testkit.Output(t, dir, exec.Command(program, args...))
}

// TestReadme runs the README in a copy of the tracked files, and then the program
// that it installed away from them.
func TestReadme(t *testing.T) {
	clone, bin := t.TempDir(), t.TempDir()
	for name := range strings.SplitSeq(strings.TrimSuffix(run(t, testkit.Repo(), "git", "ls-files", "-z"), "\x00"), "\x00") {
		testkit.WriteFile(t, clone, name, testkit.ReadFile(t, testkit.Repo(name)))
	}
	runPage(t, testkit.Repo("README.md"), clone, bin, "GOBIN="+bin)
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	elsewhere := t.TempDir()
	testkit.WriteFile(t, elsewhere, "contract.json", testkit.ContractJSON(""))
	testkit.WriteFile(t, elsewhere, "call.json", testkit.ProposalJSON(""))
	if out := run(t, elsewhere, filepath.Join(bin, "mcp-audit"), "check", "-v", "-c", "contract.json", "call.json"); !strings.Contains(out, "ALLOW") {
		t.Errorf("got %s", out)
	}
}

// TestAnotherModuleImportsLittle builds a user's program on the public packages.
func TestAnotherModuleImportsLittle(t *testing.T) {
	const module = "github.com/mcpaudit/mcp-audit"
	dir := t.TempDir()
	testkit.WriteFile(t, dir, "go.mod", "module user\ngo 1.26.0\nrequire "+module+" v0.0.0\nreplace "+module+" => "+testkit.Repo()+"\n")
	testkit.WriteFile(t, dir, "go.sum", testkit.ReadFile(t, testkit.Repo("go.sum")))
	testkit.WriteFile(t, dir, "main.go", strings.ReplaceAll(`package main
import ("fmt"; "M/audit"; "M/canonical"; "M/contract"; "M/proposal")
func main() {
	form, _ := canonical.Form([]byte(`+"`"+testkit.ProposalJSON("")+"`"+`))
	c, _ := contract.Parse([]byte(`+"`"+testkit.ContractJSON("")+"`"+`))
	p, _ := proposal.Parse(form)
	fmt.Println(audit.Decide(c, p).Decision)
}`, "M/", module+"/"))
	if out := run(t, dir, "go", "run", "-mod=mod", "."); !strings.HasSuffix(out, "ALLOW\n") {
		t.Errorf("got %s", out)
	}
	compiled := run(t, dir, "go", "list", "-deps", ".")
	for _, heavy := range []string{"net/http", "database/sql", "sqlite", "pgx", "prometheus", "urfave"} {
		if strings.Contains(compiled, heavy) {
			t.Errorf("it compiles %s", heavy)
		}
	}
}
