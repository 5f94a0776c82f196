package signing

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
)

const maxKeyBytes = 64 << 10

var (
	uriScheme = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+)://`)
	// pastedKey matches PEM, and the base64 of DER, of cosign's JSON and of PEM.
	pastedKey = regexp.MustCompile(`-----|[\r\n]|^(env://)?[\s"']*(M[A-I]|eyJ|LS0t|77u/)[A-Za-z0-9+/]{40}`)
	pemArmor  = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`)
	// secretDamage undoes what editors, shells and CI secret stores do to text:
	// escaped line ends, byte order marks, and the zero bytes of UTF-16.
	secretDamage = strings.NewReplacer(`\r`, "", `\n`, "\n", "\r", "", "\ufeff", "", "\xff\xfe", "", "\x00", "")
)

// checkReference comes before any message that quotes ref.
func checkReference(ref string) error {
	if ref == "" {
		return errors.New("the key reference is empty: give a file, env://VARIABLE or a KMS URI")
	}
	if !pastedKey.MatchString(ref) {
		return nil
	}
	if _, err := os.Stat(ref); err != nil {
		return errors.New("the key's own text was given in place of a reference: put it in a file, or in an environment variable and give env://VARIABLE")
	}
	return nil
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
	file, err := os.Open(ref)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxKeyBytes+1))
	if err != nil {
		return nil, withoutPath(err)
	}
	if len(text) > maxKeyBytes {
		return nil, fmt.Errorf("the file is larger than %d KiB, so it is not a key", maxKeyBytes>>10)
	}
	return decodeKeyText(string(text))
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// decodeKeyText is lenient about layout, since keys pass through secret stores.
// Its errors never quote the text.
func decodeKeyText(text string) (*pem.Block, error) {
	text = secretDamage.Replace(text)
	if unwrapped, err := decodeBase64(text); err == nil {
		text = secretDamage.Replace(string(unwrapped))
	}
	var key *pem.Block
	for _, match := range pemArmor.FindAllStringSubmatch(text, -1) {
		if match[1] == "EC PARAMETERS" { // OpenSSL writes these before the key
			continue
		}
		if key != nil {
			return nil, errors.New("it holds more than one PEM block: give each key on its own")
		}
		if key, _ = pem.Decode([]byte(match[0])); key == nil {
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
