package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpaudit/mcp-audit/internal/testkit"
)

// checkCapped runs check with 1 GiB of memory and a minute of CPU time. Going past
// either kills it, with no message of ours.
func checkCapped(t *testing.T, contract, input string) (code int, output string) {
	dir := t.TempDir()
	testkit.WriteFile(t, dir, "contract.json", contract)
	testkit.WriteFile(t, dir, "calls.jsonl", input)
	cmd := exec.Command("sh", "-c", `ulimit -d 1048576 && ulimit -t 60 && exec "$0" check -c contract.json calls.jsonl`, testkit.Binary(t))
	cmd.Dir = dir
	out, _ := cmd.CombinedOutput()
	return cmd.ProcessState.ExitCode(), string(out)
}

// withTools returns a contract of n tools, the first of which is t and has members.
func withTools(n int, members string) string {
	var list strings.Builder
	for i := 1; i < n; i++ {
		fmt.Fprintf(&list, `,{"name":"t%d","primitive":"tool","effect":"read"}`, i)
	}
	return testkit.ContractJSON(`"capabilities":[{"name":"t","primitive":"tool","effect":"read"` + members + `}` + list.String() + `]`)
}

func nested(key string, depth int) string {
	return strings.Repeat(`{"`+key+`":`, depth-1) + "{}" + strings.Repeat("}", depth-1)
}

func TestEachLimitUnderAMemoryCap(t *testing.T) {
	contract, call := withTools(1, ""), testkit.ProposalJSON("")
	padded := func(doc string, size int) string { return "{" + strings.Repeat(" ", size-len(doc)) + doc[1:] }
	withArguments := func(arguments string) string { return `{"arguments":` + arguments + "," + call[1:] }
	for name, limit := range map[string]struct {
		at    int
		build func(n int) (contract, input string)
	}{
		"contract size": {64 << 20, func(n int) (string, string) { return padded(contract, n), call }},
		"line size":     {64 << 20, func(n int) (string, string) { return contract, padded(call, n) + "\n" }},
		"nesting": {128, func(n int) (string, string) {
			return contract, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t","_meta":` + nested("a", n-2) + `}}`
		}},
		"nesting of arguments": {100, func(n int) (string, string) { return contract, withArguments(nested("a", n)) }},
		"number":               {100, func(n int) (string, string) { return contract, withArguments(`{"n":` + strings.Repeat("7", n) + "}") }},
		"capabilities":         {10_000, func(n int) (string, string) { return withTools(n, ""), call }},
		"schema nesting":       {64, func(n int) (string, string) { return withTools(1, `,"arguments":`+nested("items", n)), call }},
		"schema size": {1 << 20, func(n int) (string, string) {
			return withTools(1, `,"arguments":{"title":"`+strings.Repeat("a", n-len(`{"title":""}`))+`"}`), call
		}},
	} {
		t.Run(name, func(t *testing.T) {
			contract, input := limit.build(limit.at)
			if code, out := checkCapped(t, contract, input); code != 0 {
				t.Errorf("at the limit: exit %d: %.500s", code, out)
			}
			contract, input = limit.build(limit.at + 1)
			if code, out := checkCapped(t, contract, input); code != 2 || !regexp.MustCompile(`\.jsonl?:1:\d+: .*limit`).MatchString(out) {
				t.Errorf("past the limit: exit %d: %.500s", code, out)
			}
		})
	}
}

func TestExponentialSchemaUnderAMemoryCap(t *testing.T) {
	branch := `{"type":"object","properties":{"a":{"$ref":"#"}},"required":["a"]}`
	contract := withTools(1, `,"definition":{"inputSchema":{"anyOf":[`+branch+`,`+branch+`]}}`)
	for _, padding := range []int{0, 400_000} {
		arguments := `{"pad":[` + strings.Repeat("0,", padding) + `0],"a":` + nested("a", 99) + `}`
		if code, out := checkCapped(t, contract, testkit.ProposalJSON(`"arguments":`+arguments)); code != 1 || !strings.Contains(out, "more steps") {
			t.Errorf("with %d more values: exit %d: %.500s", padding, code, out)
		}
	}
}
