package uritemplate

import (
	"strconv"
	"strings"
)

// Normalize decodes the percent-escapes of unreserved characters and puts the
// others in upper case, so that two spellings of one URI meet one capability.
func Normalize(uri string) string {
	if !strings.Contains(uri, "%") {
		return uri
	}
	var out strings.Builder
	for i := 0; i < len(uri); i++ {
		if uri[i] != '%' || i+3 > len(uri) {
			out.WriteByte(uri[i])
			continue
		}
		c, err := strconv.ParseUint(uri[i+1:i+3], 16, 8)
		switch {
		case err != nil:
			out.WriteByte('%')
			continue
		case unreserved(byte(c)):
			out.WriteByte(byte(c))
		default:
			out.WriteString(strings.ToUpper(uri[i : i+3]))
		}
		i += 2
	}
	return out.String()
}

func unreserved(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0
}

// hasDotSegment reports whether a normalised URI could climb out of a template,
// on a server that decodes slashes or takes a backslash for one.
func hasDotSegment(uri string) bool {
	uri = strings.ReplaceAll(strings.ReplaceAll(uri, "%2F", "/"), "%5C", "/")
	_, afterScheme, _ := strings.Cut(uri, ":")
	for _, text := range []string{uri, afterScheme} {
		for segment := range strings.FieldsFuncSeq(text, endsSegment) {
			if segment == "." || segment == ".." {
				return true
			}
		}
	}
	return false
}

func endsSegment(r rune) bool { return r == '/' || r == '\\' || r == '?' || r == '#' }
