// Package sealed lets our own packages read what a public type keeps private,
// without a copy and without a word more in the public API.
package sealed

// Value holds a T. Embedded under an unexported name, it adds nothing that
// another module can reach.
type Value[T any] struct{ value T }

func (v *Value[T]) open() *T { return &v.value }

// Open returns what a holder keeps, such as the Fields of a *proposal.Proposal.
// Only the holder's own package may change it.
func Open[T any](holder interface{ open() *T }) *T { return holder.open() }
