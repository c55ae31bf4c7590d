// Package bench measures mcp-audit beside two general policy engines, cedar-go
// and OPA, on format 1's checks.
//
// The comparison favours the peers. Both get our parser and our binding, and
// each answers only yes or no, while audit.Decide also names every failed check.
package bench
