package hostrule

import "slices"

// Covers reports whether an entry admits every URL that other does.
func (hosts Hosts) Covers(other Host) bool {
	return slices.ContainsFunc(hosts, func(h Host) bool {
		if other.Below {
			return h.Port == other.Port && h.Below && h.admits("x."+other.Name)
		}
		return h.Port == other.Port && h.admits(other.Name)
	})
}
