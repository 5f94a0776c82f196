package truthserver

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
)

func (s *server) serveHTTP1(l link) {
	w := &http1Replier{link: l}
	for {
		if _, err := l.in.Peek(1); err != nil {
			return
		}
		arrived := l.raw.received // of the read that brought the request's first byte
		r, err := http.ReadRequest(l.in)
		if err != nil {
			return
		}
		body, err := io.ReadAll(r.Body)
		if err != nil || s.answer(w, request{r.Method, r.URL.Path, r.Header.Get("X-Request-Id"), body, arrived}) != nil || r.Close {
			return
		}
	}
}

type http1Replier struct {
	link
	out       []byte
	streaming bool
}

func (w *http1Replier) whole(status int, body []byte) (int64, error) {
	w.out = fmt.Appendf(w.out[:0], "HTTP/1.1 %d %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n", status, http.StatusText(status), len(body))
	w.out = append(w.out, body...)
	return w.write(w.out)
}

func (w *http1Replier) events(events []string, last bool) (int64, error) {
	b := w.out[:0]
	if !w.streaming {
		b = append(b, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"...)
	}
	for _, event := range events {
		b = append(strconv.AppendInt(b, int64(len(event)), 16), "\r\n"...)
		b = append(append(b, event...), "\r\n"...)
	}
	if last {
		b = append(b, "0\r\n\r\n"...)
	}
	w.out, w.streaming = b, !last
	return w.write(b)
}
