package loadgen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/internal/drive"
	"github.com/assay/assay/loadgen/internal/stream"
	"github.com/assay/assay/loadgen/internal/wire"
	"github.com/assay/assay/loadgen/record"
)

const (
	maxErrorBody    = 64 << 10
	maxMessageBytes = 1000
	// statusOverloaded is what Dynamo answers in place of 503.
	statusOverloaded = 529
)

// explain names the cause of an error on the wire. If the request was ended from this side, the
// error only follows from that, and the reason for ending it is given.
func (e *exchange) explain(ctx context.Context, err error) *stream.Failure {
	fail := func(status record.Status, format string, args ...any) *stream.Failure {
		return &stream.Failure{Status: status, Message: fmt.Sprintf(format, args...)}
	}
	reached := "after 0 chunks"
	if e.rec.Unstreamed {
		reached = "before the reply was whole"
	} else if e.reader != nil {
		reached = fmt.Sprintf("after %d chunks", e.reader.Chunks())
	}
	config := &e.client.config
	switch cause := cmp.Or(context.Cause(ctx), err); {
	case errors.Is(cause, errPlannedCancel):
		e.rec.CancelledBy = record.ByPlan
		return fail(record.Cancelled, "")
	case errors.Is(cause, drive.ErrDrained):
		e.rec.CancelledBy = record.ByDrain
		return fail(record.Cancelled, "%v", cause)
	case e.trace.Sent.IsZero() && (errors.Is(cause, errTimeout) || errors.Is(cause, errStalled)):
		return fail(record.NoConnect, "no connection within %v", min(config.Timeout, config.StallTimeout))
	case errors.Is(cause, errTimeout):
		return fail(record.Timeout, "not finished within %v, %s", config.Timeout, reached)
	case errors.Is(cause, errStalled):
		return fail(record.Stalled, "the server was silent for %v, %s", config.StallTimeout, reached)
	case errors.Is(cause, errLingering):
		return fail(record.CutStream, "the stream ended %s with no finish reason", reached)
	case ctx.Err() != nil:
		e.rec.CancelledBy = record.ByStop
		return fail(record.Cancelled, "the load was stopped")
	case exhausted(err):
		return fail(record.ClientLimit, "the client, not the server, is at a limit: %v", err)
	case e.trace.Sent.IsZero(), e.reply == nil && wire.Alerted(err):
		return fail(record.NoConnect, "%v", err)
	case errors.Is(err, wire.ErrFraming):
		return fail(record.BadStream, "%v", err)
	case e.reply == nil:
		return fail(record.CutStream, "the connection ended before any reply: %v", err)
	}
	return fail(record.CutStream, "the connection ended %s: %v", reached, err)
}

// Windows has numbers of its own for running out of sockets, ports and buffers.
var exhaustion = []syscall.Errno{
	syscall.EMFILE, syscall.ENFILE, syscall.EADDRNOTAVAIL, syscall.ENOBUFS, syscall.ENOMEM, 10024, 10048, 10055,
}

func exhausted(err error) bool {
	// The resolver keeps only the text of the error that stopped it.
	return slices.ContainsFunc(exhaustion, func(errno syscall.Errno) bool { return errors.Is(err, errno) }) ||
		strings.Contains(err.Error(), syscall.EMFILE.Error())
}

// refusal reads a reply whose status is not 200.
func (e *exchange) refusal(head *http.Response) *stream.Failure {
	e.watchdog.linger(lingerForUsage)
	var body []byte
	for len(body) < maxErrorBody {
		p, err := e.reply.Next()
		if err != nil {
			break
		}
		body = append(body, p...)
	}
	failure := &stream.Failure{Status: record.HTTPError, Message: "HTTP " + head.Status}
	if message := protocol.ErrorText(body); message != "" {
		failure.Message += ": " + message
	}
	if to := head.Header.Get("Location"); to != "" {
		to, _, _ = strings.Cut(to, "?")
		failure.Message += " (redirected to " + to + ")"
	}
	switch head.StatusCode {
	case http.StatusTooManyRequests:
		failure.Status = record.RateLimited
	case http.StatusServiceUnavailable, statusOverloaded:
		failure.Status = record.Unavailable
	default:
		return failure
	}
	pause := retryAfter(head.Header, time.Now())
	if pause == 0 && failure.Status == record.RateLimited {
		pause = limitReset(head.Header, time.Now())
	}
	e.rec.RetryAfterUS = pause.Microseconds()
	return failure
}

func isEventStream(head *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(head.Header.Get("Content-Type")), "text/event-stream")
}

// tidy makes a server's text fit for a record. Secrets go first, so that the cut cannot leave half of one.
func (c *Client) tidy(text string) string {
	text = c.redact(text)
	if len(text) > maxMessageBytes {
		text = text[:maxMessageBytes] + "…"
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

func (c *Client) redact(text string) string {
	if c.config.Redact == nil || text == "" {
		return text
	}
	return c.config.Redact(text)
}
