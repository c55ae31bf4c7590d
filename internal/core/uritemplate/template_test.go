package uritemplate

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

func TestMatches(t *testing.T) {
	for text, uris := range map[string]map[bool][]string{
		"d://t/{id}":         {true: {"d://t/1", "d://%74/a.b", "d://t/a%2Fb"}, false: {"d://t/", "d://t/1/2", "d://t/1?x", "d://t/..", "d://t/%2e%2E", "d://t/..%2fx", `d://t/x\..`, "d://t/.%5cx"}},
		"file:///d/{+p}":     {true: {"file:///d/a/b?c#d", "file:///d/..a"}, false: {"file:///d/", "file:///d/a/../b", "file:///d/..?x", "file:///d2/a"}},
		"d:{p*}":             {true: {"d:a/b"}, false: {"d:../b"}},
		"d://f{?q,n}":        {true: {"d://f", "d://f?q=a", "d://f?n=1&q="}, false: {"d://f?x=1", "d://f?q=a&x=1", "d://f?qq=1", "d://f?q=a#b"}},
		"r://{o}/c{/path*}":  {true: {"r://a/c", "r://a/c/x/y"}, false: {"r://a/cx", "r://a/c/../x"}},
		"d://a.b/{x}{.ext}$": {true: {"d://a.b/1.md$"}, false: {"d://aXb/1$"}},
	} {
		template, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		for want, list := range uris {
			for _, uri := range list {
				if template.Matches(Normalize(uri)) != want {
					t.Errorf("%s on %s: want %v", text, uri, want)
				}
			}
		}
	}
}

func TestMalformedTemplatesAreRefused(t *testing.T) {
	for _, text := range []string{"d://{", "d://}", "d://{}", "d://{a{b}}", "d://{a,}", "d://{+}"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("accepted %s", text)
		}
	}
}

func TestBestHasMostLiteralsThenFirstName(t *testing.T) {
	var index Index
	for _, text := range []string{"d://{+x}", "d://a/{y}", "d://a/{x}", "d://{x}/long.md"} {
		template, _ := Parse(text)
		index.Add(template)
	}
	for uri, want := range map[string]string{"d://b": "d://{+x}", "d://a/1": "d://a/{x}", "d://a/long.md": "d://{x}/long.md"} {
		if got := index.Best(uri); got == nil || got.Text != want {
			t.Errorf("%s: got %+v, want %s", uri, got, want)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("d://{a}/x{?q,n}{#f}", "a/%2e%2e/b")
	f.Add("{/a,b}{;c}", "a%2F..")
	docs, _ := Parse("file:///docs/{+p}")
	f.Fuzz(func(t *testing.T, text, rest string) {
		if template, err := Parse(strings.ToValidUTF8(text, "")); err == nil && template.Matches(rest) && !strings.HasPrefix(rest, template.Prefix) {
			t.Fatalf("%q matches %q", text, rest)
		}
		decoded, err := url.PathUnescape(rest)
		target := path.Clean("/docs/" + strings.ReplaceAll(decoded, `\`, "/"))
		if err == nil && docs.Matches(Normalize("file:///docs/"+rest)) && !strings.HasPrefix(target+"/", "/docs/") {
			t.Fatalf("%q matches, and leads to %s", rest, target)
		}
	})
}
