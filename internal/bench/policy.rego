package mcp

default allow := false

allow if {
	c := data.capabilities[input.capability_name]
	input.protocol_version == c.protocol_version
	input.host_id == c.host_id
	input.client_id == c.client_id
	input.server_id == c.server_id
	input.server_origin == c.server_origin
	input.method == c.method
	input.audience == c.audience
	input.scopes == c.scopes
	consented(c)
	input.payload_bytes <= c.payload_bytes
	input.timeout_ns <= c.timeout_ns
	input.call_index <= c.call_index
}

consented(c) if not c.per_call

consented(_) if {
	input.user_approved
	input.approval_binding == input.binding
}
