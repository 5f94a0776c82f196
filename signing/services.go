package signing

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/sign"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
)

// serviceTimeout bounds all the calls for one signature together.
const serviceTimeout = 2 * time.Minute

// Options names the services that witness a signature. The zero value uses none.
type Options struct {
	// TimestampURL is the full URL of an RFC 3161 time stamp authority.
	TimestampURL string
	// RekorURL is the base URL of a transparency log.
	RekorURL string
	// RekorVersion is the log's API, 1 or 2. Zero means 1.
	RekorVersion int
}

func (o Options) witnessed() bool { return o.TimestampURL != "" || o.RekorURL != "" }

// Check reports whether signer could sign with these options. It contacts
// nothing. [Sign] calls it too; call it first where the files are slow to make.
func (o Options) Check(signer *Signer) error {
	if signer == nil || signer.pair == nil && (signer.token == nil || signer.fulcioURL == "") {
		return errors.New("signing needs a key, or a Fulcio URL and an identity token")
	}
	if o.RekorVersion < 0 || o.RekorVersion > 2 {
		return fmt.Errorf("the Rekor version is %d: give 1 or 2", o.RekorVersion)
	}
	// Version 2 of Rekor no longer records the time.
	if signer.pair == nil && o.TimestampURL == "" && (o.RekorURL == "" || o.RekorVersion == 2) {
		return errors.New("a keyless certificate lasts minutes, so the signature needs proof of its time: give a time stamp URL, or the URL of a version 1 Rekor log")
	}
	return errors.Join(
		checkURL("time stamp", o.TimestampURL, false),
		checkURL("Rekor", o.RekorURL, false),
		checkURL("Fulcio", signer.fulcioURL, true))
}

// checkURL never quotes the URL, which may hold a password.
func checkURL(service, raw string, getsToken bool) error {
	if raw == "" {
		return nil
	}
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("the %s URL is not of the form https://HOST/PATH", service)
	}
	loopback := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	if getsToken && u.Scheme == "http" && !loopback {
		return fmt.Errorf("the %s URL must be https, since the identity token is sent there", service)
	}
	return nil
}

// makeBundle calls the services one by one, so that an error can name the one that failed.
func (s *Signer) makeBundle(ctx context.Context, payload []byte, opts Options) (*protobundle.Bundle, error) {
	ctx, cancel := context.WithTimeout(ctx, serviceTimeout)
	defer cancel()
	b, verifierPEM, err := s.signPayload(ctx, &sign.DSSEData{Data: payload, PayloadType: payloadType})
	if err != nil {
		return nil, err
	}
	if opts.TimestampURL != "" {
		if err := addTimestamp(ctx, b, opts.TimestampURL); err != nil {
			return nil, serviceError("the time stamp authority", opts.TimestampURL, err.Error())
		}
	}
	if opts.RekorURL != "" {
		if err := addLogEntry(ctx, b, verifierPEM, opts); err != nil {
			return nil, serviceError("the Rekor log", opts.RekorURL, err.Error())
		}
	}
	return b, nil
}

// signPayload also returns the public key or certificate that verifies the bundle.
func (s *Signer) signPayload(ctx context.Context, content sign.Content) (*protobundle.Bundle, []byte, error) {
	if s.pair != nil {
		b, err := sign.Bundle(content, s.pair, sign.BundleOptions{Context: ctx})
		return b, s.pair.public.PEM(), err
	}
	token, err := s.token(ctx)
	if err != nil {
		return nil, nil, err
	}
	if strings.Count(token, ".") != 2 {
		return nil, nil, errors.New("the identity token is not a JWT")
	}
	pair, err := sign.NewEphemeralKeypair(nil)
	if err != nil {
		return nil, nil, err
	}
	b, err := sign.Bundle(content, pair, sign.BundleOptions{
		Context: ctx,
		CertificateProvider: sign.NewFulcio(&sign.FulcioOptions{
			BaseURL: strings.TrimRight(s.fulcioURL, "/"), Timeout: -1, Retries: 2, Transport: boundTransport{ctx},
		}),
		CertificateProviderOptions: &sign.CertificateProviderOptions{IDToken: token},
	})
	if err != nil {
		return nil, nil, serviceError("Fulcio", s.fulcioURL, strings.ReplaceAll(err.Error(), token, "[token]"))
	}
	certificate := b.GetVerificationMaterial().GetCertificate().GetRawBytes()
	return b, cryptoutils.PEMEncode(cryptoutils.CertificatePEMType, certificate), nil
}

func addTimestamp(ctx context.Context, b *protobundle.Bundle, authorityURL string) error {
	authority := sign.NewTimestampAuthority(&sign.TimestampAuthorityOptions{
		URL: authorityURL, Timeout: -1, Retries: 2, Transport: boundTransport{ctx},
	})
	stamp, err := authority.GetTimestamp(ctx, b.GetDsseEnvelope().GetSignatures()[0].GetSig())
	if err != nil {
		return err
	}
	b.VerificationMaterial.TimestampVerificationData = &protobundle.TimestampVerificationData{
		Rfc3161Timestamps: []*protocommon.RFC3161SignedTimestamp{{SignedTimestamp: stamp}},
	}
	return nil
}

func addLogEntry(ctx context.Context, b *protobundle.Bundle, verifierPEM []byte, opts Options) (err error) {
	defer recoverAsError(&err)
	log := sign.NewRekor(&sign.RekorOptions{
		BaseURL: strings.TrimRight(opts.RekorURL, "/"), Version: uint32(opts.RekorVersion), Retries: 2,
	})
	if err := log.GetTransparencyLogEntry(ctx, verifierPEM, b); err != nil {
		return err
	}
	if _, err := bundle.NewBundle(b); err != nil {
		return fmt.Errorf("its answer is not a log entry: %w", err)
	}
	return nil
}

func serviceError(service, rawURL, message string) error {
	if u, err := url.Parse(rawURL); err == nil {
		service += " at " + u.Host
		for _, secret := range []string{u.User.String(), u.RawQuery} {
			if secret != "" {
				message = strings.ReplaceAll(message, secret, "***")
			}
		}
	}
	return fmt.Errorf("%s: %s", service, printable(message))
}

// boundTransport cancels requests that sigstore-go makes without a context.
type boundTransport struct{ ctx context.Context }

func (t boundTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	return http.DefaultTransport.RoundTrip(r.WithContext(t.ctx))
}
