package policy

// MaxCapabilities bounds the time that loading a contract takes.
const MaxCapabilities = 10_000
