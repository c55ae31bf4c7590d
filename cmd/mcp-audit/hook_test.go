package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/mcpaudit/mcp-audit/internal/testkit"
)

func TestAHookThatGetsNoAnswerBlocksInTime(t *testing.T) {
	t.Parallel()
	hook := exec.Command(testkit.Binary(t), "hook", "-c", "contract.json")
	stdin, err := hook.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	if out, _ := hook.CombinedOutput(); hook.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), "no decision within 5s") {
		t.Errorf("%v: %s", hook.ProcessState, out)
	}
}

// BenchmarkStartup times one run of hook and of bind with a contract of 100 real tools, beside the least that a run can take.
func BenchmarkStartup(b *testing.B) {
	listed := testkit.JSON(b, testkit.ReadFile(b, testkit.Shared(b, "real", "catalogs", "filesystem.json"))).At("/result/tools")
	var capabilities []string
	for i := range 100 {
		name := fmt.Sprintf(`"name":"tool%d"`, i)
		definition := testkit.Merge(listed.At(fmt.Sprint("/", i%listed.Len())).Raw(), name)
		capabilities = append(capabilities, `{`+name+`,"primitive":"tool","effect":"read","path_arguments":["/path"],"definition":`+definition+`}`)
	}
	contract := testkit.ContractJSON(`"paths":{"roots":["/srv/project"],"deny":["**/.env"]},"capabilities":[` + strings.Join(capabilities, ",") + `]`)
	file := testkit.WriteFile(b, b.TempDir(), "contract.json", testkit.JSON(b, contract).Indent())
	arguments := testkit.WriteFile(b, b.TempDir(), "arguments.json", `{"path":"/srv/project/a"}`)
	for _, args := range [][]string{{"--version"}, {"hook", "-c", file}, {"bind", "-c", file, "--request-id", "1", "--capability", "tool1", arguments}} {
		b.Run(args[0], func(b *testing.B) {
			binary := testkit.Binary(b)
			for b.Loop() {
				cmd := exec.Command(binary, args...)
				cmd.Stdin = strings.NewReader(`{"session_id":"s","tool_name":"mcp__files__tool1","tool_input":{"path":"/srv/project/a"}}`)
				if out, err := cmd.CombinedOutput(); err != nil || args[0] == "hook" && len(out) > 0 {
					b.Fatalf("%v: %s", err, out)
				}
			}
		})
	}
}
