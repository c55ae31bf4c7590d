package input

import (
	"github.com/mcpaudit/mcp-audit/internal/jsontree"
	"github.com/mcpaudit/mcp-audit/proposal"
)

func isProposal(v jsontree.Value) bool {
	return hasAny(v, "capability_name", "payload_manifest", "call_index", "timeout_seconds") ||
		hasAny(v, "format", "host_id") && hasAny(v, "request_id", "method")
}

// readProposal parses a sound proposal once, and looks closer only at a bad one.
func readProposal(d document) Item {
	p, err := proposal.Parse([]byte(d.Text))
	if err == nil {
		return Item{Place: d.place(), Proposal: p}
	}
	if d.parse(); d.err != nil {
		return NewFault(d.err, d.place())
	}
	if other := misfit(d.value, proposals); other != nil {
		err = other
	}
	return NewFault(d.Locate(err), d.place())
}
