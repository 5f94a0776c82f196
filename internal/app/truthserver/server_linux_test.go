package truthserver

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	openai "github.com/sashabaranov/go-openai"
)

const milli = int64(time.Millisecond)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stampingListener returns once stamps work, since the kernel turns them on
// some time after the first socket asks. It gives a connection's two ends.
func stampingListener(t *testing.T) (net.Listener, net.Conn, *stampedConn) {
	ln, err := listenStamped()
	must(t, err)
	t.Cleanup(func() { ln.Close() })
	client, err := net.Dial("tcp", ln.Addr().String())
	must(t, err)
	t.Cleanup(func() { client.Close() })
	accepted, err := ln.Accept()
	must(t, err)
	t.Cleanup(func() { accepted.Close() })
	conn := &stampedConn{TCPConn: accepted.(*net.TCPConn)}
	for range 1000 {
		_, writeErr := client.Write([]byte{0})
		_, readErr := conn.Read(make([]byte, 1))
		must(t, errors.Join(writeErr, readErr))
		if conn.received != 0 {
			return ln, client, conn
		}
		time.Sleep(5 * time.Millisecond)
	}
	t.Skip("this kernel gives no receive stamps on TCP")
	return nil, nil, nil
}

func TestStampIsOfReceiptNotOfReading(t *testing.T) {
	_, client, conn := stampingListener(t)
	before := time.Now().UnixNano()
	_, err := client.Write([]byte("ab"))
	must(t, err)
	_, err = conn.Read(make([]byte, 1)) // both bytes have come by now
	must(t, err)
	seen := time.Now().UnixNano()
	time.Sleep(time.Millisecond)
	_, err = conn.Read(make([]byte, 1))
	must(t, err)
	if conn.received < before || conn.received > seen {
		t.Errorf("stamp %d is outside %d to %d", conn.received, before, seen)
	}
}

type withID struct{ http.RoundTripper }

func (w withID) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("X-Request-Id", "id")
	return w.RoundTripper.RoundTrip(r)
}

func TestServerStreamsAndKeepsTheTruth(t *testing.T) {
	for _, c := range []struct {
		scheme string
		http2  bool
	}{{"http", false}, {"https", false}, {"http", true}, {"https", true}} {
		scheme := c.scheme
		ln, _, _ := stampingListener(t)
		s, roots := &server{Settings: Settings{First: 5 * time.Millisecond, Gap: time.Millisecond, Keep: true}}, x509.NewCertPool()
		if scheme == "https" {
			cfg, cert, err := selfSigned()
			must(t, err)
			s.tls = cfg
			roots.AppendCertsFromPEM(cert)
		}
		stopped := make(chan error)
		go func() { stopped <- s.serve(ln) }()
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, Protocols: new(http.Protocols)}
		transport.Protocols.SetHTTP1(!c.http2)
		transport.Protocols.SetHTTP2(c.http2)
		transport.Protocols.SetUnencryptedHTTP2(c.http2)
		cfg := openai.DefaultConfig("")
		cfg.BaseURL, cfg.HTTPClient = scheme+"://"+ln.Addr().String()+"/v1", &http.Client{Transport: withID{transport}}
		client := openai.NewClientWithConfig(cfg)

		_, err := client.ListModels(t.Context()) // an earlier request, whose stamp must not linger
		must(t, err)
		before := time.Now().UnixNano()
		text, usage := chat(t, client)
		after := time.Now().UnixNano()
		transport.CloseIdleConnections()
		ln.Close()
		<-stopped

		if text != " word word word" || usage == nil || usage.PromptTokens != 2 || usage.CompletionTokens != 3 {
			t.Errorf("%+v: got %q with usage %+v", c, text, usage)
		}
		got := s.records[0]
		if got.ID != "id" || len(got.Writes) != 3 || got.Arrived < before || got.Ended() > after ||
			got.Writes[0]-got.Arrived < 4*milli || got.Writes[1]-got.Arrived < 5*milli || got.Ended()-got.Arrived < 6*milli {
			t.Errorf("%+v: truth %+v, of a request from %d to %d", c, got, before, after)
		}
	}
}

func chat(t *testing.T, client *openai.Client) (text string, usage *openai.Usage) {
	stream, err := client.CreateChatCompletionStream(t.Context(), openai.ChatCompletionRequest{
		Model: "truth", MaxCompletionTokens: 3, Messages: []openai.ChatCompletionMessage{{Role: "user", Content: "two words"}},
	})
	must(t, err)
	defer stream.Close()
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return text, usage
		}
		must(t, err)
		for _, c := range chunk.Choices {
			text += c.Delta.Content
		}
		usage = chunk.Usage
	}
}
