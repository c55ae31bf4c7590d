package pathrule

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// This file reads Windows paths, on every system.

func sharePlace(text string) (place, error) {
	parts := strings.SplitN(text[2:], "/", 3)
	if len(parts) < 2 || !windowsName(parts[0]) || !windowsName(parts[1]) || parts[0] == "?" {
		return place{}, errShare
	}
	volume := "//" + parts[0] + "/" + parts[1]
	// Windows stops ".." at the share and others do not, so we cannot say where it leads.
	if climbs(path.Clean("./" + text[len(volume):])) {
		return place{}, errShare
	}
	return windowsPlace(volume, text[len(volume):])
}

func windowsPlace(volume, rest string) (place, error) {
	rest = slashes(rest)
	for name := range strings.SplitSeq(rest, "/") {
		if name != "" && name != "." && name != ".." && !windowsName(name) {
			return place{}, errWindowsName
		}
	}
	return place{volume: strings.Map(windowsCase, volume), path: strings.Map(windowsCase, path.Clean("/"+rest))}, nil
}

func windowsName(name string) bool {
	return name != "" && !strings.Contains(name, ":") && !strings.HasSuffix(name, " ") && !strings.HasSuffix(name, ".")
}

// windowsCase joins only true pairs of letters: NTFS keeps the Kelvin sign apart
// from k, and a look-alike of a root must not count as inside it.
func windowsCase(r rune) rune {
	if lower := unicode.ToLower(r); unicode.ToUpper(lower) == r {
		return lower
	}
	return r
}

// shortName finds the second name that NTFS gives to one that does not fit 8.3.
var shortName = regexp.MustCompile(`(^|/)[^/. ]{1,6}~[0-9]{1,6}(\.[^/. ]{1,3})?(/|$)`)

// hidesName reports whether a Windows path has a short name, which no glob would
// know, other than in the spelling of a root that holds it.
func hidesName(target place, roots []place) bool {
	return target.volume != "" && shortName.MatchString(target.path) && !slices.ContainsFunc(roots, func(root place) bool {
		rest, inside := target.below(root)
		return inside && !shortName.MatchString(rest)
	})
}
