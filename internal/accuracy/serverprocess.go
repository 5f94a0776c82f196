package main

import (
	"bufio"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"time"
)

// serveArg makes this program the server, which needs a process of its own to
// have a core of its own. The next argument is its serverSettings, in JSON.
const serveArg = "truth-server"

type serverSettings struct {
	First, Gap time.Duration
	// With a CAFile the server speaks TLS, and writes its certificate there.
	CAFile string
	Record bool
}

// serveUntilEOF prints the server's URL, serves until stdin ends, and then prints its records.
func serveUntilEOF(encoded string, stdin io.Reader, stdout io.Writer) error {
	var settings serverSettings
	if err := json.Unmarshal([]byte(encoded), &settings); err != nil {
		return err
	}
	// A collection between a token's stamp and its write would count as Assay's error.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(512 << 20)

	s, scheme := &server{first: settings.First, gap: settings.Gap, forgetful: !settings.Record}, "http"
	if settings.CAFile != "" {
		cfg, cert, err := selfSigned()
		if err != nil {
			return err
		}
		if err := os.WriteFile(settings.CAFile, cert, 0o600); err != nil {
			return err
		}
		s.tls, scheme = cfg, "https"
	}
	ln, err := listenStamped()
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "%s://%s\n", scheme, ln.Addr())
	go func() {
		_, _ = io.Copy(io.Discard, stdin) // an error, too, means that the driver is done
		ln.Close()
	}()
	if err := s.serve(ln); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return json.NewEncoder(stdout).Encode(s.truths)
}

func selfSigned() (*tls.Config, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "assay accuracy"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return nil, nil, err
	}
	cfg := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	return cfg, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), nil
}

// serverProcess is the driver's end of serveUntilEOF.
type serverProcess struct {
	url    string
	cmd    *exec.Cmd
	stdin  io.Closer
	stdout *bufio.Reader
}

func startServer(ctx context.Context, core int, settings serverSettings) (*serverProcess, error) {
	encoded, err := json.Marshal(settings)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &serverProcess{cmd: exec.CommandContext(ctx, self, serveArg, string(encoded))}
	p.cmd.Env, p.cmd.Stderr = []string{}, os.Stderr
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := startOnCore(p.cmd, core); err != nil {
		return nil, err
	}
	p.stdout = bufio.NewReader(stdout)
	line, err := p.stdout.ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("the server did not start: %w", errors.Join(err, p.cmd.Wait()))
	}
	p.url = strings.TrimSpace(line)
	return p, nil
}

// stop ends the server and returns its records as JSON.
func (p *serverProcess) stop() ([]byte, error) {
	p.stdin.Close()
	data, err := io.ReadAll(p.stdout)
	if err := errors.Join(err, p.cmd.Wait()); err != nil {
		return nil, fmt.Errorf("the server failed: %w", err)
	}
	return data, nil
}
