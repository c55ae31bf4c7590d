// Package docs_test runs the commands in the manual, and follows its links.
package docs_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mcpaudit/mcp-audit/internal/testkit"
)

var (
	// A sh block is run, and a text block right after it is what it prints. A
	// block that needs a person or a real server is marked "sh no-run".
	commandBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?")
	statedExit   = regexp.MustCompile(`(?m) +# exit ([12])$`)
	anyBlock     = regexp.MustCompile("(?ms)^```.*?^```$")
	link         = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^a-z0-9 _-]`)
)

func pages(t *testing.T, pattern string) []string {
	found, err := filepath.Glob(testkit.Repo(pattern))
	if err != nil || len(found) == 0 {
		t.Fatalf("no page is %s: %v", pattern, err)
	}
	return found
}

func TestCommands(t *testing.T) {
	bin := filepath.Dir(testkit.Binary(t))
	for _, page := range pages(t, "docs/*.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			dir := t.TempDir()
			for _, folder := range []string{"fixtures", "golden", "docs/examples"} {
				if err := os.CopyFS(filepath.Join(dir, folder), os.DirFS(testkit.Repo(folder))); err != nil {
					t.Fatal(err)
				}
			}
			home := t.TempDir()
			runPage(t, page, dir, bin, "HOME="+home, "XDG_STATE_HOME="+home)
		})
	}
}

// runPage runs a page's blocks in order in one shell, with bin first on PATH.
func runPage(t *testing.T, page, dir, bin string, env ...string) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("the manual's commands are written for bash")
	}
	const separator = "-- next block --\n"
	blocks := commandBlock.FindAllStringSubmatch(testkit.ReadFile(t, page), -1)
	script := "set -eo pipefail\n"
	for _, block := range blocks {
		script += statedExit.ReplaceAllString(block[1], ` && exit 99 || test $$? = $1`) + "echo '" + strings.TrimSpace(separator) + "'\n"
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-c", script)
	shell.Dir, shell.WaitDelay = dir, 10*time.Second
	shell.Env = append(append(os.Environ(), env...), "MCP_AUDIT_CONTRACT=", fmt.Sprintf("PATH=%s%c%s", bin, os.PathListSeparator, os.Getenv("PATH")))
	out, err := shell.CombinedOutput()
	printed := strings.Split(string(out), separator)
	if last := len(printed) - 1; err != nil || last != len(blocks) {
		t.Fatalf("%v in\n%s\n%s", err, blocks[min(last, len(blocks)-1)][1], printed[last])
	}
	for i, block := range blocks {
		if missing := missingLine(block[2], printed[i]); missing != "" {
			t.Errorf("%s\ndoes not print\n%s\nbut\n%s", block[1], missing, printed[i])
		}
	}
}

// missingLine returns the first line shown that was not printed. An ellipsis
// stands for any text.
func missingLine(shown, printed string) string {
	for line := range strings.Lines(shown) {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimRight(line, "\n")), "…", ".*")
		if !regexp.MustCompile("(?m)^" + pattern + "$").MatchString(printed) {
			return line
		}
	}
	return ""
}

func TestExampleContractIsValid(t *testing.T) {
	dir := t.TempDir()
	testkit.Run(t, dir, 0, "validate", "--strict", testkit.WriteFile(t, dir, "contract.json", testkit.CodeBlock(t, "contract.md", "json")))
}

func TestGoProgramDecides(t *testing.T) {
	source := testkit.WriteFile(t, t.TempDir(), "main.go", testkit.CodeBlock(t, "go.md", "go"))
	testkit.Equal(t, "the output", testkit.Output(t, testkit.Repo(), exec.Command("go", "run", source)), "DENY_PATH\n")
}

func TestLinks(t *testing.T) {
	for _, page := range append(pages(t, "*.md"), pages(t, "*/*.md")...) {
		for _, match := range link.FindAllStringSubmatch(anyBlock.ReplaceAllString(testkit.ReadFile(t, page), ""), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !hasAnchor(testkit.ReadFile(t, target), anchor) {
				t.Errorf("%s: the link %s leads nowhere", filepath.Base(page), match[0][1:])
			}
		}
	}
}

func hasAnchor(text, anchor string) bool {
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		if strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}
