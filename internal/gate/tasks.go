package gate

import (
	"context"

	"github.com/mcpaudit/mcp-audit/internal/jsontree"
	"github.com/mcpaudit/mcp-audit/internal/mcp"
	"github.com/mcpaudit/mcp-audit/internal/state"
)

// keepsTasks is false where all callers are one: those have no principal.
func (r *request) keepsTasks() bool { return r.gate.keepsOwners() && r.caller.Principal != nil }

// claimTask gives the caller the task that a call's result announces, if any.
func (r *request) claimTask(ctx context.Context, result jsontree.Value) error {
	id := result.Get("task").Get("taskId").Str()
	if id == "" && result.Get("resultType").Str() == "task" {
		id = result.Get("taskId").Str()
	}
	if id == "" || !r.keepsTasks() {
		return nil
	}
	return r.gate.claim(ctx, r.gate.ownerKey("task", id), r.caller.principalID(), nil)
}

func (r *request) ownsTask(tx *state.Tx, id jsontree.Value) bool {
	owner, found := tx.Owner(r.gate.ownerKey("task", id.Str()))
	return found && owner == r.caller.principalID()
}

// useTasks forwards a request only if the tasks that it names are the caller's.
func (r *request) useTasks(ctx context.Context, ids []jsontree.Value) Outcome {
	if !r.keepsTasks() {
		return r.forward()
	}
	owned := true
	err := r.gate.State.View(ctx, func(tx *state.Tx) error {
		for _, id := range ids {
			owned = owned && r.ownsTask(tx, id)
		}
		return nil
	})
	switch {
	case err != nil:
		return r.failClosed(err)
	case !owned:
		unknown := Refusal{mcp.CodeInvalidParams, "no such task"} // as a server would say, and the same for another's
		return r.stop(unknown, Outcome{Text: errorReply(r.replyID(), unknown.Code, unknown.Message, "")})
	}
	return r.forward()
}

// filterTasks hides the tasks of others: all of them, if the state cannot tell.
func (r *request) filterTasks(ctx context.Context, tasks jsontree.Value) (edits []jsontree.Edit) {
	if !r.keepsTasks() {
		return nil
	}
	err := r.gate.State.View(ctx, func(tx *state.Tx) error {
		for _, task := range tasks.Elements() {
			if !r.ownsTask(tx, task.Get("taskId")) {
				edits = append(edits, jsontree.Remove(task))
			}
		}
		return nil
	})
	if err != nil {
		r.gate.tell("tasks were hidden from a list: %v", err)
	}
	return edits
}
