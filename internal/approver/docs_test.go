//go:build unix

package approver_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpaudit/mcp-audit/internal/testkit"
)

// docBlock returns the first code block of a language in the manual's page on approvals.
func docBlock(t *testing.T, language string) string {
	t.Helper()
	_, rest, found := strings.Cut(testkit.ReadFile(t, testkit.Repo("docs", "approvals.md")), "```"+language+"\n")
	if !found {
		t.Fatalf("the page has no %s block", language)
	}
	block, _, _ := strings.Cut(rest, "```")
	return block
}

func runIn(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(os.Environ(), "PATH="+filepath.Dir(testkit.Binary(t))+":"+os.Getenv("PATH"))
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}

// passesTheGateOnce runs an example beside the page's key and contract, and sends what it prints.
func passesTheGateOnce(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	runIn(t, dir, "sh", "-ec", docBlock(t, "sh"))
	params, gate := runIn(t, dir, program, args...), startGate(t, dir, "-c", "signed.json")
	gate.expect("done", params)
	gate.expect("has been used already", params)
	wantLedger(t, dir, `{"content":"Ship it.","path":"notes.txt"}`+"\n")
}

func TestGoExample(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "example")
	runIn(t, testkit.Repo(), "go", "build", "-o", program, testkit.WriteFile(t, dir, "main.go", docBlock(t, "go")))
	passesTheGateOnce(t, dir, program)
}
