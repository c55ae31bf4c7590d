package input

import (
	"slices"
	"strings"

	"github.com/mcpaudit/mcp-audit/internal/jsontree"
)

// A conversation reads the requests and responses of Anthropic's and OpenAI's
// APIs, or any part of one: a message, an item or a block. They share a reader
// because a plain message of either looks the same.
type conversation struct{ approvals approvals }

var anthropicCalls = map[string]toolFields{
	"tool_use":     {id: "id", name: "name", arguments: "input"},
	"mcp_tool_use": {id: "id", server: "server_name", name: "name", arguments: "input"},
}

var (
	chatCall      = toolFields{id: "id", within: "function", name: "name", arguments: "arguments", encoded: true}
	functionCall  = toolFields{id: "call_id", name: "name", arguments: "arguments", encoded: true}
	openAIMCPCall = toolFields{id: "id", server: "server_label", name: "name", arguments: "arguments", encoded: true}
)

// containers are the members in which calls lie, at any depth.
var containers = []string{"messages", "choices", "message", "output", "input", "content", "tool_calls", "function_call"}

func isModelMessage(v jsontree.Value) bool {
	if v.Get("type").Kind() == jsontree.String {
		return true
	}
	// A name beside "input" is a bare call with its arguments under the wrong key.
	return hasAny(v, "role", "function") || !isBareCall(v) &&
		slices.ContainsFunc(containers, func(key string) bool {
			return v.Get(key).Kind() == jsontree.Array || key == "input" && hasAny(v, "model")
		})
}

func (c *conversation) read(v jsontree.Value, out *sequence) {
	found := len(out.found)
	if c.walk(v, out); len(out.found) == found {
		out.skip()
	}
}

func (c *conversation) walk(v jsontree.Value, out *sequence) {
	kind := v.Get("type").Str()
	if fields, isCall := anthropicCalls[kind]; isCall {
		out.toolCall(v, fields)
		return
	}
	switch {
	case kind == "function" || kind == "" && v.Get("function").Exists():
		out.toolCall(v, chatCall)
	case kind == "function_call":
		out.toolCall(v, functionCall)
	case kind == "mcp_call":
		c.approvals.call(v, out)
	case kind == "mcp_approval_request":
		c.approvals.request(v, out)
	case kind == "mcp_approval_response":
		c.approvals.respond(v)
	case isFragment(v):
		out.fail(v.Errorf("this is a fragment of a streamed response, in which a call cannot be audited; save the whole message"))
	case strings.HasSuffix(kind, "_result"), strings.HasSuffix(kind, "_output"), v.Get("role").Str() == "tool":
		// What a tool returned is data, whatever it looks like.
	case isUnknownCall(v):
		out.fail(v.Errorf("this has a name and arguments, but no type of call that is known"))
	default:
		c.walkMembers(v, out)
	}
}

func (c *conversation) walkMembers(v jsontree.Value, out *sequence) {
	for key, member := range v.Members() {
		switch {
		case !slices.Contains(containers, key):
		case key == "function_call" && member.Kind() == jsontree.Object && hasAny(v, "role"):
			out.toolCall(member, functionCall) // the form before tool_calls
		case key == "tool_calls" && member.Kind() != jsontree.Array && member.Kind() != jsontree.Null:
			out.fail(member.Errorf("tool_calls is an array, not %s", member.Kind()))
		case key == "message":
			c.walk(member, out)
		default:
			for _, element := range member.Elements() {
				c.walk(element, out)
			}
		}
	}
}

func isFragment(v jsontree.Value) bool {
	kind := v.Get("type").Str()
	return hasAny(v, "delta", "content_block") || strings.HasPrefix(kind, "response.")
}

// isUnknownCall tells a call with a misspelt or new type from the provider's own tools.
func isUnknownCall(v jsontree.Value) bool {
	kind := v.Get("type").Str()
	return hasAny(v, "name") && hasAny(v, "arguments", "input") && kind != "server_tool_use" && kind != "custom_tool_call"
}
