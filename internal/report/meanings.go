package report

// meanings describe the rules for formats that list them.
var meanings = map[string]string{
	"ALLOW":               "The contract allows the call.",
	"INVALID":             "The input cannot be read or audited.",
	"DENY_PROTOCOL":       "The protocol version is not one of the contract's.",
	"DENY_HOST_BINDING":   "The host or the client is not the contract's.",
	"DENY_SERVER_BINDING": "The server or its URL is not the contract's.",
	"DENY_SESSION":        "The caller's session has expired.",
	"DENY_CAPABILITY":     "The contract has no such tool, resource or prompt.",
	"DENY_METHOD":         "The method is not the capability's.",
	"DENY_DRIFT":          "The server's definition is not the one that the contract pins.",
	"DENY_AUDIENCE":       "The audience is not the capability's.",
	"DENY_SCOPE":          "A required scope is missing, or one too many is present.",
	"DENY_PRINCIPAL":      "The caller may not use this capability.",
	"DENY_ACCESS":         "The call is a write, and the run is read-only.",
	"DENY_ARGUMENTS":      "The arguments fail a schema.",
	"DENY_PATH":           "A path argument breaks the path rules.",
	"DENY_URL":            "A URL argument breaks the host rules.",
	"DENY_CONSENT":        "Consent is missing, unbound, expired or spent.",
	"DENY_PAYLOAD":        "The payload is too large.",
	"DENY_TIMEOUT":        "The timeout is too long.",
	"DENY_CALL_BUDGET":    "The run has used its budget of calls.",
	"DENY_RATE":           "The capability has been called too often.",
}
