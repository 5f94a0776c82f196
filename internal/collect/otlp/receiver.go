package otlp

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"mime"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip" // exporters may compress
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/assay/assay/internal/base/network"
)

// atOnce bounds the exports that are being read, and with them the receiver's memory.
const atOnce = 4

// A Receiver takes spans over gRPC and over HTTP, on one port.
type Receiver struct {
	each     func(*Span)
	listener net.Listener
	http     *http.Server
	grpc     *grpc.Server
	slots    chan struct{}

	mu      sync.Mutex
	refused int
	refusal error
}

// Listen starts a receiver at [HOST:]PORT, on loopback if there is no host. each may be called from
// several goroutines at once.
func Listen(ctx context.Context, address string, each func(*Span)) (*Receiver, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = "", address
	}
	if n, err := strconv.Atoi(port); err != nil || n < 1 || n > 65535 {
		return nil, errors.New("give the port that the server exports to, as in 4317 or 0.0.0.0:4317")
	}
	listener, err := network.Listen(ctx, net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, fmt.Errorf("%w\nhint: if a collector has that port, have it write a file, and give --otlp-file", err)
	}
	r := &Receiver{each: each, listener: listener, slots: make(chan struct{}, atOnce)}
	r.grpc = grpc.NewServer(grpc.MaxRecvMsgSize(MaxBatchBytes))
	r.grpc.RegisterService(&grpc.ServiceDesc{
		ServiceName: "opentelemetry.proto.collector.trace.v1.TraceService",
		Methods:     []grpc.MethodDesc{{MethodName: "Export", Handler: r.exportGRPC}},
	}, nil)
	r.http = &http.Server{
		Handler: http.HandlerFunc(r.serve), Protocols: new(http.Protocols), ErrorLog: log.New(io.Discard, "", 0),
		ReadTimeout: 30 * time.Second, IdleTimeout: time.Hour,
	}
	r.http.Protocols.SetHTTP1(true)
	r.http.Protocols.SetUnencryptedHTTP2(true)
	go r.http.Serve(listener) //nolint:errcheck // it ends with Close, and spans that never came are reported
	return r, nil
}

// Close gives the exports in progress a moment to be answered, so that they are not sent again.
func (r *Receiver) Close() {
	for range atOnce {
		select {
		case r.slots <- struct{}{}:
		case <-time.After(50 * time.Millisecond):
		}
	}
	_ = r.http.Close()
	_ = r.listener.Close() // in case Serve has yet to start
	r.grpc.Stop()
}

// Refused returns an error that describes the exports that could not be read, or nil.
func (r *Receiver) Refused() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refused == 0 {
		return nil
	}
	return fmt.Errorf("the receiver refused %d of the exports; the first: %w", r.refused, r.refusal)
}

func (r *Receiver) refuse(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refused++
	r.refusal = cmp.Or(r.refusal, err)
}

func (r *Receiver) serve(w http.ResponseWriter, req *http.Request) {
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-req.Context().Done():
		return
	}
	kind, _, _ := mime.ParseMediaType(req.Header.Get("Content-Type"))
	switch {
	case req.ProtoMajor == 2 && strings.HasPrefix(kind, "application/grpc"):
		r.grpc.ServeHTTP(w, req)
	// An exporter that is given a whole URL adds no path to it.
	case req.Method != http.MethodPost || req.URL.Path != "/v1/traces" && req.URL.Path != "/":
		http.Error(w, "only spans are taken: POST them to /v1/traces", http.StatusNotFound)
	default:
		if code, err := r.exportHTTP(w, req, kind); err != nil {
			r.refuse(err)
			http.Error(w, err.Error(), code)
		}
	}
}

// exportGRPC takes the export as an empty message, which keeps its bytes as they came.
func (r *Receiver) exportGRPC(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
	var export emptypb.Empty
	err := decode(&export)
	if err == nil {
		err = DecodeProto(export.ProtoReflect().GetUnknown(), r.each)
	}
	if err != nil {
		r.refuse(err)
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	return new(emptypb.Empty), nil
}

func (r *Receiver) exportHTTP(w http.ResponseWriter, req *http.Request, kind string) (code int, err error) {
	decode, reply := DecodeProto, ""
	if kind == "application/json" {
		decode, reply = DecodeJSON, "{}"
	} else if kind != "application/x-protobuf" {
		return http.StatusUnsupportedMediaType, errors.New("the Content-Type is neither application/x-protobuf nor application/json")
	}
	var body io.Reader = http.MaxBytesReader(w, req.Body, MaxBatchBytes+1)
	switch req.Header.Get("Content-Encoding") {
	case "", "identity":
	case "gzip":
		if body, err = gzip.NewReader(body); err != nil {
			return http.StatusBadRequest, err
		}
	default:
		return http.StatusUnsupportedMediaType, errors.New("the only compression taken is gzip")
	}
	data, err := readBatch(body)
	if err == nil {
		err = decode(data, r.each)
	}
	if errors.Is(err, errTooLarge) {
		return http.StatusRequestEntityTooLarge, err
	} else if err != nil {
		return http.StatusBadRequest, err
	}
	w.Header().Set("Content-Type", kind)
	_, _ = io.WriteString(w, reply) // the spans are in, whether or not the exporter hears so
	return http.StatusOK, nil
}

func readBatch(in io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(in, MaxBatchBytes+1))
	if len(data) > MaxBatchBytes {
		return nil, errTooLarge
	}
	return data, err
}
