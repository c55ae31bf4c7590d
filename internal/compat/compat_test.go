// Package compat_test runs the program on files that releases wrote. Those files
// are never edited: if a test here fails, the program has broken a promise.
package compat_test

import (
	"strings"
	"testing"

	"github.com/mcpaudit/mcp-audit/internal/testkit"
)

func TestRelease1(t *testing.T) {
	const (
		dir  = "testdata/release1"
		head = "10c316deae759f8ff5b4dad71c0b67195be59fd166c5db813d6d96b78c9866ac"
	)
	for command, want := range map[string]string{
		"validate contracts signed.json":                         testkit.ReadFile(t, dir+"/ids.txt"),
		"test -c contracts --server files --golden golden calls": "26 as expected",
		"check -v -c signed.json approved.json":                  "ALLOW",
		"log verify --head " + head + " decisions.jsonl":         "6 events",
		"replay -c contracts decisions.jsonl":                    "5 calls",
	} {
		testkit.Contains(t, testkit.Run(t, dir, 0, strings.Fields(command)...), want)
	}
}
