package hostrule

import (
	"net/url"
	"strings"
	"testing"
)

func hostsOf(t testing.TB, texts ...string) (hosts Hosts) {
	for _, text := range texts {
		host, err := Parse(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		hosts = append(hosts, host)
	}
	return hosts
}

func TestJudge(t *testing.T) {
	hosts := hostsOf(t, "Docs.example.", "*.cdn.example", "api.example:8443", "[::1]:81")
	for want, urls := range map[bool][]string{
		true: {"HTTP://DOCS.example./é", "https://docs.example:443?a@b", "http://docs.example:80#@x", "https://a.b.cdn.example", "http://api.example:8443", "http://[::1]:81/"},
		false: {"", "docs.example", "//docs.example", "ftp://docs.example", "https:docs.example", "https:///docs.example", "https://docs.example:80", "https://docs.example:0",
			"https://docs.example:65979", "https://xdocs.example", "https://a.docs.example", "https://docs.example..", "https://cdn.example", "https://.cdn.example", "https://xcdn.example",
			"https://evil.example%2f.cdn.example", "https://evil.example／.cdn.example", "https://evil.example;.cdn.example", `https://evil.example\.cdn.example`, "https://u@docs.example",
			"https://docs.example/a b", " https://docs.example", "https://docs.example/\n", "https://api.example", "httpſ://docs.example"},
	} {
		for _, text := range urls {
			if _, reason := hosts.Judge(text); (reason == "") != want {
				t.Errorf("%q: got %q", text, reason)
			}
		}
	}
}

func TestMalformedEntriesAreRefused(t *testing.T) {
	for _, text := range []string{"", "*", "*.", "a.*.b", "https://a.example", "a.example/x", "a.example:", "a.example:0", "u@a.example", "bücher.example", "*.[::1]"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("accepted %q", text)
		}
	}
}

func FuzzJudge(f *testing.F) {
	f.Add("https://a.cdn.example:443/x?y#z")
	f.Add("http://x@a.cdn.example")
	hosts := hostsOf(f, "*.cdn.example")
	f.Fuzz(func(t *testing.T, text string) {
		if _, reason := hosts.Judge(text); reason != "" {
			return
		}
		u, err := url.Parse(text)
		if err == nil && (u.User != nil || !strings.HasSuffix(strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), ".cdn.example")) {
			t.Fatalf("%q is allowed, and net/url reads the host %q", text, u.Host)
		}
	})
}
