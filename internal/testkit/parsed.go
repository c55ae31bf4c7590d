package testkit

import (
	"github.com/mcpaudit/mcp-audit/contract"
	"github.com/mcpaudit/mcp-audit/proposal"
)

// Failer is the part of testing.T and rapid.T that ends a test.
type Failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Contract parses ContractJSON(members).
func Contract(t Failer, members string) *contract.Contract {
	t.Helper()
	return MustParse(t, contract.Parse, ContractJSON(members))
}

// Proposal parses ProposalJSON(members).
func Proposal(t Failer, members string) *proposal.Proposal {
	t.Helper()
	return MustParse(t, proposal.Parse, ProposalJSON(members))
}

// MustParse ends the test if parse refuses text.
func MustParse[T any](t Failer, parse func([]byte) (T, error), text string) T {
	t.Helper()
	parsed, err := parse([]byte(text))
	if err != nil {
		t.Fatalf("%v\nin %.2000s", err, text)
	}
	return parsed
}
