package stdiogate_test

import (
	"os"
	"slices"
	"testing"

	"github.com/mcpaudit/mcp-audit/internal/jsontree"
	"github.com/mcpaudit/mcp-audit/internal/testkit"
)

// BenchmarkRoundTrip times one call after another through real processes, to a
// server that does next to nothing. The gate logs each, and checks its arguments
// against a pinned definition.
func BenchmarkRoundTrip(b *testing.B) {
	echo := `"capabilities":[{"name":"echo","primitive":"tool","effect":"read","definition":` + plainEcho
	gate := []string{testkit.Binary(b), "proxy", "-c", "contract.json", "--log", "log", "--state", "state.db", "--"}
	for _, c := range []struct {
		name     string
		proxy    []string
		contract string
	}{
		{"direct", nil, ""},
		{"relay", program("relay"), ""},
		{"gate", gate, echo + `}]`},
		{"gate with a path", gate, echo + `,"path_arguments":["/path"]}],"paths":{"roots":["."],"base":".","deny":["**/.env"]}`},
		{"gate with a stored budget", gate, echo + `}],"max_calls_per_run":100000`},
	} {
		b.Run(c.name, func(b *testing.B) {
			p := newDesk(b, testkit.ContractJSON(c.contract)).start(slices.Concat(c.proxy, program("plain", os.DevNull))...)
			roundTrip := func() {
				p.send(call(1, "echo", `{"text":"the quick brown fox","path":"docs/notes.md"}`))
				if reply := p.answer(); reply.At("/result/name").Kind() != jsontree.String {
					b.Fatal(reply.Raw())
				}
			}
			roundTrip()
			for b.Loop() {
				roundTrip()
			}
		})
	}
}

// answer passes over the server's banner, which only a gate keeps back.
func (p *peer) answer() jsontree.Value {
	if start, _ := p.out.Peek(1); string(start) != "{" {
		_, _ = p.out.ReadString('\n')
	}
	return p.receive()
}
