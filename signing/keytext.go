package signing

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/assay/assay/internal/base/textfile"
)

const maxKeyBytes = 64 << 10

var (
	uriScheme = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+)://`)
	// pastedKey matches PEM, and the base64 of DER, of cosign's JSON and of PEM.
	pastedKey = regexp.MustCompile(`-----|[\r\n]|^(env://)?[\s"']*(M[A-I]|eyJ|LS0t|77u/)[A-Za-z0-9+/]{40}`)
	pemArmor  = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`)
)

// load names ref in the errors of read, having made sure that it is no secret.
func load[Key any](ref string, read func() (*Key, error)) (*Key, error) {
	if ref == "" {
		return nil, errors.New("the key reference is empty: give a file, env://VARIABLE or a KMS URI")
	}
	if _, err := os.Stat(ref); err != nil && pastedKey.MatchString(ref) {
		return nil, errors.New("the key's own text was given in place of a reference: put it in a file, or in an environment variable and give env://VARIABLE")
	}
	key, err := read()
	if err != nil {
		return nil, fmt.Errorf("key %s: %w", ref, err)
	}
	return key, nil
}

func isKMS(ref string) bool {
	return uriScheme.MatchString(ref) && !strings.HasPrefix(ref, "env://")
}

// readKeyBlock returns the one key in a file or an environment variable.
func readKeyBlock(ref string) (*pem.Block, error) {
	if name, ok := strings.CutPrefix(ref, "env://"); ok {
		text := os.Getenv(name)
		if strings.TrimSpace(text) == "" {
			return nil, errors.New("the environment variable is empty or not set")
		}
		return decodeKeyText(text)
	}
	data, err := textfile.Read(ref, maxKeyBytes)
	if err != nil {
		return nil, textfile.WithoutPath(err)
	}
	return decodeKeyText(string(data))
}

// storeDamage undoes what shells and CI secret stores do to a key: escaped line ends, and padding with NULs.
var storeDamage = strings.NewReplacer(`\r`, "", `\n`, "\n", "\x00", "", "\ufeff", "")

func cleanKeyText(data []byte) string {
	text, _ := textfile.Decode(data) // PEM is ASCII, and what lies around it does not matter.
	return storeDamage.Replace(text)
}

// decodeKeyText is lenient about layout, since keys pass through secret stores.
// Its errors never quote the text.
func decodeKeyText(text string) (*pem.Block, error) {
	text = cleanKeyText([]byte(text))
	if unwrapped, err := decodeBase64(text); err == nil {
		text = cleanKeyText(unwrapped)
	}
	var key *pem.Block
	for _, match := range pemArmor.FindAllStringSubmatch(text, -1) {
		if match[1] == "EC PARAMETERS" { // OpenSSL writes these before the key
			continue
		}
		if key != nil {
			return nil, errors.New("it holds more than one PEM block: give each key on its own")
		}
		key, _ = pem.Decode([]byte(match[0]))
		if key == nil { // It may have lost its line breaks.
			der, err := decodeBase64(match[2])
			if err != nil {
				return nil, errors.New("its PEM block is damaged")
			}
			key = &pem.Block{Type: match[1], Bytes: der}
		}
	}
	if key == nil {
		return nil, errors.New("it holds no PEM key, from a BEGIN line to an END line")
	}
	return key, nil
}

func decodeBase64(text string) ([]byte, error) {
	return base64.StdEncoding.DecodeString(strings.Trim(strings.Join(strings.Fields(text), ""), `"'`))
}
