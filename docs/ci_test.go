package docs_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpaudit/mcp-audit/internal/testkit"
)

// A project is a Git repository that has followed ci.md.
type project struct {
	*testing.T
	dir string
}

func newProject(t *testing.T) project {
	for _, program := range []string{"git", "bash"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("the examples need " + program)
		}
	}
	p := project{t, t.TempDir()}
	p.must(true, `git init -q . && git commit -q --allow-empty -m start && mkdir -p mcp/contracts mcp/tests .git/hooks
		cp "$REPO/fixtures/contracts/files.json" mcp/contracts && cp "$REPO/fixtures/calls/files.jsonl" mcp/tests
		cp "$REPO/docs/examples/pre-commit" .git/hooks && chmod +x .git/hooks/pre-commit
		mcp-audit test -c mcp/contracts --generate mcp/tests/generated.jsonl --update mcp/tests
		git add mcp && git commit -m contracts`, "coverage: 100%")
	return p
}

// must runs a script, and checks how it ends and that it prints a text.
func (p project) must(succeed bool, script, prints string) {
	p.Helper()
	shell := exec.Command("bash", "-eo", "pipefail", "-c", script)
	shell.Dir = p.dir
	shell.Env = []string{
		"PATH=" + filepath.Dir(testkit.Binary(p)) + string(os.PathListSeparator) + os.Getenv("PATH"), "REPO=" + testkit.Repo(),
		"HOME=" + p.dir, "TMPDIR=" + p.TempDir(), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com",
	}
	if out, err := shell.CombinedOutput(); succeed != (err == nil) || !strings.Contains(string(out), prints) {
		p.Fatalf("%s\nends with %v, and should print %q:\n%s", script, err, prints, out)
	}
}

const (
	loosen = `sed 's/"per_call"/"standing"/' "$REPO/fixtures/contracts/files.json" > mcp/contracts/files.json; `
	record = `mcp-audit test -c mcp/contracts --update mcp/tests; `
)

func TestPreCommitHook(t *testing.T) {
	p := newProject(t)
	p.must(false, loosen+`git commit -am loosen`, "expected DENY_CONSENT, got ALLOW")
	p.must(false, record+`git add mcp/contracts; git commit -m "goldens not staged"`, "MISMATCH")
	p.must(true, `git commit -am loosen`, "witness: tools/call write_file")
	p.must(true, `echo x > other; git add other; git commit -m unrelated`, "")
}

func TestWorkflowComparesWithTheBase(t *testing.T) {
	_, step, _ := strings.Cut(testkit.ReadFile(t, testkit.Repo("docs", "examples", "mcp-audit.yml")), "run: |\n")
	step = regexp.MustCompile(`(?m)^ {10}`).ReplaceAllString(step, "")
	with := func(accepted string) string {
		return "CONTRACTS=mcp/contracts GITHUB_STEP_SUMMARY=summary.md ACCEPTED=" + accepted + "\n" + step
	}
	p := newProject(t)
	p.must(false, with("false"), "all of these are new")
	p.must(true, `git commit -q --allow-empty -m nothing; `+with("false"), "no changes")
	p.must(false, loosen+record+`git commit -qam loosen; `+with("false"), "::error file=mcp/contracts/files.json,line=34")
	p.must(true, with("true"), "widens")
	p.must(true, `cat summary.md`, "**widens**")
	p.must(false, `echo '{' > mcp/contracts/files.json; `+with("true"), "files.json")
}
