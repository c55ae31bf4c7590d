package contract_test

import (
	"errors"
	"fmt"

	"github.com/mcpaudit/mcp-audit/canonical"
	"github.com/mcpaudit/mcp-audit/contract"
)

func ExampleParse() {
	_, err := contract.Parse([]byte(`{
  "format": 2, "protocol_versions": ["2025-11-25"],
  "host_id": "ci", "client_id": "docs-agent", "server_id": "files", "transport": "stdio",
  "capabilities": [{"name": "write_file", "primitive": "tool", "effect": "write", "aproval_mode": "signed"}]
}`))
	if fault, ok := errors.AsType[*canonical.Error](err); ok {
		fmt.Println(fault.Line, fault.Pointer)
		fmt.Println(fault.Message)
	}
	// Output:
	// 4 /capabilities/0/aproval_mode
	// unknown field "aproval_mode" (did you mean "approval_mode"?)
}
