package signing

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/digitorus/timestamp"
	"github.com/go-openapi/runtime"
	"github.com/sigstore/rekor/pkg/generated/models"
	"github.com/sigstore/rekor/pkg/types"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/testing/ca"
	"github.com/sigstore/sigstore-go/pkg/tlog"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
)

const testIssuer = "https://issuer.example"

// A testSigstore serves the Fulcio, Rekor v1 and RFC 3161 APIs on loopback, from
// sigstore-go's test authority and Rekor's entry types. It does not check tokens.
type testSigstore struct {
	url   string
	clock time.Duration // how far the witnesses' clocks are ahead

	log           *ca.VirtualSigstore
	root, tsa     *x509.Certificate
	caKey, tsaKey *ecdsa.PrivateKey
}

func newTestSigstore(t *testing.T) *testSigstore {
	s := &testSigstore{log: must(ca.NewVirtualSigstore()), tsaKey: newECDSA()}
	var err error
	s.root, s.caKey, err = ca.GenerateRootCa()
	check(t, err)
	s.tsa = must(ca.GenerateTSALeafCert(time.Now().Add(-time.Minute), s.tsaKey, s.root, s.caKey))
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/v2/signingCert", s.certify)
	mux.HandleFunc("POST /api/v1/log/entries", s.record)
	mux.HandleFunc("POST /timestamp", s.stamp)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *testSigstore) trustedRoot(ctLogs map[string]*root.TransparencyLog) []byte {
	logs := s.log.RekorLogs()
	for id, log := range logs {
		log.ID = must(hex.DecodeString(id))
	}
	start := time.Now().Add(-time.Hour)
	return must(must(root.NewTrustedRoot(root.TrustedRootMediaType01,
		[]root.CertificateAuthority{&root.FulcioCertificateAuthority{Root: s.root, ValidityPeriodStart: start}},
		ctLogs,
		[]root.TimestampingAuthority{&root.SigstoreTimestampingAuthority{Root: s.root, Leaf: s.tsa, ValidityPeriodStart: start}},
		logs)).MarshalJSON())
}

func (s *testSigstore) signer(email string) *Signer {
	claims := must(json.Marshal(map[string]string{"sub": email}))
	return KeylessSigner(s.url, func(context.Context) (string, error) {
		return "eyJ9." + base64.RawURLEncoding.EncodeToString(claims) + ".c2ln", nil
	})
}

func (s *testSigstore) stamped() Options { return Options{TimestampURL: s.url + "/timestamp"} }
func (s *testSigstore) logged() Options  { return Options{RekorURL: s.url} }

func (s *testSigstore) certify(w http.ResponseWriter, r *http.Request) {
	var claims struct{ Sub string }
	_ = json.Unmarshal(must(base64.RawURLEncoding.DecodeString(strings.Split(r.Header.Get("Authorization"), ".")[1])), &claims)
	var request struct {
		PublicKeyRequest struct{ PublicKey struct{ Content string } }
	}
	_ = json.NewDecoder(r.Body).Decode(&request)
	der := must(x509.CreateCertificate(rand.Reader, &x509.Certificate{
		EmailAddresses:  []string{claims.Sub},
		NotBefore:       time.Now().Add(-time.Minute),
		NotAfter:        time.Now().Add(3 * time.Minute),
		KeyUsage:        x509.KeyUsageDigitalSignature,
		ExtKeyUsage:     []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
		ExtraExtensions: []pkix.Extension{{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 1, 1}, Value: []byte(testIssuer)}},
	}, s.root, must(cryptoutils.UnmarshalPEMToPublicKey([]byte(request.PublicKeyRequest.PublicKey.Content))), s.caKey))
	certificate := must(json.Marshal(string(cryptoutils.PEMEncode(cryptoutils.CertificatePEMType, der))))
	_, _ = io.WriteString(w, `{"signedCertificateDetachedSct":{"chain":{"certificates":[`+string(certificate)+`]}}}`)
}

func (s *testSigstore) stamp(w http.ResponseWriter, r *http.Request) {
	request := must(timestamp.ParseRequest(must(io.ReadAll(r.Body))))
	reply := timestamp.Timestamp{
		HashAlgorithm: request.HashAlgorithm, HashedMessage: request.HashedMessage,
		Time: time.Now().Add(s.clock), Policy: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 2},
	}
	_, _ = w.Write(must(reply.CreateResponseWithOpts(s.tsa, s.tsaKey, crypto.SHA256)))
}

func (s *testSigstore) record(w http.ResponseWriter, r *http.Request) {
	entry := must(types.CreateVersionedEntry(must(models.UnmarshalProposedEntry(r.Body, runtime.JSONConsumer()))))
	body := must(types.CanonicalizeEntry(r.Context(), entry))
	p := tlog.RekorPayload{
		Body: base64.StdEncoding.EncodeToString(body), IntegratedTime: time.Now().Add(s.clock).Unix(), LogID: must(s.log.RekorLogID()),
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("ETag", "entry")
	w.WriteHeader(http.StatusCreated)
	_ = json.NewEncoder(w).Encode(models.LogEntry{"entry": {
		Body: p.Body, IntegratedTime: &p.IntegratedTime, LogID: &p.LogID, LogIndex: &p.LogIndex,
		Verification: &models.LogEntryAnonVerification{
			InclusionProof: must(s.log.GetInclusionProof(body)), SignedEntryTimestamp: must(s.log.RekorSignPayload(p)),
		},
	}})
}
