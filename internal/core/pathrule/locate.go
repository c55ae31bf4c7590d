package pathrule

// Location is where an argument leads by its text alone, for a program that goes
// on to look at the files. Paths have / between their components, and Windows
// paths are in lower case.
type Location struct {
	// Clean is the cleaned path. It is absolute unless it starts at an unknown project root.
	Clean string
	// Spelt is the path before cleaning: a system follows a link before the ".." behind it.
	Spelt string
	// Roots holds the capability's roots, then those of the contract that they replace.
	Roots []string
}

// Locate reads an argument as a file system does, where a backslash separates
// only in a Windows path. It fails where Judge would deny for want of a place.
func (r *Rules) Locate(argument, projectRoot string) (Location, error) {
	text, err := pathText(argument)
	if err != nil {
		return Location{}, err
	}
	at, err := r.layout(backslashIsLiteral, projectRoot)
	if err != nil {
		return Location{}, err
	}
	target, err := backslashIsLiteral.resolve(text, at.base)
	if err != nil {
		return Location{}, err
	}
	location := Location{Clean: target.String(), Spelt: text}
	if !IsAbsolute(text) {
		location.Spelt = at.base.String() + "/" + text
	}
	for _, root := range at.roots {
		location.Roots = append(location.Roots, root.String())
	}
	return location, nil
}
