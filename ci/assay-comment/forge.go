package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// A forge is GitHub's or GitLab's API, for one pull request.
type forge struct {
	token string
	// comments lists them and takes new ones. One is changed at its id under editUnder.
	comments, editUnder, editMethod string
	// One of these says whose the token is. GitHub's route /user refuses a job's token.
	graphQL, user string
}

// A comment has its writer in User on GitHub, and in Author on GitLab.
type comment struct {
	ID           int64
	Body         string
	User, Author account
}

type account struct{ Login, Username string }

func (a account) name() string { return cmp.Or(a.Login, a.Username) }

func forgeOf(env func(string) string) (forge, error) {
	f := forge{token: strings.TrimSpace(env("GATE_COMMENT_TOKEN"))}
	number, err := strconv.ParseUint(env("GATE_PULL_REQUEST"), 10, 64)
	switch github, gitlab := env("GITHUB_API_URL"), env("CI_API_V4_URL"); {
	case f.token == "":
		return f, errors.New("GATE_COMMENT_TOKEN is empty")
	case err != nil:
		return f, errors.New("GATE_PULL_REQUEST must be the pull request's number")
	case (github == "") == (gitlab == ""):
		return f, errors.New("either GITHUB_API_URL or CI_API_V4_URL must be set, as in a job on GitHub or GitLab")
	case github != "":
		issues := github + "/repos/" + env("GITHUB_REPOSITORY") + "/issues"
		f.comments, f.editUnder, f.editMethod = fmt.Sprintf("%s/%d/comments", issues, number), issues+"/comments", http.MethodPatch
		f.graphQL = env("GITHUB_GRAPHQL_URL")
	default:
		f.comments = fmt.Sprintf("%s/projects/%s/merge_requests/%d/notes", gitlab, env("CI_MERGE_REQUEST_PROJECT_ID"), number)
		f.editUnder, f.editMethod, f.user = f.comments, http.MethodPut, gitlab+"/user"
	}
	return f, nil
}

// self returns the name under which the token writes.
func (f forge) self(ctx context.Context) (name string, err error) {
	var reply struct {
		account
		Data struct{ Viewer account }
	}
	if f.user != "" {
		_, err = f.call(ctx, http.MethodGet, f.user, nil, &reply)
	} else {
		_, err = f.call(ctx, http.MethodPost, f.graphQL, struct {
			Query string `json:"query"`
		}{"{viewer{login}}"}, &reply)
	}
	if name = cmp.Or(reply.name(), reply.Data.Viewer.name()); name == "" && err == nil {
		err = errors.New("the API did not say whose the token is")
	}
	return name, err
}

// client follows no redirect, which would turn a write into a read that seems to succeed.
var client = http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (f forge) call(ctx context.Context, method, address string, send, into any) (http.Header, error) {
	var payload bytes.Buffer
	if send != nil {
		if err := json.NewEncoder(&payload).Encode(send); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, address, &payload)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+f.token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= 300 {
		said, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<16))
		return nil, fmt.Errorf("%s %s: %s: %.300q", method, address, resp.Status, strings.ReplaceAll(string(said), f.token, "[token]"))
	}
	if err := json.NewDecoder(resp.Body).Decode(into); err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, address, err)
	}
	return resp.Header, nil
}
