package endpoint

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/assay/assay/internal/protocol/provider"
)

// DefaultKeyEnv is the variable that holds the API key unless another is named.
const DefaultKeyEnv = "OPENAI_API_KEY"

// variableName matches short words in capitals, joined by underscores. No key looks like that.
var variableName = regexp.MustCompile(`^[A-Z0-9]{0,15}(_[A-Z0-9]{0,15})*$`)

// readKey settles how the endpoint is let in. It comes after the user's headers, which replace a key.
func (e *Endpoint) readKey() error {
	if own := e.Protocol.KeyEnv; own != "" && e.KeyOptional && e.KeyEnv == DefaultKeyEnv && (os.Getenv(own) != "" || os.Getenv(DefaultKeyEnv) == "") {
		e.Secrets.Add(strings.TrimSpace(os.Getenv(DefaultKeyEnv)))
		e.KeyEnv = own
	}
	key := strings.TrimSpace(os.Getenv(e.KeyEnv))
	e.Secrets.Add(key)
	named := e.KeyEnv != "" && !e.KeyOptional
	user := e.url.User
	e.url.User = nil
	switch {
	case e.KeyHeader != "" && !httpguts.ValidHeaderFieldName(e.KeyHeader):
		return errors.New("the API key's header has no valid name\nhint: give the name alone, such as x-api-key")
	case e.KeyFile != "" || e.KeyCommand != "":
		return e.checkKeySource(named || user != nil)
	case e.KeyRefresh != 0:
		return errors.New("a time after which to read the API key again needs a file or a command to read it from")
	case user != nil:
		password, _ := user.Password()
		e.setUnlessGiven("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
		e.Secrets.AddUser(user)
	case key == "" && named:
		if !variableName.MatchString(e.KeyEnv) {
			return errors.New("the key's variable has a name that looks like a key\nhint: put the key in a variable, and give that variable's name")
		}
		return fmt.Errorf("the variable %s, which should hold the API key, is empty or not set", e.KeyEnv)
	case !httpguts.ValidHeaderFieldValue(key):
		return fmt.Errorf("the API key in %s has a line break or a control character", e.KeyEnv)
	case key != "" && (named || !e.hasKeyHeader()):
		name, value := e.keyHeader(key)
		if name == e.Protocol.KeyHeader && e.Protocol.KeyEnv != "" && e.KeyHeader == "" && e.header[name] == nil {
			e.setUnlessGiven(bearer(key)) // vLLM and some gateways know no other header on any route
		}
		e.setUnlessGiven(name, value)
	}
	return nil
}

func (e *Endpoint) setUnlessGiven(name, value string) {
	if e.header.Values(name) == nil {
		e.header.Set(name, value)
	}
}

// hasKeyHeader reports whether the user gave a header that some provider takes in place of a bearer token.
// A key that merely happens to be in the environment is then not sent beside it.
func (e *Endpoint) hasKeyHeader() bool {
	for _, h := range provider.All() {
		if h.KeyHeader != "" && e.header.Get(h.KeyHeader) != "" {
			return true
		}
	}
	return false
}

var webToken = regexp.MustCompile(`^eyJ[\w-]+\.[\w-]+\.[\w-]*$`)

// keyHeader returns the header that carries a key. A web token is a bearer token for every provider.
func (e *Endpoint) keyHeader(key string) (name, value string) {
	name = e.KeyHeader
	if !webToken.MatchString(key) {
		name = cmp.Or(name, provider.KeyHeaderAt(e.bases[0]))
	} else if name == "" {
		return bearer(key)
	}
	if strings.EqualFold(name, "Authorization") {
		return bearer(key)
	}
	if name == "" || strings.EqualFold(name, e.Protocol.KeyHeader) {
		return e.Protocol.KeyHeader, e.Protocol.KeyPrefix + key
	}
	return http.CanonicalHeaderKey(name), key
}

func bearer(key string) (name, value string) { return "Authorization", "Bearer " + key }

// headers returns a copy of the headers, with the latest key.
func (e *Endpoint) headers() http.Header {
	header := e.header.Clone()
	if name, value := e.renewed.Header(); name != "" {
		header.Set(name, value)
	}
	return header
}

func (e *Endpoint) keyHint() string {
	name, _ := e.keyHeader("")
	switch {
	case e.renewed != nil:
		return "check the API key from " + e.renewed.source + "; --api-key-header sends it in another header"
	case e.KeyEnv == "":
		return "name the variable that holds this target's API key with api_key_env"
	case e.header.Get(name) == "" && e.header.Get(e.Protocol.KeyHeader) == "":
		return "put the API key in " + e.KeyEnv
	}
	return "check the API key in " + e.KeyEnv + ", and any " + name + " header; --api-key-header sends the key in another"
}
