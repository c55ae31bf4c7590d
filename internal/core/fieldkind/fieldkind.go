// Package fieldkind holds the rules for the kinds of text that contracts and
// proposals share. The JSON Schemas state the same rules as far as they can, and
// a property test holds the two together.
package fieldkind

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mcpaudit/mcp-audit/internal/core/weburl"
)

// A charset is a set of bytes. Looking one up is many times faster than a regexp.
type charset [256]bool

func charsetOf(members string) (set charset) {
	for _, c := range []byte(members) {
		set[c] = true
	}
	return set
}

const lowerAndDigits = "abcdefghijklmnopqrstuvwxyz0123456789"

var (
	idChars    = charsetOf(lowerAndDigits + "._:-")
	nameChars  = charsetOf(lowerAndDigits + "_")
	scopeChars = charsetOf(lowerAndDigits + ":_-")
)

// word reports whether s is a lowercase letter and then members of the set.
func (set *charset) word(s string, shortest, longest int) bool {
	for i := range len(s) {
		if !set[s[i]] {
			return false
		}
	}
	return shortest <= len(s) && len(s) <= longest && 'a' <= s[0] && s[0] <= 'z'
}

// ID reports whether s is a format 1 id.
func ID(s string) bool { return idChars.word(s, 3, 96) }

// Name reports whether s is a format 1 capability name.
func Name(s string) bool { return nameChars.word(s, 2, 64) }

// SortedScopes reports whether scopes are format 1 scopes, sorted, without repeats.
func SortedScopes(scopes []string) bool {
	for i, scope := range scopes {
		if !scopeChars.word(scope, 2, 96) || i > 0 && scopes[i-1] >= scope {
			return false
		}
	}
	return true
}

// Scope reports whether s is a scope of RFC 6749.
func Scope(s string) bool { return s != "" && printableASCII(s) && !strings.ContainsAny(s, `"\`) }

func printableASCII(s string) bool {
	for i := range len(s) {
		if s[i] <= ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}

// Date reports whether s has the shape of a protocol version.
func Date(s string) bool { return hasShape(s, "0000-00-00") }

// hasShape reports whether s is shape with any digit for each 0.
func hasShape(s, shape string) bool {
	if len(s) != len(shape) {
		return false
	}
	for i := range len(s) {
		if s[i] != shape[i] && (shape[i] != '0' || s[i] < '0' || s[i] > '9') {
			return false
		}
	}
	return true
}

// Method reports whether s can be a method.
func Method(s string) bool {
	if printableASCII(s) {
		return s != "" && len(s) <= 64
	}
	return trimmedText(s, 64) && !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' })
}

// Label reports whether s is a format 2 label.
func Label(s string) bool { return label(s, 256) }

// URILabel reports whether s can name a resource.
func URILabel(s string) bool { return label(s, 2048) }

// Audience reports whether s is a format 2 audience.
func Audience(s string) bool { return URILabel(s) && !strings.ContainsFunc(s, unicode.IsSpace) }

func label(s string, longest int) bool {
	if printableASCII(s) {
		return s != "" && len(s) <= longest
	}
	return trimmedText(s, longest) && !strings.ContainsFunc(s, unicode.IsControl)
}

func trimmedText(s string, longest int) bool {
	return s != "" && strings.TrimSpace(s) == s && (len(s) <= longest || utf8.RuneCountInString(s) <= longest)
}

// HTTPSAudience reports whether s is a format 1 audience.
func HTTPSAudience(s string) bool {
	_, ok := format1URL(s)
	return ok
}

// Origin reports whether s is a format 1 origin.
func Origin(s string) bool {
	u, ok := format1URL(s)
	_, validPort := u.PortNumber()
	return ok && validPort && (u.Rest == "" || u.Rest == "/")
}

func format1URL(s string) (weburl.URL, bool) {
	u, err := weburl.Parse(s)
	return u, err == nil && u.Secure && len(s) <= 256 && printableASCII(u.Rest) && strings.IndexByte(u.Rest, '#') < 0
}

// ServerURL reports whether s can be where a server is.
func ServerURL(s string) bool {
	u, err := weburl.Parse(s)
	_, validPort := u.PortNumber()
	return err == nil && validPort && utf8.RuneCountInString(s) <= 2048 && strings.IndexByte(u.Rest, '#') < 0
}

// Time reads an RFC 3339 time, without the liberties that time.Parse takes.
func Time(s string) (time.Time, bool) {
	const shape = "0000-00-00T00:00:00"
	s = strings.ToUpper(s)
	if len(s) <= len(shape) || !hasShape(s[:len(shape)], shape) || s[len(shape)] == ',' {
		return time.Time{}, false
	}
	if offset := s[len(s)-5:]; offset[4] != 'Z' && (offset[:2] > "23" || offset[3:] > "59") {
		return time.Time{}, false
	}
	var leap time.Duration // Go knows no second 60
	if s[17:19] == "60" {
		s, leap = s[:17]+"59"+s[19:], time.Second
	}
	t, err := time.Parse(time.RFC3339, s)
	return t.Add(leap), err == nil
}
