package audit_test

import (
	"fmt"
	"log"

	"github.com/mcpaudit/mcp-audit/audit"
	"github.com/mcpaudit/mcp-audit/contract"
	"github.com/mcpaudit/mcp-audit/proposal"
)

func ExampleDecide() {
	c, err := contract.Parse([]byte(`{
		"format": 2, "protocol_versions": ["2025-11-25"],
		"host_id": "ci", "client_id": "docs-agent", "server_id": "files", "transport": "stdio",
		"paths": {"roots": ["/srv/project"], "deny": ["**/.env"]},
		"capabilities": [{"name": "read_text_file", "primitive": "tool", "effect": "read", "path_arguments": ["/path"]}]
	}`))
	if err != nil {
		log.Fatal(err)
	}
	for _, arguments := range []string{`{"path": "/srv/project/README.md"}`, `{"path": "/srv/project/.env"}`} {
		p, err := proposal.New(proposal.Fields{
			ProtocolVersion: "2025-11-25", HostID: "ci", ClientID: "docs-agent", ServerID: "files",
			RequestID: "r-1", Method: "tools/call", CapabilityName: "read_text_file", Arguments: arguments,
			TimeoutSeconds: 30, CallIndex: 1,
		})
		if err != nil {
			log.Fatal(err)
		}
		result := audit.Decide(c, p)
		fmt.Println(result.Decision)
		for _, failure := range result.Failures {
			fmt.Println(" ", failure.Message)
		}
	}
	// Output:
	// ALLOW
	// DENY_PATH
	//   the path "/srv/project/.env" in argument /path matches the deny glob "**/.env"
}
