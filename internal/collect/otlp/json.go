package otlp

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// OTLP's JSON has its ids in hex, where protobuf's own JSON has base64, so protojson cannot read it.
type jsonExport struct {
	ResourceSpans []struct {
		ScopeSpans []struct{ Spans []json.RawMessage }
	}
	// A collector may write every signal to one file.
	ResourceMetrics, ResourceLogs json.RawMessage
}

type jsonSpan struct {
	TraceID, SpanID, Name              string
	StartTimeUnixNano, EndTimeUnixNano json.Number
	Attributes                         []struct {
		Key   string
		Value struct {
			StringValue           *string
			IntValue, DoubleValue json.RawMessage
		}
	}
}

// DecodeJSON reads an export in JSON.
func DecodeJSON(data []byte, each func(*Span)) error {
	var export jsonExport
	if err := json.Unmarshal(data, &export); err != nil {
		return notOTLP(err)
	}
	if export.ResourceSpans == nil && export.ResourceMetrics == nil && export.ResourceLogs == nil && strings.Contains(string(data), `"`) {
		return errors.New("not OTLP in JSON: it has no resourceSpans")
	}
	for _, resource := range export.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, text := range scope.Spans {
				var in jsonSpan
				if err := json.Unmarshal(text, &in); err != nil {
					return notOTLP(err)
				}
				each(in.span())
			}
		}
	}
	return nil
}

func notOTLP(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("not OTLP in JSON: %s is not expected to be a JSON %s", strings.TrimSpace("the value "+wrong.Field), wrong.Value)
	}
	return fmt.Errorf("not OTLP in JSON: %w", err)
}

func (in *jsonSpan) span() *Span {
	s := &Span{
		TraceID: strings.ToLower(in.TraceID), SpanID: strings.ToLower(in.SpanID), Name: in.Name,
		Texts: map[string]string{}, Numbers: map[string]float64{},
	}
	// A time that is absent or not a whole number stays 0, which OTLP takes for unknown.
	s.Start, _ = in.StartTimeUnixNano.Int64()
	s.End, _ = in.EndTimeUnixNano.Int64()
	for _, a := range in.Attributes {
		if a.Value.StringValue != nil {
			s.Texts[a.Key] = *a.Value.StringValue
		}
		for _, number := range []json.RawMessage{a.Value.IntValue, a.Value.DoubleValue} {
			if v, err := strconv.ParseFloat(strings.Trim(string(number), `"`), 64); err == nil {
				s.Numbers[a.Key] = v
			}
		}
	}
	return s
}
