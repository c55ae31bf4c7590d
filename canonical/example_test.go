package canonical_test

import (
	"fmt"

	"github.com/mcpaudit/mcp-audit/canonical"
)

func ExampleForm() {
	form, _ := canonical.Form([]byte(`{"to": 1.0, "cc": 1234567890123456789}`))
	fmt.Println(string(form))

	_, err := canonical.Form([]byte(`{"to": 1, "to": 2}`))
	fmt.Println(err)
	// Output:
	// {"cc":1234567890123456789,"to":1}
	// 1:11: /to: duplicate key "to"
}
