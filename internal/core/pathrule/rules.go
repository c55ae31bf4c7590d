// Package pathrule judges a path argument against a contract's roots and globs.
// It works on text alone, the same on every operating system. Where servers
// could read a path in several ways, every reading must pass.
package pathrule

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpaudit/mcp-audit/internal/plain"
)

// Rules are the path rules in force for one capability.
type Rules struct {
	Roots []string
	// Base is where a relative argument starts; "" is nowhere.
	Base      string
	Deny, Ask []Glob
	// AskOutside makes a path outside Roots need consent rather than fail.
	AskOutside bool
	// Inherited holds the contract's roots where a capability replaced them.
	// Relative globs still start there too.
	Inherited []string
}

// Facts are what a proposal says about paths.
type Facts struct {
	ProjectRoot  string
	GrantedRoots []string
	Links        map[string]string
}

// Outcome is what the rules make of a path. A higher one is stricter.
type Outcome uint8

// The outcomes.
const (
	Pass    Outcome = iota
	Outside         // needs consent, which a granted root would replace
	Ask             // needs consent
	Deny
)

// Finding is an outcome with its reason, which completes "The path ...".
type Finding struct {
	Outcome Outcome
	Reason  string
	// Link is where the path really leads, if that is what the reason is about.
	Link string
}

// CheckDirectory says why text cannot serve as a root or base.
func CheckDirectory(text string) error {
	_, err := backslashSeparates.locate(text, unknownDirectory)
	return err
}

// Judge applies the rules to one argument, and to where Links says that it leads.
func (r *Rules) Judge(argument string, facts Facts) Finding {
	finding := r.judgeText(argument, facts)
	if trimmed := Trimmed(argument); trimmed != argument {
		if other := r.judgeText(trimmed, facts); other.Outcome > finding.Outcome {
			finding = Finding{Outcome: other.Outcome, Reason: other.Reason + " where white space is trimmed"}
		}
	}
	if link, linked := facts.Links[argument]; linked {
		if other := r.judgeText(link, facts); other.Outcome > finding.Outcome {
			other.Link = link
			return other
		}
	}
	return finding
}

func (r *Rules) judgeText(text string, facts Facts) Finding {
	text, err := pathText(text)
	if err != nil {
		return Finding{Outcome: Deny, Reason: err.Error()}
	}
	finding := r.judgeReading(backslashSeparates, text, facts)
	if finding.Outcome == Deny || !hasBackslash(text, r.Base, facts.ProjectRoot) && !hasBackslash(r.Roots...) && !hasBackslash(facts.GrantedRoots...) {
		return finding
	}
	if other := r.judgeReading(backslashIsLiteral, text, facts); other.Outcome > finding.Outcome {
		other.Reason += ` where a backslash is no separator`
		return other
	}
	return finding
}

func hasBackslash(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.IndexByte(text, '\\') >= 0 })
}

func (r *Rules) judgeReading(how reading, text string, facts Facts) Finding {
	at, err := r.layout(how, facts.ProjectRoot)
	if err != nil {
		return Finding{Outcome: Deny, Reason: "cannot be checked: " + err.Error()}
	}
	target, err := how.resolve(text, at.base)
	if err != nil {
		return Finding{Outcome: Deny, Reason: err.Error()}
	}
	targets := at.onEachSystem(how, text, target)
	if glob := firstMatch(r.Deny, at.roots, targets[:]...); glob != nil {
		return denied(glob)
	}
	inside := insideAny(target, at.roots[:len(r.Roots)])
	if !inside && !r.AskOutside {
		return Finding{Outcome: Deny, Reason: r.outside(target, at)}
	}
	if hidesName(target, at.roots[:len(r.Roots)]) {
		return Finding{Outcome: Deny, Reason: "has a component like NAME~1, which Windows may read as another name; write that in full"}
	}
	if glob := firstMatch(r.Ask, at.roots, targets[:]...); glob != nil {
		return Finding{Outcome: Ask, Reason: "matches the ask glob " + plain.Quote(glob.Text)}
	}
	if inside || at.granted(how, target, facts.GrantedRoots) {
		return Finding{}
	}
	return Finding{Outcome: Outside, Reason: r.outside(target, at)}
}

func denied(glob *Glob) Finding {
	return Finding{Outcome: Deny, Reason: "matches the deny glob " + plain.Quote(glob.Text)}
}

func (r *Rules) outside(target place, at layout) string {
	reason := "is outside the roots " + plain.List(r.Roots)
	if at.project == unknownDirectory && path.IsAbs(target.path) && !path.IsAbs(at.roots[0].path) {
		reason += " (a relative root holds no absolute path unless project_root is given)"
	}
	return reason
}

// DeniedResource applies the deny globs to a resource's URI, if that is a file: URI.
func (r *Rules) DeniedResource(uri string, facts Facts) Finding {
	if len(r.Deny) == 0 || !isFileURI(uri) {
		return Finding{}
	}
	if end := strings.IndexAny(uri, "?#"); end >= 0 {
		uri = uri[:end]
	}
	host, decoded, ok := splitFileURI(uri)
	at, err := r.layout(backslashSeparates, facts.ProjectRoot)
	unclear := Finding{Outcome: Deny, Reason: "cannot be compared with the deny globs"}
	if !ok || err != nil || strings.ContainsFunc(decoded, unicode.IsControl) {
		return unclear
	}
	if at.base == (place{}) {
		at.base = at.project
	}
	// Many servers just cut "file://" off, which makes a host the first component.
	for _, text := range slices.Compact([]string{decoded, host + decoded, Trimmed(host + decoded), Trimmed(decoded)}) {
		target, err := backslashSeparates.resolve(cmp.Or(text, "."), at.base)
		if err != nil {
			return Finding{Outcome: Deny, Reason: err.Error()}
		}
		targets := at.onEachSystem(backslashSeparates, text, target)
		if glob := firstMatch(r.Deny, at.roots, targets[:]...); glob != nil {
			return denied(glob)
		}
		if hidesName(target, at.roots) {
			return unclear
		}
	}
	return Finding{}
}

// layout is where the directories of the rules lie, for one call and reading.
type layout struct {
	project, base place
	roots         []place // Roots, then Inherited
}

func (r *Rules) layout(how reading, projectRoot string) (at layout, err error) {
	at.project = unknownDirectory
	locate := func(text string) place {
		p, failure := how.locate(text, at.project)
		if failure != nil && err == nil {
			err = errors.New("the directory " + plain.Quote(text) + " " + failure.Error())
		}
		return p
	}
	if projectRoot != "" {
		at.project = locate(projectRoot)
	}
	if r.Base != "" {
		at.base = locate(r.Base)
	}
	at.roots = make([]place, 0, len(r.Roots)+len(r.Inherited))
	for _, roots := range [][]string{r.Roots, r.Inherited} {
		for _, root := range roots {
			at.roots = append(at.roots, locate(root))
		}
	}
	return at, err
}

func (how reading) locate(text string, from place) (place, error) {
	text, err := pathText(text)
	if err != nil {
		return place{}, err
	}
	return how.resolve(text, from)
}

// onEachSystem returns the target, and what it is on the other family of systems
// if that differs. So under "outside": "ask" no spelling turns a denial into a question.
func (at layout) onEachSystem(how reading, text string, target place) [2]place {
	var other place
	switch {
	case isShare(target.volume):
		other.path = path.Clean(target.String())
	case target.volume == "" && at.base.volume != "":
		other = place{at.base.volume, target.path}
	case hasDrive(text) && at.base.volume == "":
		other, _ = how.resolve("./"+text, at.base) // no place without a base
	}
	return [2]place{target, other}
}

func (at layout) granted(how reading, target place, grants []string) bool {
	return slices.ContainsFunc(grants, func(grant string) bool {
		root, err := how.locate(grant, at.project)
		return err == nil && insideAny(target, []place{root})
	})
}

func insideAny(target place, roots []place) bool {
	return slices.ContainsFunc(roots, func(root place) bool {
		_, inside := target.below(root)
		return inside
	})
}
