package audit_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mcpaudit/mcp-audit/audit"
	"github.com/mcpaudit/mcp-audit/internal/core/approval"
	"github.com/mcpaudit/mcp-audit/internal/testkit"
	"github.com/mcpaudit/mcp-audit/proposal"
)

var (
	approverKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	encode      = base64.RawURLEncoding.EncodeToString
	twoWrites   = `"approvers":[{"kty":"OKP","crv":"Ed25519","kid":"k","x":"` + encode(approverKey.Public().(ed25519.PublicKey)) + `"}],
		"capabilities":[{"name":"t","primitive":"tool","effect":"write"},{"name":"t2","primitive":"tool","effect":"write"}]`
)

// approved returns fields with consent that was given at second 1000 and lasts 300.
func approved(t testkit.Failer, contractID string, f proposal.Fields, signed bool) proposal.Fields {
	binding := mustNew(t, f).Binding()
	if f.Time = new(time.Unix(1000, 0)); !signed {
		f.UserApproved, f.ApprovalBinding = true, binding
		return f
	}
	var err error
	claims := approval.Claims{Binding: binding.String(), Contract: contractID, Method: f.Method, IssuedAt: 1000, Expires: 1300}
	if f.Approval, err = approval.Sign(approverKey, "k", claims); err != nil {
		t.Fatalf("%v", err)
	}
	return f
}

func TestChangingABoundFieldEndsApproval(t *testing.T) {
	c := testkit.Contract(t, twoWrites)
	testkit.Property(t, 200, func(t *rapid.T) {
		word := rapid.StringMatching(`[a-z"\\é]{1,8}`)
		n := rapid.Int64Min(1).Draw(t, "n")
		f := testkit.Proposal(t, `"arguments":{"n":`+strconv.FormatInt(n, 10)+`}`).Fields()
		f.RequestID, f.Audience = word.Draw(t, "request"), word.Draw(t, "audience")
		f = approved(t, c.ID(), f, rapid.Bool().Draw(t, "signed"))
		if result := audit.Decide(c, mustNew(t, f)); !result.Allowed() {
			t.Fatalf("unchanged: %+v", result)
		}
		more := word.Draw(t, "more")
		for field, change := range map[string]func(*proposal.Fields){
			"audience":        func(f *proposal.Fields) { f.Audience += more },
			"no audience":     func(f *proposal.Fields) { f.Audience = "" },
			"capability_name": func(f *proposal.Fields) { f.CapabilityName = "t2" },
			"arguments":       func(f *proposal.Fields) { f.Arguments = `{"n":` + strconv.FormatInt(n-1, 10) + `}` },
			"request_id":      func(f *proposal.Fields) { f.RequestID += more },
			"server_id":       func(f *proposal.Fields) { f.ServerID += more },
		} {
			changed := f
			if change(&changed); !audit.Decide(c, mustNew(t, changed)).Failed(audit.DenyConsent) {
				t.Fatalf("the approval survives a change of %s", field)
			}
		}
	})
}

func TestApprovalLifetime(t *testing.T) {
	c := testkit.Contract(t, twoWrites)
	f := approved(t, c.ID(), testkit.Proposal(t, "").Fields(), true)
	for at, want := range map[time.Time]bool{
		time.Unix(970, -1): false, time.Unix(970, 0): true, time.Unix(1300, -1): true, time.Unix(1300, 0): false,
	} {
		f.Time = &at
		if result := audit.Decide(c, mustNew(t, f)); result.Allowed() != want {
			t.Errorf("at %v: %+v", at, result)
		}
	}
}

func TestMalformedApprovalsAreDenied(t *testing.T) {
	c, p := testkit.Contract(t, twoWrites), testkit.Proposal(t, `"time":"1970-01-01T00:20:00Z"`)
	header := `{"alg":"EdDSA","typ":"mcp-approval+jwt","kid":"k"}`
	claims := `{"binding":"` + p.Binding().String() + `","contract":"` + c.ID() + `","method":"tools/call","sub":"","iat":1000,"exp":1300}`
	decide := func(header, claims string) audit.Result {
		f, signed := p.Fields(), encode([]byte(header))+"."+encode([]byte(claims))
		f.Approval = signed + "." + encode(ed25519.Sign(approverKey, []byte(signed)))
		return audit.Decide(c, mustNew(t, f))
	}
	if result := decide(header, claims); !result.Allowed() {
		t.Fatalf("well formed: %+v", result)
	}
	for _, change := range []string{`"typ":"JWT"`, `"typ":"<absent>"`, `"kid":"<absent>"`, `"alg":"HS256"`, `"alg":"ES256"`, `"crit":["x"]`} {
		if decide(testkit.Merge(header, change), claims).Allowed() {
			t.Errorf("allowed with the header %s", change)
		}
	}
	for _, change := range []string{`"sub":"<absent>"`, `"sub":"u"`, `"iat":"<absent>"`, `"exp":"1300"`, `"exp":1301`, `"method":"prompts/get"`, `"iat":1e300,"exp":1e300`} {
		if decide(header, testkit.Merge(claims, change)).Allowed() {
			t.Errorf("allowed with the claim %s", change)
		}
	}
	if decide(header, strings.Replace(claims, "{", `{"binding":"other",`, 1)).Allowed() {
		t.Error("allowed with two bindings")
	}
}
