package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcpaudit/mcp-audit/internal/testkit"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"mcp-audit": main})
}

// TestScripts runs testdata/*.txtar. $REPO is the checkout.
func TestScripts(t *testing.T) { runScripts(t, "testdata") }

// TestSharedScripts runs the scripts that read third-party data from $SHARED.
func TestSharedScripts(t *testing.T) {
	runScripts(t, filepath.Join("testdata", "shared"), "SHARED="+testkit.Shared(t))
}

func runScripts(t *testing.T, dir string, vars ...string) {
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		UpdateScripts:       os.Getenv("UPDATE_SCRIPTS") != "",
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, vars...), "REPO="+testkit.Repo(), "HOME="+filepath.Join(env.WorkDir, ".home"))
			return nil
		},
	})
}

// exits is exec with an exact exit code: "exits 2 mcp-audit check".
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM [ARG...]")
	}
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}
