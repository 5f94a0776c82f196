package line

import (
	"github.com/go-faster/jx"

	"github.com/assay/assay/loadgen/record"
)

// A field added to record.Record needs a row here and a line in Append. A test holds both to
// encoding/json.
var lineMembers = object(map[string]func(*jx.Decoder, *decoded) error{
	"id":                  func(d *jx.Decoder, v *decoded) error { return readText(d, &v.ID) },
	"seq":                 func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.Seq) },
	"session":             func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.Session) },
	"turn":                func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.Turn) },
	"phase":               func(d *jx.Decoder, v *decoded) error { return readText(d, &v.Phase) },
	"round":               func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.Round) },
	"block":               func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.Block) },
	"measured":            func(d *jx.Decoder, v *decoded) error { return readBool(d, &v.Measured) },
	"purpose":             func(d *jx.Decoder, v *decoded) error { return readText(d, &v.Purpose) },
	"tags":                func(d *jx.Decoder, v *decoded) error { return readList(d, &v.Tags, readText) },
	"status":              func(d *jx.Decoder, v *decoded) error { return readText(d, &v.Status) },
	"error":               func(d *jx.Decoder, v *decoded) error { return readText(d, &v.Error) },
	"cancelled_by":        func(d *jx.Decoder, v *decoded) error { return readText(d, &v.CancelledBy) },
	"http_status":         func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.HTTPStatus) },
	"retry_after_us":      func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.RetryAfterUS) },
	"finish_reason":       func(d *jx.Decoder, v *decoded) error { return readText(d, &v.FinishReason) },
	"reply_id":            func(d *jx.Decoder, v *decoded) error { return readText(d, &v.ReplyID) },
	"input_tokens":        func(d *jx.Decoder, v *decoded) error { return readNew(d, &v.InputTokens, readInt) },
	"cached_tokens":       func(d *jx.Decoder, v *decoded) error { return readNew(d, &v.CachedTokens, readInt) },
	"output_tokens":       func(d *jx.Decoder, v *decoded) error { return readNew(d, &v.OutputTokens, readInt) },
	"output_source":       func(d *jx.Decoder, v *decoded) error { return readText(d, &v.OutputSource) },
	"hidden_tokens":       func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.HiddenTokens) },
	"output_chars":        func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.OutputChars) },
	"asked_input_tokens":  func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.AskedInput) },
	"asked_output_tokens": func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.AskedOutput) },
	"natural_stop":        func(d *jx.Decoder, v *decoded) error { return readBool(d, &v.NaturalStop) },
	"reusable_tokens":     func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.ReusableTokens) },
	"planned_us":          func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.PlannedUS) },
	"sent_us":             func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.SentUS) },
	"unwritten":           func(d *jx.Decoder, v *decoded) error { return readBool(d, &v.Unwritten) },
	"lag":                 func(d *jx.Decoder, v *decoded) error { return lagMembers.read(d, &v.Lag) },
	"in_flight":           func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.InFlight) },
	"filling":             func(d *jx.Decoder, v *decoded) error { return readBool(d, &v.Filling) },
	"new_connection":      func(d *jx.Decoder, v *decoded) error { return readBool(d, &v.NewConnection) },
	"resent":              func(d *jx.Decoder, v *decoded) error { return readBool(d, &v.Resent) },
	"clock":               func(d *jx.Decoder, v *decoded) error { return readText(d, &v.Clock) },
	"headers_us":          func(d *jx.Decoder, v *decoded) error { return readNew(d, &v.HeadersUS, readInt) },
	"answer_us":           func(d *jx.Decoder, v *decoded) error { return readNew(d, &v.AnswerUS, readInt) },
	"finish_us":           func(d *jx.Decoder, v *decoded) error { return readNew(d, &v.FinishUS, readInt) },
	"end_us":              func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.EndUS) },
	"chunks_us":           func(d *jx.Decoder, v *decoded) error { return readList(d, &v.ChunksUS, readInt) },
	"chunk_tokens":        func(d *jx.Decoder, v *decoded) error { return readList(d, &v.ChunkTokens, readInt) },
	"chunk_tokens_source": func(d *jx.Decoder, v *decoded) error { return readText(d, &v.ChunkSource) },
	"merged_chunks":       func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.MergedChunks) },
	"batched_chunks":      func(d *jx.Decoder, v *decoded) error { return readInt(d, &v.BatchedChunks) },
	"doubts":              func(d *jx.Decoder, v *decoded) error { return readList(d, &v.Doubts, doubtMembers.read) },
	"server_timings":      func(d *jx.Decoder, v *decoded) error { return readList(d, &v.ServerTimings, timingMembers.read) },
	"answer":              func(d *jx.Decoder, v *decoded) error { return readNew(d, &v.Answer, answerMembers.read) },
	"ttft_ms":             func(d *jx.Decoder, v *decoded) error { return readNew(d, &v.TTFT, readFloat) },
	"e2e_ms":              func(d *jx.Decoder, v *decoded) error { return readNew(d, &v.E2E, readFloat) },
	"send_lag_ms":         func(d *jx.Decoder, v *decoded) error { return readNew(d, &v.SendLag, readFloat) },
})

var lagMembers = object(map[string]func(*jx.Decoder, *record.Lag) error{
	"cap_us":      func(d *jx.Decoder, v *record.Lag) error { return readInt(d, &v.CapUS) },
	"throttle_us": func(d *jx.Decoder, v *record.Lag) error { return readInt(d, &v.ThrottleUS) },
	"connect_us":  func(d *jx.Decoder, v *record.Lag) error { return readInt(d, &v.ConnectUS) },
	"client_us":   func(d *jx.Decoder, v *record.Lag) error { return readInt(d, &v.ClientUS) },
})

var doubtMembers = object(map[string]func(*jx.Decoder, *record.Doubt) error{
	"chunk": func(d *jx.Decoder, v *record.Doubt) error { return readInt(d, &v.Chunk) },
	"us":    func(d *jx.Decoder, v *record.Doubt) error { return readInt(d, &v.US) },
})

var timingMembers = object(map[string]func(*jx.Decoder, *record.ServerTiming) error{
	"field": func(d *jx.Decoder, v *record.ServerTiming) error { return readText(d, &v.Field) },
	"text":  func(d *jx.Decoder, v *record.ServerTiming) error { return readText(d, &v.Text) },
	"at_us": func(d *jx.Decoder, v *record.ServerTiming) error { return readInt(d, &v.AtUS) },
})

var answerMembers = object(map[string]func(*jx.Decoder, *record.Answer) error{
	"prompt":   func(d *jx.Decoder, v *record.Answer) error { return readText(d, &v.Prompt) },
	"expected": func(d *jx.Decoder, v *record.Answer) error { return readText(d, &v.Expected) },
	"text":     func(d *jx.Decoder, v *record.Answer) error { return readText(d, &v.Text) },
})
