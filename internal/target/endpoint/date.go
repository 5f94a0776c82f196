package endpoint

import (
	"context"
	"net/http"
	"time"
)

// A Dated reply has a Date header, which was written between Sent and Received.
type Dated struct{ Date, Sent, Received time.Time }

// Date asks for the list of models, and reports whether the reply, of any status, was dated.
func (e *Endpoint) Date(ctx context.Context) (Dated, bool) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.locate(e.InAPI("/models")), nil)
	if err != nil {
		return Dated{}, false
	}
	request.Header, request.Host = e.header.Clone(), e.header.Get("Host")
	if request.UserAgent() == "" {
		request.Header.Set("User-Agent", "assay")
	}
	sent := time.Now()
	reply, err := e.client.Do(request)
	if err != nil {
		return Dated{}, false
	}
	defer reply.Body.Close()
	received := time.Now()
	date, err := http.ParseTime(reply.Header.Get("Date"))
	// A reply with an Age comes from a cache, and has the date on which it was stored.
	return Dated{date, sent, received}, err == nil && reply.Header.Get("Age") == ""
}
