package testkit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// Resource is the audience of an Issuer's tokens. Nothing connects to it.
const Resource = "https://gate.example/mcp"

// An Issuer is an OAuth issuer on loopback. It serves OpenID Connect metadata,
// and its keys at /keys.
type Issuer struct {
	*httptest.Server
	// Fetches counts the requests for its keys.
	Fetches atomic.Int64

	t    testing.TB
	mu   sync.Mutex
	keys []jose.JSONWebKey // the last one signs
}

// StartIssuer starts an issuer that lasts as long as the test.
func StartIssuer(t testing.TB) *Issuer {
	issuer, routes := &Issuer{t: t}, http.NewServeMux()
	issuer.Rotate()
	routes.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"issuer":"http://%s","jwks_uri":"http://%[1]s/keys"}`, r.Host)
	})
	routes.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		issuer.Fetches.Add(1)
		_, _ = io.WriteString(w, issuer.JWKS())
	})
	issuer.Server = httptest.NewServer(routes)
	t.Cleanup(issuer.Close)
	return issuer
}

// Rotate publishes a new key beside the others, and signs with it from now on.
func (i *Issuer) Rotate() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	i.check(err)
	i.mu.Lock()
	defer i.mu.Unlock()
	i.keys = append(i.keys, jose.JSONWebKey{Key: key, KeyID: rand.Text(), Algorithm: string(jose.ES256), Use: "sig"})
}

// Retire withdraws the oldest key.
func (i *Issuer) Retire() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.keys = i.keys[1:]
}

// JWKS returns the public keys.
func (i *Issuer) JWKS() string {
	i.mu.Lock()
	defer i.mu.Unlock()
	var set jose.JSONWebKeySet
	for _, key := range i.keys {
		set.Keys = append(set.Keys, key.Public())
	}
	text, err := json.Marshal(set)
	i.check(err)
	return string(text)
}

// Claims returns those of alice's token for Resource, good for an hour, with members merged in.
func (i *Issuer) Claims(members string) string {
	return Merge(fmt.Sprintf(`{"iss":%q,"sub":"alice","aud":%q,"exp":%d}`, i.URL, Resource, time.Now().Add(time.Hour).Unix()), members)
}

// Bearer returns an Authorization header for Claims(members).
func (i *Issuer) Bearer(members string) string {
	i.mu.Lock()
	key := i.keys[len(i.keys)-1]
	i.mu.Unlock()
	return Bearer(i.t, jose.SigningKey{Algorithm: jose.ES256, Key: key}, i.Claims(members))
}

// Bearer returns an Authorization header for claims signed with any key.
func Bearer(t testing.TB, key jose.SigningKey, claims string) string {
	t.Helper()
	signer, err := jose.NewSigner(key, new(jose.SignerOptions).WithType("at+jwt"))
	if err != nil {
		t.Fatal(err)
	}
	signed, err := signer.Sign([]byte(claims))
	if err != nil {
		t.Fatal(err)
	}
	token, err := signed.CompactSerialize()
	if err != nil {
		t.Fatal(err)
	}
	return "Bearer " + token
}

// Unsigned returns an Authorization header for good claims under the algorithm "none".
func (i *Issuer) Unsigned() string {
	encode := base64.RawURLEncoding.EncodeToString
	return "Bearer " + encode([]byte(`{"alg":"none"}`)) + "." + encode([]byte(i.Claims(""))) + "."
}

func (i *Issuer) check(err error) {
	if err != nil {
		i.t.Error(err)
	}
}
