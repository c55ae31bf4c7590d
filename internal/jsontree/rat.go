package jsontree

import "math/big"

// Rat returns a number's exact value, and nil for any other kind.
func (v Value) Rat() *big.Rat {
	if v.Kind() != Number {
		return nil
	}
	if v.Float() == 0 {
		return new(big.Rat) // whatever its exponent, which could be too large to compute
	}
	n, _ := new(big.Rat).SetString(v.Raw())
	return n
}
