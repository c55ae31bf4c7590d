// A capability is an entity, which keeps the time flat however many there are.
// An unknown one has no attributes, and so is not permitted.
permit (principal, action, resource)
when {
  context.protocol_version == resource.protocol_version &&
  context.host_id == resource.host_id &&
  context.client_id == resource.client_id &&
  context.server_id == resource.server_id &&
  context.server_origin == resource.server_origin &&
  context.method == resource.method &&
  context.audience == resource.audience &&
  context.scopes == resource.scopes &&
  (!resource.per_call || (context.user_approved && context.approval_binding == context.binding)) &&
  context.payload_bytes <= resource.payload_bytes &&
  context.timeout_ns <= resource.timeout_ns &&
  context.call_index <= resource.call_index
};
