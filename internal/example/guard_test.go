package example_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpaudit/mcp-audit/audit"
	"github.com/mcpaudit/mcp-audit/contract"
	"github.com/mcpaudit/mcp-audit/internal/example"
	"github.com/mcpaudit/mcp-audit/proposal"
)

const notes = `{
  "format": 2, "protocol_versions": ["2025-11-25", "2026-07-28"], "transport": "stdio",
  "host_id": "desk", "client_id": "agent", "server_id": "notes",
  "max_calls_per_run": 3, "paths": {"roots": ["/notes"]},
  "capabilities": [
    {"name": "read", "primitive": "tool", "effect": "read", "path_arguments": ["/path"], "rate": {"calls": 2}},
    {"name": "delete", "primitive": "tool", "effect": "write"},
    {"name": "greet", "primitive": "prompt", "effect": "read"}
  ]
}`

func ExampleGuard() {
	c, err := contract.Parse([]byte(notes))
	if err != nil {
		log.Fatal(err)
	}
	server := notesServer()
	server.AddReceivingMiddleware(example.Guard(c, proposal.Fields{HostID: "desk", ClientID: "agent", ServerID: "notes", TimeoutSeconds: 30}))

	ctx := context.Background()
	client := connect(ctx, server)
	defer client.Close()
	call := func(name, arguments string) {
		report(client.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)}))
	}
	call("read", `{"path":"/notes/a"}`)
	call("read", `{"path":"/notes/../etc/passwd"}`)
	call("read", `{"path":"/etc/passwd","path":"/notes/a"}`)
	call("delete", `{}`)
	call("read", `{"path":"/notes/b"}`)
	call("read", `{"path":"/notes/c"}`)
	report(client.ReadResource(ctx, &mcp.ReadResourceParams{URI: "notes://index"}))
	report(client.GetPrompt(ctx, &mcp.GetPromptParams{Name: "greet"}))
	report(client.GetPrompt(ctx, &mcp.GetPromptParams{Name: "greet"}))
	// Output:
	// ran read {"path":"/notes/a"}
	// 403 DENY_PATH
	// -32602
	// 403 DENY_CONSENT
	// ran read {"path":"/notes/b"}
	// 403 DENY_RATE
	// 403 DENY_CAPABILITY
	// ran greet
	// 403 DENY_CALL_BUDGET
}

func notesServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
	for _, name := range []string{"read", "delete"} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)},
			func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				fmt.Println("ran", name, string(r.Params.Arguments))
				return &mcp.CallToolResult{}, nil
			})
	}
	server.AddPrompt(&mcp.Prompt{Name: "greet"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		fmt.Println("ran greet")
		return &mcp.GetPromptResult{}, nil
	})
	return server
}

func connect(ctx context.Context, server *mcp.Server) *mcp.ClientSession {
	near, far := mcp.NewInMemoryTransports()
	if _, err := server.Connect(ctx, far, nil); err != nil {
		log.Fatal(err)
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(ctx, near, nil)
	if err != nil {
		log.Fatal(err)
	}
	return session
}

func report(_ mcp.Result, err error) {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	var result audit.Result
	switch {
	case ok && json.Unmarshal(refusal.Data, &result) == nil:
		fmt.Println(refusal.Code, result.Decision)
	case ok:
		fmt.Println(refusal.Code)
	case err != nil:
		log.Fatal(err)
	}
}
