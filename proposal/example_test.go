package proposal_test

import (
	"fmt"
	"log"

	"github.com/mcpaudit/mcp-audit/proposal"
)

// A UI shows the payload, and on a yes attaches the binding of what it showed.
func ExampleProposal_Binding() {
	asked, err := proposal.New(proposal.Fields{
		ProtocolVersion: "2025-11-25", HostID: "desk", ClientID: "agent", ServerID: "shop",
		RequestID: "r-17", Method: "tools/call", CapabilityName: "refund", Arguments: `{"order": "A7", "amount": 5.0}`,
		TimeoutSeconds: 30, CallIndex: 1,
	})
	if err != nil {
		log.Fatal(err)
	}
	fields := asked.Fields()
	fmt.Println("Approve", fields.CapabilityName, fields.Arguments)

	fields.UserApproved, fields.ApprovalBinding = true, asked.Binding()
	approved, err := asked.With(fields)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(approved.Binding())
	// Output:
	// Approve refund {"amount":5,"order":"A7"}
	// 6f2ff51a3cbf656307fb656486d25fbe9631462eb85e4926cd84621248938ac4
}
