package truthserver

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

// Arg, as a program's first argument, asks it to call Serve with the second. The server needs a
// process of its own, so that its work does not delay the client's.
const Arg = "truth-server"

// Settings give the wait for the first token, and between tokens.
type Settings struct {
	First, Gap time.Duration
	// With a CAFile the server speaks TLS, and writes its certificate there.
	CAFile string
	// Keep makes the server keep its records. Without it, Stop returns none.
	Keep bool
}

// Serve prints the server's URL, serves until stdin ends, and then prints its records.
func Serve(encoded string, stdin io.Reader, stdout io.Writer) error {
	s := new(server)
	if err := json.Unmarshal([]byte(encoded), &s.Settings); err != nil {
		return err
	}
	// A garbage collection between a token's stamp and its write would count as Assay's error.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(512 << 20)

	scheme := "http"
	if s.CAFile != "" {
		cfg, cert, err := selfSigned()
		if err != nil {
			return err
		}
		if err := os.WriteFile(s.CAFile, cert, 0o600); err != nil {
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
	return json.NewEncoder(stdout).Encode(s.records)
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
	cfg := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}, NextProtos: []string{"http/1.1", "h2"}}
	return cfg, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), nil
}

// A Process is the driver's end of Serve.
type Process struct {
	URL    string
	cmd    *exec.Cmd
	stdin  io.Closer
	stdout *bufio.Reader
}

// Start runs this program again, as the server. It is started by start, such as (*exec.Cmd).Start.
func Start(ctx context.Context, settings Settings, start func(*exec.Cmd) error) (*Process, error) {
	encoded, err := json.Marshal(settings)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &Process{cmd: exec.CommandContext(ctx, self, Arg, string(encoded))}
	p.cmd.Env = []string{"SYSTEMROOT=" + os.Getenv("SYSTEMROOT")} // Windows needs it for sockets
	p.cmd.Stderr = os.Stderr
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := start(p.cmd); err != nil {
		return nil, err
	}
	p.stdout = bufio.NewReader(stdout)
	line, err := p.stdout.ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("the server did not start: %w", errors.Join(err, p.cmd.Wait()))
	}
	p.URL = strings.TrimSpace(line)
	return p, nil
}

// Stop ends the server, once every client has left, and returns its records and the CPU time that it took.
func (p *Process) Stop() (records []Record, cpu time.Duration, _ error) {
	p.stdin.Close()
	data, err := io.ReadAll(p.stdout)
	if err := errors.Join(err, p.cmd.Wait(), json.Unmarshal(data, &records)); err != nil {
		return nil, 0, fmt.Errorf("the server failed: %w", err)
	}
	return records, p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime(), nil
}
