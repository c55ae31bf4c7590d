//go:build e2e

package testkit

import (
	"os"
	"testing"
)

// NodeModule returns a path in the npm packages that internal/e2e pins, such as
// NodeModule(t, "@modelcontextprotocol/server-filesystem/dist/index.js").
func NodeModule(t testing.TB, name string) string {
	t.Helper()
	path := Repo("internal", "e2e", "node_modules", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v: run `npm ci --ignore-scripts` in internal/e2e", err)
	}
	return path
}
