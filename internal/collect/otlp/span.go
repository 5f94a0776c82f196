// Package otlp reads OpenTelemetry spans: from exporters, over gRPC or HTTP, and from files.
// It hands them on one at a time, and keeps none.
package otlp

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

const (
	// MaxBatchBytes limits one export, uncompressed.
	MaxBatchBytes = 16 << 20
	maxSpanBytes  = 1 << 20
)

var errTooLarge = fmt.Errorf("a batch of spans is larger than %d MiB", MaxBatchBytes>>20)

// A Span has its ids in hex, and its times in nanoseconds on the exporter's wall clock.
type Span struct {
	TraceID, SpanID string
	Name            string
	Start, End      int64
	Texts           map[string]string
	Numbers         map[string]float64
}

// The field numbers that lead from an export to its spans: resource_spans, scope_spans, spans.
var pathToSpans = []protowire.Number{1, 2, 2}

// DecodeProto reads an export in protobuf.
func DecodeProto(data []byte, each func(*Span)) error { return walk(data, pathToSpans, each) }

// walk unpacks one span at a time, since a whole batch takes many times its size in memory.
func walk(data []byte, path []protowire.Number, each func(*Span)) error {
	if len(path) == 0 {
		return decodeSpan(data, each)
	}
	for len(data) > 0 {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return errors.New("not OTLP in protobuf, or cut short")
		}
		if number == path[0] && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(data)
			inner, _ := protowire.ConsumeBytes(data[tag:])
			if err := walk(inner, path[1:], each); err != nil {
				return err
			}
		}
		data = data[size:]
	}
	return nil
}

func decodeSpan(data []byte, each func(*Span)) error {
	var in trace.Span
	if len(data) > maxSpanBytes {
		each(&Span{}) // it counts, but no span of a request's times is this large
		return nil
	}
	if err := proto.Unmarshal(data, &in); err != nil {
		return errors.New("a span is not OTLP in protobuf")
	}
	s := &Span{
		TraceID: hex.EncodeToString(in.TraceId), SpanID: hex.EncodeToString(in.SpanId), Name: in.Name,
		Start: int64(in.StartTimeUnixNano), End: int64(in.EndTimeUnixNano), Texts: map[string]string{}, Numbers: map[string]float64{},
	}
	for _, a := range in.Attributes {
		switch v := a.GetValue().GetValue().(type) {
		case *common.AnyValue_StringValue:
			s.Texts[a.Key] = v.StringValue
		case *common.AnyValue_DoubleValue:
			s.Numbers[a.Key] = v.DoubleValue
		case *common.AnyValue_IntValue:
			s.Numbers[a.Key] = float64(v.IntValue)
		}
	}
	each(s)
	return nil
}

// IsProto reports whether a file that starts with head is in protobuf, as opposed to text.
func IsProto(head []byte) bool {
	switch {
	case len(head) < 4:
		return false
	case head[0] == 0: // the length of a collector's first batch
		return true
	}
	// An export starts with the byte of a line feed, and soon has bytes that text does not.
	return head[0] == '\n' && bytes.ContainsFunc(head, func(c rune) bool { return c < ' ' && c != '\n' && c != '\r' && c != '\t' })
}

// ReadProto reads one export, or the batches of a collector's file, each after its length.
func ReadProto(in *bufio.Reader, each func(*Span)) error {
	if head, _ := in.Peek(1); len(head) == 0 || head[0] != 0 {
		data, err := readBatch(in)
		if err != nil {
			return err
		}
		return DecodeProto(data, each)
	}
	for n := 1; ; n++ {
		var size uint32
		if err := binary.Read(in, binary.BigEndian, &size); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("batch %d: %w", n, err)
		}
		data, err := readBatch(io.LimitReader(in, int64(size)))
		if err == nil && len(data) < int(size) {
			err = io.ErrUnexpectedEOF
		}
		if err == nil {
			err = DecodeProto(data, each)
		}
		if err != nil {
			return fmt.Errorf("batch %d: %w", n, err)
		}
	}
}
