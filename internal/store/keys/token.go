package keys

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/assay/assay/internal/base/textfile"
)

const maxSmallFile = 1 << 20

var jwtShape = regexp.MustCompile(`^eyJ[\w-]+\.[\w-]+\.[\w-]*$`)

// tokenSource finds where the OIDC token will come from. A file is read, and
// GitHub asked, for each signature, since a run can outlast a token. No error
// quotes ref, which may be a mangled token.
func tokenSource(ref string) (func(context.Context) (string, error), error) {
	if ref == "" && os.Getenv("SIGSTORE_ID_TOKEN") != "" {
		ref = "env://SIGSTORE_ID_TOKEN"
	}
	if ref != "" {
		token, err := readToken(ref)
		return func(context.Context) (string, error) {
			// A pipe, as from <(command), can be read only once.
			if info, err := os.Stat(ref); err == nil && info.Mode().IsRegular() {
				return readToken(ref)
			}
			return token, nil
		}, err
	}
	if os.Getenv("ACTIONS_ID_TOKEN_REQUEST_URL") != "" && os.Getenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN") != "" {
		return func(ctx context.Context) (string, error) {
			token, err := requestGitHubToken(ctx)
			if err != nil {
				return "", fmt.Errorf("asking GitHub Actions for an identity token: %w", err)
			}
			return token, nil
		}, nil
	}
	return nil, errors.New("keyless signing needs an identity token: give --identity-token or set SIGSTORE_ID_TOKEN; " +
		"in GitHub Actions, give the job the permission id-token: write")
}

func readToken(ref string) (string, error) {
	token, from := strings.TrimSpace(ref), ""
	if name, ok := strings.CutPrefix(ref, "env://"); ok {
		token, from = os.Getenv(name), "environment variable"
	} else if !jwtShape.MatchString(token) {
		data, err := readSmallFile(ref)
		if err != nil {
			return "", fmt.Errorf("--identity-token is neither a JWT nor a readable file: %w", err)
		}
		token, from = string(data), "file"
	}
	token = strings.TrimSpace(token)
	if !jwtShape.MatchString(token) {
		return "", fmt.Errorf("the identity token's %s does not hold a JWT", from)
	}
	return token, nil
}

// readSmallFile leaves the path out of its errors.
func readSmallFile(path string) ([]byte, error) {
	data, err := textfile.Read(path, maxSmallFile)
	if err == nil && len(data) == 0 {
		return nil, errors.New("it is empty")
	}
	return data, textfile.WithoutPath(err)
}

func requestGitHubToken(ctx context.Context) (string, error) {
	u, err := url.Parse(os.Getenv("ACTIONS_ID_TOKEN_REQUEST_URL"))
	if err != nil {
		return "", errors.New("ACTIONS_ID_TOKEN_REQUEST_URL is not a URL")
	}
	query := u.Query()
	query.Set("audience", "sigstore")
	u.RawQuery = query.Encode()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+os.Getenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN"))
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("status %d: does the job have the permission id-token: write?", resp.StatusCode)
	}
	var reply struct {
		Value string `json:"value"`
	}
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxSmallFile)).Decode(&reply); err != nil || !jwtShape.MatchString(reply.Value) {
		return "", errors.New("the answer holds no JWT")
	}
	return reply.Value, nil
}
