package testkit

import (
	"flag"
	"os"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Property checks a property on cases drawn from a fixed seed, so that every run
// tries the same ones. The flags -rapid.seed and -rapid.checks override both. It
// sets flags, so the test must not be parallel.
func Property(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(cases), "rapid.nofailfile": "true"} {
		if strings.Contains(strings.Join(os.Args, " "), "-"+name) {
			continue
		}
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}
