package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/base/words"
)

const mostBytes = 64 << 10

var revisionForm = regexp.MustCompile(`^\w[\w./:@+-]*$`)

const longestRevision = 400

// An asker returns once the revision has a verdict, or cannot get one.
type asker func(ctx context.Context, revision string) (Answer, error)

// routes refuses what a web page has a browser send, which would reach loopback too.
func routes(ask asker) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /verdict", ask.serveVerdict)
	mux.HandleFunc("POST /flagger", ask.serveFlagger)
	return http.MaxBytesHandler(http.NewCrossOriginProtection().Handler(mux), mostBytes)
}

// serveVerdict is for Argo's web metric, which judges the body of any 2xx and asks again after another status.
func (ask asker) serveVerdict(w http.ResponseWriter, r *http.Request) {
	var call verdictCall
	revision, err := revisionIn(r.Body, &call)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	answer, err := ask(r.Context(), revision)
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer)
}

// serveFlagger refuses with a 4xx even after an error: Flagger puts that body in its event, and drops that of a 5xx.
func (ask asker) serveFlagger(w http.ResponseWriter, r *http.Request) {
	var call flaggerCall
	revision, err := revisionIn(r.Body, &call)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	switch answer, err := ask(r.Context(), revision); {
	case err != nil:
		http.Error(w, err.Error(), http.StatusFailedDependency)
	case answer.Verdict != gate.Pass:
		http.Error(w, answer.String(), http.StatusPreconditionFailed)
	default:
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, answer)
	}
}

type call interface{ revision() (string, error) }

type verdictCall struct{ Revision string }

func (c *verdictCall) revision() (string, error) { return c.Revision, nil }

type flaggerCall struct{ Name, Namespace, Phase, Checksum string }

func (c *flaggerCall) revision() (string, error) {
	if c.Checksum == "" {
		return "", errors.New("the call has no checksum, by which to tell one revision from the next")
	}
	// In any other phase the canary has no pods, or its checksum is the last revision's.
	if c.Phase != "Progressing" {
		return "", fmt.Errorf("the canary's phase is %s, not Progressing: give the webhook the type pre-rollout", words.Quote(c.Phase))
	}
	return c.Namespace + "/" + c.Name + "/" + c.Checksum, nil
}

func revisionIn(body io.Reader, c call) (string, error) {
	data, err := io.ReadAll(body)
	if err == nil {
		err = json.Unmarshal(data, c)
	}
	if err != nil {
		return "", fmt.Errorf("the body must be a JSON object of at most %d bytes: %w", mostBytes, err)
	}
	revision, err := c.revision()
	if err == nil && (len(revision) > longestRevision || !revisionForm.MatchString(revision)) {
		err = fmt.Errorf("the revision is %s: give up to 400 ASCII letters, digits and _./:@+-, the first a letter or digit", words.Quote(revision))
	}
	return revision, err
}
