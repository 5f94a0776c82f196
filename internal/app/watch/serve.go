package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/assay/assay/internal/base/network"
	"github.com/assay/assay/internal/measure/progress"
)

// DefaultListen is where the metrics are served unless the user says otherwise.
const DefaultListen = "127.0.0.1:9877"

const scrapeTimeout = 30 * time.Second

// listenAddress takes a missing host for loopback, not for every interface. It is empty for off.
func listenAddress(given string) (string, error) {
	if given == "off" {
		return "", nil
	} else if !strings.Contains(given, ":") {
		given = ":" + given
	}
	host, port, err := net.SplitHostPort(given)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return "", errors.New("--listen: write PORT, HOST:PORT or off, as in 9877 or 0.0.0.0:9877")
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

func (m *metrics) handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return mux
}

func serve(ctx context.Context, address string, m *metrics, notes *progress.Printer) (stop func(), err error) {
	listener, err := network.Listen(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w\nhint: choose another port, or --listen off", err)
	}
	notes.Note("serving metrics at http://%s/metrics", listener.Addr())
	server := &http.Server{Handler: m.handler(), ReadTimeout: scrapeTimeout, WriteTimeout: scrapeTimeout}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			notes.Note("warning: the metrics are no longer served: %v", err)
		}
	})
	return func() { _ = server.Close(); serving.Wait() }, nil
}
