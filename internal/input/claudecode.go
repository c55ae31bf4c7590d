package input

import (
	"slices"
	"strings"
	"time"

	"github.com/mcpaudit/mcp-audit/canonical"
	"github.com/mcpaudit/mcp-audit/internal/core/fieldkind"
	"github.com/mcpaudit/mcp-audit/internal/input/fading"
	"github.com/mcpaudit/mcp-audit/internal/jsontree"
	"github.com/mcpaudit/mcp-audit/internal/mcp"
)

// hookInput reads what Claude Code sends to a hook.
type hookInput struct {
	// announced holds the calls that a later event may repeat.
	announced fading.Map[canonical.Digest, struct{}]
}

func isHookInput(v jsontree.Value) bool {
	return hasAny(v, "hook_event_name", "tool_input") || hasAny(v, "tool_name") && !hasAny(v, "type")
}

func (h *hookInput) read(v jsontree.Value, out *sequence) {
	event, key := v.Get("hook_event_name").Str(), hookCallKey(v)
	_, repeated := h.announced.Get(key)
	first := event == "" || event == "PreToolUse"
	// The events about permission come between two others, and may have no id.
	if isBuiltIn(v.Get("tool_name").Str()) || !first && (repeated || strings.HasPrefix(event, "Permission") || !hasAny(v, "tool_name", "tool_input")) {
		out.skip()
		return
	}
	if first {
		h.announced.Set(key, struct{}{})
	}
	out.toolCall(v, toolFields{id: "tool_use_id", name: "tool_name", arguments: "tool_input"})
}

// hookCallKey is equal for the events about one call: it is made from the id, or else from the call itself.
func hookCallKey(v jsontree.Value) canonical.Digest {
	if id := v.Get("tool_use_id").Str(); id != "" {
		return canonical.Sum([]byte(id))
	}
	return digestOf(mcp.Call{Method: mcp.CallTool, Name: v.Get("tool_name").Str(), Arguments: v.Get("tool_input")})
}

// transcript reads the lines of a Claude Code session, saved or streamed.
type transcript struct{}

var transcriptTypes = []string{"user", "assistant", "summary", "system", "queue-operation", "file-history-snapshot"}

func isTranscript(v jsontree.Value) bool {
	kind := v.Get("type").Str()
	return slices.Contains(transcriptTypes, kind) || kind != "" && hasAny(v, "sessionId", "session_id", "parentUuid")
}

func (transcript) read(v jsontree.Value, out *sequence) {
	message := v.Get("message")
	if content := message.Get("content").Kind(); v.Get("type").Str() == "assistant" && content < jsontree.String {
		out.fail(v.Errorf("this assistant line has no message.content, so its calls cannot be seen"))
		return
	}
	(&conversation{hosted: true, time: timeOf(v.Get("timestamp"))}).read(message, out)
}

// timeOf returns nil for what is no time. Without one, no check is more lenient.
func timeOf(v jsontree.Value) *time.Time {
	if t, ok := fieldkind.Time(v.Str()); ok {
		return &t
	}
	return nil
}
