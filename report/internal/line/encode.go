package line

import (
	"encoding/json"
	"strconv"

	"github.com/assay/assay/loadgen/record"
)

// Append appends r's line, with its newline. It runs beside the streams being timed, so it is
// written out by hand and allocates only for text that needs escaping.
func Append(b []byte, r *record.Record) []byte {
	b = text(append(b, `{"id":`...), r.ID)
	b = number(b, `,"seq":`, r.Seq)
	b = number(b, `,"session":`, r.Session)
	b = number(b, `,"turn":`, r.Turn)
	b = text(append(b, `,"phase":`...), r.Phase)
	b = number(b, `,"round":`, r.Round)
	b = nonzero(b, `,"block":`, r.Block)
	b = strconv.AppendBool(append(b, `,"measured":`...), r.Measured)
	b = text(append(b, `,"purpose":`...), string(r.Purpose))
	if len(r.Tags) > 0 {
		b = append(b, `,"tags":[`...)
		for _, tag := range r.Tags {
			b = append(text(b, tag), ',')
		}
		b[len(b)-1] = ']'
	}
	b = appendOutcome(b, r)
	b = appendTokens(b, r)
	b = appendSending(b, r)
	b = appendStream(b, r)
	if len(r.ServerTimings) > 0 {
		b = append(b, `,"server_timings":[`...)
		for _, t := range r.ServerTimings {
			b = text(append(text(append(b, `{"field":`...), t.Field), `,"text":`...), t.Text)
			b = append(nonzero(b, `,"at_us":`, t.AtUS), "},"...)
		}
		b[len(b)-1] = ']'
	}
	if a := r.Answer; a != nil {
		b = text(append(b, `,"answer":{"prompt":`...), a.Prompt)
		b = nonempty(b, `,"expected":`, a.Expected)
		b = append(text(append(b, `,"text":`...), a.Text), '}')
	}
	if r.Error == "" {
		b = append(b, `,"error":null`...)
	}
	b = nonempty(b, `,"error":`, r.Error)
	b = millis(b, `,"ttft_ms":`, TTFT, r)
	b = millis(b, `,"e2e_ms":`, E2E, r)
	b = millis(b, `,"send_lag_ms":`, SendLag, r)
	return append(b, "}\n"...)
}

func appendOutcome(b []byte, r *record.Record) []byte {
	b = text(append(b, `,"status":`...), string(r.Status))
	b = nonempty(b, `,"cancelled_by":`, r.CancelledBy)
	b = nonzero(b, `,"http_status":`, r.HTTPStatus)
	b = nonzero(b, `,"retry_after_us":`, r.RetryAfterUS)
	b = nonempty(b, `,"finish_reason":`, r.FinishReason)
	return nonempty(b, `,"reply_id":`, r.ReplyID)
}

func appendTokens(b []byte, r *record.Record) []byte {
	b = nullable(b, `,"input_tokens":`, r.InputTokens)
	b = nullable(b, `,"cached_tokens":`, r.CachedTokens)
	b = nullable(b, `,"output_tokens":`, r.OutputTokens)
	b = nonempty(b, `,"output_source":`, r.OutputSource)
	b = nonzero(b, `,"hidden_tokens":`, r.HiddenTokens)
	b = nonzero(b, `,"output_chars":`, r.OutputChars)
	b = nonzero(b, `,"asked_input_tokens":`, r.AskedInput)
	b = nonzero(b, `,"asked_output_tokens":`, r.AskedOutput)
	b = flag(b, `,"natural_stop":true`, r.NaturalStop)
	return nonzero(b, `,"reusable_tokens":`, r.ReusableTokens)
}

func appendSending(b []byte, r *record.Record) []byte {
	b = number(b, `,"planned_us":`, r.PlannedUS)
	b = number(b, `,"sent_us":`, r.SentUS)
	b = flag(b, `,"unwritten":true`, r.Unwritten)
	b = append(b, `,"lag":`...)
	brace := len(b)
	b = nonzero(b, `,"cap_us":`, r.Lag.CapUS)
	b = nonzero(b, `,"throttle_us":`, r.Lag.ThrottleUS)
	b = nonzero(b, `,"connect_us":`, r.Lag.ConnectUS)
	b = append(number(b, `,"client_us":`, r.Lag.ClientUS), '}')
	b[brace] = '{'
	b = number(b, `,"in_flight":`, r.InFlight)
	b = flag(b, `,"filling":true`, r.Filling)
	b = flag(b, `,"new_connection":true`, r.NewConnection)
	return flag(b, `,"resent":true`, r.Resent)
}

func appendStream(b []byte, r *record.Record) []byte {
	b = nonempty(b, `,"clock":`, r.Clock)
	b = optional(b, `,"headers_us":`, r.HeadersUS)
	b = optional(b, `,"answer_us":`, r.AnswerUS)
	b = optional(b, `,"finish_us":`, r.FinishUS)
	b = number(b, `,"end_us":`, r.EndUS)
	b = numbers(b, `,"chunks_us":[`, r.ChunksUS)
	if len(r.ChunkTokens) > 0 {
		b = numbers(b, `,"chunk_tokens":[`, r.ChunkTokens)
	}
	b = nonempty(b, `,"chunk_tokens_source":`, r.ChunkSource)
	b = nonzero(b, `,"merged_chunks":`, r.MergedChunks)
	b = nonzero(b, `,"batched_chunks":`, r.BatchedChunks)
	if len(r.Doubts) > 0 {
		b = append(b, `,"doubts":[`...)
		for _, d := range r.Doubts {
			b = append(number(number(b, `{"chunk":`, d.Chunk), `,"us":`, d.US), "},"...)
		}
		b[len(b)-1] = ']'
	}
	return b
}

type integer interface{ int | int64 }

func number[T integer](b []byte, key string, v T) []byte {
	return strconv.AppendInt(append(b, key...), int64(v), 10)
}

func nonzero[T integer](b []byte, key string, v T) []byte {
	if v == 0 {
		return b
	}
	return number(b, key, v)
}

func optional(b []byte, key string, v *int64) []byte {
	if v == nil {
		return b
	}
	return number(b, key, *v)
}

func nullable(b []byte, key string, v *int) []byte {
	if v == nil {
		return append(append(b, key...), "null"...)
	}
	return number(b, key, *v)
}

func numbers[T integer](b []byte, key string, values []T) []byte {
	b = append(b, key...)
	for i, v := range values {
		if i > 0 {
			b = append(b, ',')
		}
		b = strconv.AppendInt(b, int64(v), 10)
	}
	return append(b, ']')
}

func flag(b []byte, member string, set bool) []byte {
	if !set {
		return b
	}
	return append(b, member...)
}

func nonempty[T ~string](b []byte, key string, s T) []byte {
	if s == "" {
		return b
	}
	return text(append(b, key...), string(s))
}

func text(b []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			quoted, _ := json.Marshal(s) // a string always marshals
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}

func millis(b []byte, key string, figure func(*record.Record) (int64, bool), r *record.Record) []byte {
	b = append(b, key...)
	us, known := figure(r)
	if !known {
		return append(b, "null"...)
	}
	return strconv.AppendFloat(b, float64(us)/1000, 'f', -1, 64)
}
