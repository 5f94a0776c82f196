package signing

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/sigstore/sigstore-go/pkg/bundle"
)

const (
	payloadType    = "application/vnd.in-toto+json"
	statementType  = "https://in-toto.io/Statement/v1"
	maxBundleBytes = 16 << 20
)

type statement struct {
	Type          string    `json:"_type"`
	Subject       []subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     struct{}  `json:"predicate"`
}

type subject struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest"`
}

func encodeStatement(files fileSet, predicateType string) ([]byte, error) {
	s := statement{Type: statementType, PredicateType: predicateType}
	for _, name := range files.paths() {
		s.Subject = append(s.Subject, subject{name, map[string]string{"sha256": files[name]}})
	}
	return json.Marshal(s)
}

// A claim is a well-formed bundle. Nothing in it is verified.
type claim struct {
	bundle        *bundle.Bundle
	predicateType string
	files         fileSet
}

// readBundle stops just past the size limit, which parseClaim enforces.
func (f *folder) readBundle(name string) ([]byte, error) {
	file, err := f.root.Open(name)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", f.root.Name(), err)
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxBundleBytes+1))
}

// recoverAsError turns a panic into an error. Bundles and log answers come from
// strangers, and the parsers beneath assume fields that they may lack.
func recoverAsError(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("malformed Sigstore data: %v", p)
	}
}

func parseClaim(data []byte) (c *claim, err error) {
	defer recoverAsError(&err)
	if len(data) > maxBundleBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", maxBundleBytes>>20)
	}
	c = &claim{bundle: new(bundle.Bundle), files: fileSet{}}
	if err := c.bundle.UnmarshalJSON(data); err != nil {
		return nil, err
	}
	envelope, err := c.bundle.Envelope()
	if err != nil {
		return nil, err
	}
	s, err := envelope.Statement()
	if err != nil {
		return nil, err
	}
	if s.GetType() != statementType {
		return nil, fmt.Errorf("its statement is of type %q, not %q", s.GetType(), statementType)
	}
	c.predicateType = s.GetPredicateType()
	for _, sub := range s.GetSubject() {
		if err := c.addSubject(sub.GetName(), sub.GetDigest()["sha256"]); err != nil {
			return nil, err
		}
	}
	if len(c.files) == 0 {
		return nil, errors.New("it names no files")
	}
	return c, nil
}

func (c *claim) addSubject(name, sum string) error {
	if !fs.ValidPath(name) || name == "." || !isPortable(name) {
		return fmt.Errorf("it names %q, which is not a path inside the folder", name)
	}
	if _, twice := c.files[name]; twice {
		return fmt.Errorf("it names %q twice", name)
	}
	if raw, err := hex.DecodeString(sum); err != nil || len(raw) != 32 {
		return fmt.Errorf("it has no SHA-256 digest for %q", name)
	}
	c.files[name] = strings.ToLower(sum)
	return nil
}

// describes returns an error that says how the folder differs from the claim.
func (c *claim) describes(files fileSet, predicateType string) error {
	if c.predicateType != predicateType {
		return fmt.Errorf("the predicate type is %q, not %q", printable(c.predicateType), predicateType)
	}
	if changes := files.changesSince(c.files); len(changes) > 0 {
		return errors.New(listed(changes))
	}
	return nil
}
