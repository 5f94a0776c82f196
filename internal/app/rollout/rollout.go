// Package rollout duels a canary against the stable service when a rollout's controller asks. A request
// only names a revision: the servers, the load and the policy are fixed when the listener starts.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"time"

	"golang.org/x/net/netutil"

	"github.com/assay/assay/internal/app/interleave"
	"github.com/assay/assay/internal/base/network"
)

const (
	maxKeep         = 1000
	mostConnections = 256
	// patience is for a request to arrive, and for the last answers to leave. An answer may take as long as a duel.
	patience = 10 * time.Second
)

// Options say where to listen, and what to keep.
type Options struct {
	// Listen is PORT or HOST:PORT.
	Listen string
	// Dir holds the last Keep duels.
	Dir  string
	Keep int
	// Verdicts gets a line for each duel that has one.
	Verdicts io.Writer
}

// Serve answers until ctx ends, which also stops a duel that is under way.
func Serve(ctx context.Context, duel interleave.Duel, o Options) error {
	address, ok := network.ListenAddress(o.Listen)
	switch {
	case !ok:
		return errors.New("--listen: write PORT or HOST:PORT, as in 9878 or 0.0.0.0:9878")
	case o.Keep < 1 || o.Keep > maxKeep:
		return fmt.Errorf("--keep is %d: give a number from 1 to %d", o.Keep, maxKeep)
	case duel.Signer.Fingerprint() == "":
		return errors.New("--listen cannot sign keyless, since it must know its own verdicts again\nhint: give --key")
	}
	if err := placed(duel, filepath.Join(o.Dir, "preflight"), "").Check(); err != nil {
		return err
	}
	kept, err := openShelf(o.Dir, o.Keep)
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	defer kept.close()
	listener, err := network.Listen(ctx, address)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}

	ctx, stop := context.WithCancel(ctx)
	r := &referee{duel: duel, shelf: kept, notes: duel.Baseline.Progress, verdicts: o.Verdicts}
	q := &queue{ctx: ctx, decide: r.decide}
	defer q.wait()
	defer stop()
	server := &http.Server{Handler: routes(q.ask), ReadTimeout: patience, MaxHeaderBytes: mostBytes}
	defer server.Close()
	r.notes.Note("listening at http://%s, and keeping the last %d duels in %s", listener.Addr(), o.Keep, o.Dir)
	broken := make(chan error, 1)
	go func() { broken <- server.Serve(netutil.LimitListener(listener, mostConnections)) }()
	select {
	case err := <-broken:
		return fmt.Errorf("--listen: %w", err)
	case <-ctx.Done():
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	_ = server.Shutdown(leaving) // A caller that is cut off asks again.
	return nil
}
