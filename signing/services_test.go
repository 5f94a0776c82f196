package signing

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func storedKeylessPolicy() Policy {
	return Policy{
		Identities:  []Identity{{Subject: "ci@example.com", IssuerRegexp: `http://127\.0\.0\.1:\d+`}},
		TrustedRoot: []byte(read("testdata/v1", "trusted_root.json")),
		RequireLog:  true, RequireTimestamp: true,
	}
}

// Real Fulcio, Rekor v2 and time stamp servers made this sample, and its
// certificate has expired. Never regenerate it.
func TestStoredKeylessSampleStillOpens(t *testing.T) {
	s := mustVerify(t, "testdata/v1/keyless", storedKeylessPolicy()).Signatures[0]
	if s.Subject != "ci@example.com" || !s.Logged || !s.Timestamped || s.Time.Year() != 2026 {
		t.Errorf("got %+v", s)
	}
}

func TestKeyless(t *testing.T) {
	s, other := newTestSigstore(t), newTestSigstore(t)
	for name, opts := range map[string]Options{"time stamp": s.stamped(), "log": s.logged()} {
		t.Run(name, func(t *testing.T) {
			dir := newFolder(t)
			mustSign(t, dir, s.signer("ci@example.com"), opts)
			policy := func(id Identity) Policy { return Policy{Identities: []Identity{id}, TrustedRoot: s.trustedRoot(nil)} }
			good := policy(Identity{Subject: "ci@example.com", Issuer: testIssuer})
			got := mustVerify(t, dir, good).Signatures[0]
			if got.Subject != "ci@example.com" || got.Issuer != testIssuer || got.Time.IsZero() ||
				got.Logged != (name == "log") || got.Timestamped == got.Logged {
				t.Errorf("got %+v", got)
			}
			mustVerify(t, dir, policy(Identity{SubjectRegexp: `.*@example\.com`, IssuerRegexp: `https://.*`}))
			for _, id := range []Identity{
				{Subject: "ci@example.org", Issuer: testIssuer},
				{Subject: "c.@example.com", Issuer: testIssuer},
				{Subject: "ci@example.com", Issuer: "https://other.example"},
				{SubjectRegexp: "ci@example|none", Issuer: testIssuer},
			} {
				wantUntrusted(t, dir, policy(id), "it is by ci@example.com from "+testIssuer)
			}
			wantUntrusted(t, dir, trusting(newSigner("own")), "it is keyless")
			wantUntrusted(t, dir, Policy{Identities: good.Identities, TrustedRoot: other.trustedRoot(nil)}, "no time stamp or log entry")
			wantUntrusted(t, dir, Policy{Identities: good.Identities, TrustedRoot: s.trustedRoot(s.log.CTLogs())}, "signed certificate timestamp")
			write(t, dir, "report.json", "faster")
			wantUntrusted(t, dir, good, `"report.json" was changed`)
		})
	}
}

func TestKeylessNeedsATrustedCertificateThatWasValidThen(t *testing.T) {
	s, other := newTestSigstore(t), newTestSigstore(t)
	policy := Policy{Identities: []Identity{{Subject: "ci@example.com", Issuer: testIssuer}}, TrustedRoot: s.trustedRoot(nil)}
	dir := newFolder(t)
	mustSign(t, dir, other.signer("ci@example.com"), s.stamped())
	wantUntrusted(t, dir, policy, "leaf certificate")

	s.clock = 5 * time.Minute
	dir = newFolder(t)
	mustSign(t, dir, s.signer("ci@example.com"), s.stamped())
	wantUntrusted(t, dir, policy, "leaf certificate")
}

func TestAnIdentityCountsOnce(t *testing.T) {
	s, key, dir := newTestSigstore(t), newSigner("own"), newFolder(t)
	policy := trusting(key)
	policy.TrustedRoot = s.trustedRoot(nil)
	policy.Identities = []Identity{{SubjectRegexp: ".*", Issuer: testIssuer}, {Subject: "a@example.com", Issuer: testIssuer}}
	mustSign(t, dir, key, Options{})
	mustSign(t, dir, s.signer("a@example.com"), s.stamped())
	mustSign(t, dir, s.signer("a@example.com"), s.stamped())
	wantUntrusted(t, dir, policy, "no valid signature by identity")
	mustSign(t, dir, s.signer("b@example.com"), s.stamped())
	if result := mustVerify(t, dir, policy); len(result.Signatures) != 3 {
		t.Errorf("got %+v", result)
	}

	// The wide pattern must give way, whichever signer it meets first.
	a, b := Signature{Subject: "a@example.com", Issuer: testIssuer}, Signature{Subject: "b@example.com", Issuer: testIssuer}
	policy.Keys = nil
	for _, signers := range [][]Signature{{a, b}, {b, a}} {
		if unsigned := must(policy.compile()).unsigned(signers); len(unsigned) > 0 {
			t.Errorf("with %v, unsigned: %v", signers, unsigned)
		}
	}
}

func TestWitnessesForAKey(t *testing.T) {
	s, signer, dir := newTestSigstore(t), newSigner("own"), newFolder(t)
	needStamp := Policy{Keys: trusting(signer).Keys, TrustedRoot: s.trustedRoot(nil), RequireTimestamp: true}
	needLog := Policy{Keys: needStamp.Keys, TrustedRoot: needStamp.TrustedRoot, RequireLog: true}
	plain := mustSign(t, dir, signer, Options{})
	wantUntrusted(t, dir, needStamp, "it has no time stamp")
	wantUntrusted(t, dir, needLog, "it has no transparency log entry")

	witnessed := mustSign(t, dir, signer, Options{TimestampURL: s.stamped().TimestampURL, RekorURL: s.url})
	for _, p := range []Policy{needStamp, needLog, {Keys: needLog.Keys, TrustedRoot: needLog.TrustedRoot}} {
		if got := mustVerify(t, dir, p).Signatures; len(got) != 1 || !got[0].Logged || !got[0].Timestamped {
			t.Errorf("got %+v", got)
		}
	}
	if got := mustVerify(t, dir, trusting(signer)).Signatures[0]; got.Logged || got.Timestamped || !got.Time.IsZero() {
		t.Errorf("reported evidence with no root to check it against: %+v", got)
	}

	// Evidence belongs to one signature, and cannot be moved to another.
	moved := must(parseClaim([]byte(read(dir, plain)))).bundle
	moved.VerificationMaterial = must(parseClaim([]byte(read(dir, witnessed)))).bundle.VerificationMaterial
	write(t, dir, witnessed, string(must(json.Marshal(moved))))
	wantUntrusted(t, dir, needStamp, "its time stamp does not hold")
	wantUntrusted(t, dir, needLog, "its log entry does not hold")
}

func TestOptionsAreCheckedBeforeAnythingIsSent(t *testing.T) {
	const local = "http://127.0.0.1:1"
	key := newSigner("own")
	token := func(context.Context) (string, error) { return "", io.EOF }
	keyless := KeylessSigner(local, token)
	wantError(t, Options{}.Check(nil), "needs a key")
	wantError(t, Options{}.Check(keyless), "proof of its time")
	wantError(t, Options{RekorURL: local, RekorVersion: 2}.Check(keyless), "proof of its time")
	wantError(t, Options{RekorVersion: 3}.Check(key), "give 1 or 2")
	wantError(t, Options{RekorURL: "rekor.example"}.Check(key), "Rekor URL is not of the form")
	wantError(t, Options{RekorURL: local}.Check(KeylessSigner("http://fulcio.example", token)), "must be https")
}

func TestAFailingServiceLeavesNoSignature(t *testing.T) {
	s, key := newTestSigstore(t), newSigner("own")
	for _, status := range []int{http.StatusUnauthorized, http.StatusOK, http.StatusCreated} {
		broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			if status == http.StatusUnauthorized {
				fmt.Fprintf(w, "\x1b[2J%s", r.Header.Get("Authorization"))
			} else {
				fmt.Fprint(w, "{}")
			}
		}))
		keyless := s.signer("ci@example.com")
		keyless.fulcioURL = broken.URL
		for _, tc := range []struct {
			service string
			signer  *Signer
			opts    Options
		}{
			{"Fulcio", keyless, s.stamped()},
			{"time stamp authority", key, Options{TimestampURL: broken.URL}},
			{"Rekor log", key, Options{RekorURL: broken.URL}},
			{"Rekor log", key, Options{RekorURL: broken.URL, RekorVersion: 2}},
		} {
			dir := newFolder(t)
			_, err := Sign(t.Context(), dir, runType, tc.signer, tc.opts)
			wantError(t, err, tc.service+" at 127.0.0.1")
			if strings.Contains(err.Error(), "eyJ") || strings.Contains(err.Error(), "\x1b") {
				t.Errorf("the message holds the token or a control character: %q", err)
			}
			wantUnsigned(t, dir)
		}
		broken.Close()
	}
}

func TestCancellingEndsTheWaitForAService(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stalled := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		<-r.Context().Done()
	}))
	defer stalled.Close()
	_, err := Sign(ctx, newFolder(t), runType, newSigner("own"), Options{TimestampURL: stalled.URL})
	wantError(t, err, "canceled")
}
