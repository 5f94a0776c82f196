package endpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/target/service"
)

const (
	maxKeyBytes       = 64 << 10
	keyCommandTimeout = 30 * time.Second
	// How often a key is read again, unless the user says.
	fileRefresh, commandRefresh = time.Second, time.Minute
	// refusalRest keeps a key that stays wrong from having its command run for every request.
	refusalRest = time.Second
)

// A renewedKey is an API key that is read again while a run goes on, off the path of the requests.
type renewedKey struct {
	endpoint *Endpoint
	source   string // in words, which never quote a command
	read     func(context.Context) ([]byte, error)
	every    time.Duration
	current  atomic.Pointer[keyLine]

	mu sync.Mutex // held while reading
	// inVain is when a refusal last had the key read, and it was no other.
	inVain   time.Time
	failures int // in a row
	err      error
}

type keyLine struct{ name, value string }

func (e *Endpoint) checkKeySource(otherGiven bool) error {
	name, _ := e.keyHeader("")
	switch {
	case otherGiven || e.KeyFile != "" && e.KeyCommand != "" || e.header.Get(name) != "" || e.header.Get(e.Protocol.KeyHeader) != "" && e.KeyHeader == "":
		return errors.New("the API key is given in two ways\nhint: keep one of the variable, the file, the command, the header and the URL's password")
	case e.KeyRefresh < 0:
		return errors.New("the time after which to read the API key again is negative")
	case e.KeyFile != "":
		e.renewed = &renewedKey{endpoint: e, source: "its file", read: e.readKeyFile, every: cmp.Or(e.KeyRefresh, fileRefresh)}
	default:
		e.renewed = &renewedKey{endpoint: e, source: "its command", read: e.runKeyCommand, every: cmp.Or(e.KeyRefresh, commandRefresh)}
	}
	return nil
}

// readKeyFile names no path in its errors, since that may be a key in the wrong place.
func (e *Endpoint) readKeyFile(context.Context) ([]byte, error) {
	data, err := textfile.ReadRegular(e.KeyFile, maxKeyBytes)
	return data, textfile.WithoutPath(err)
}

func (e *Endpoint) runKeyCommand(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, keyCommandTimeout, fmt.Errorf("it took over %v", keyCommandTimeout))
	defer cancel()
	key, complaints, err := service.Output(ctx, e.KeyCommand, maxKeyBytes+1)
	if err != nil {
		var printed secret.Set
		printed.Add(string(key))
		return nil, errors.New(strings.TrimSuffix(err.Error()+": "+e.excerpt(secret.CommandOutput(e.KeyCommand, printed.Redact(string(complaints)))), ": "))
	}
	if len(key) > maxKeyBytes {
		return nil, fmt.Errorf("it printed more than %d KiB", maxKeyBytes>>10)
	}
	return key, nil
}

// RenewKey reads a key that comes from a file or a command, and goes on doing so until stop is called.
// That returns an error if the key could not be kept fresh.
func (e *Endpoint) RenewKey(ctx context.Context) (stop func() error, err error) {
	k := e.renewed
	if k == nil {
		return func() error { return nil }, nil
	}
	if err := k.load(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(k.every):
			}
			k.mu.Lock()
			k.reload(ctx)
			k.mu.Unlock()
		}
	})
	return func() error {
		cancel()
		running.Wait()
		k.mu.Lock()
		defer k.mu.Unlock()
		return k.err
	}, nil
}

// load makes the key a secret before anything can send it.
func (k *renewedKey) load(ctx context.Context) error {
	data, err := k.read(ctx)
	var key string
	if err == nil {
		key, err = parseKey(data)
	}
	if err != nil {
		return fmt.Errorf("cannot read the API key from %s: %w", k.source, err)
	}
	var line keyLine
	line.name, line.value = k.endpoint.keyHeader(key)
	if old := k.current.Load(); old == nil || *old != line {
		k.endpoint.Secrets.Add(key)
		k.current.Store(&line)
	}
	return nil
}

func parseKey(data []byte) (string, error) {
	text, err := textfile.Decode(data)
	key := strings.TrimPrefix(strings.TrimSpace(text), "Bearer ")
	switch {
	case err != nil || !httpguts.ValidHeaderFieldValue(key):
		return "", errors.New("it must give the key alone, on one line")
	case key == "":
		return "", errors.New("it is empty")
	}
	return key, nil
}

// reload keeps the old key after a failure. One alone is not told of, since a file may be caught half written.
func (k *renewedKey) reload(ctx context.Context) {
	err := k.load(ctx)
	switch {
	case err == nil:
		k.failures = 0
	case ctx.Err() == nil:
		k.failures++
		if k.failures > 1 {
			k.err = err
		}
	}
}

// Header returns the latest key's header, or no name if there is none.
func (k *renewedKey) Header() (name, value string) {
	if k == nil || k.current.Load() == nil {
		return "", ""
	}
	line := k.current.Load()
	return line.name, line.value
}

// Refused reads the key at once, unless it has changed since it had that value.
func (k *renewedKey) Refused(ctx context.Context, value string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, now := k.Header(); now != value || time.Since(k.inVain) < refusalRest {
		return
	}
	k.reload(ctx)
	if _, now := k.Header(); now == value {
		k.inVain = time.Now()
	}
}
