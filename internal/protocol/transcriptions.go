package protocol

import (
	"bytes"
	"cmp"
	"errors"
	"mime/multipart"
	"net/http"
	"net/textproto"

	"github.com/go-faster/jx"

	"github.com/assay/assay/internal/protocol/provider"
	"github.com/assay/assay/loadgen/record"
)

// boundary is the same in every form, so that the header is too.
const boundary = "assay-5c1d7e0b93f24a68b7d1e6094c3a8f25"

func init() {
	register(&Protocol{
		API: record.Transcriptions, Route: "/audio/transcriptions",
		KeyHeader: "Authorization", KeyPrefix: "Bearer ",
		Header:     http.Header{"Accept": {"text/event-stream"}, "Content-Type": {"multipart/form-data; boundary=" + boundary}},
		EncodeBody: encodeForm, Transcribes: true, TakesAudio: true,
		Cap: "max_completion_tokens", NaturalStop: true, StreamOptions: true,
		Streams: true, Decode: decodeTranscript, DecodeWhole: decodeWholeTranscript,
	})
}

// encodeForm sends a request's last audio, and none of its text. It writes into memory, which cannot fail.
func encodeForm(p *Protocol, model string, r *record.Request, objects [][]byte) []byte {
	var audio record.Media
	for _, message := range r.Messages {
		for _, m := range message.Media {
			if !m.IsImage() {
				audio = m
			}
		}
	}
	body := bytes.NewBuffer(make([]byte, 0, len(audio.Data)+2048))
	form := multipart.NewWriter(body)
	_ = form.SetBoundary(boundary)
	_ = form.WriteField("model", cmp.Or(r.Model, model))
	if p.Streams {
		_ = form.WriteField("stream", "true")
	}
	for _, object := range objects {
		_ = fields(jx.DecodeBytes(object), func(d *jx.Decoder, key []byte) error { return writeFormField(form, string(key), d) })
	}
	file, _ := form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition("file", "audio."+audioFormat(audio))}, "Content-Type": {audio.Type},
	})
	_, _ = file.Write(audio.Data)
	_ = form.Close()
	return body.Bytes()
}

// writeFormField writes a JSON value as OpenAI's clients do, and stream_options under the names that vLLM has for them.
func writeFormField(form *multipart.Writer, name string, d *jx.Decoder) error {
	switch kind := d.Next(); {
	case kind == jx.Null:
		return d.Skip()
	case kind == jx.Array:
		return d.Arr(func(d *jx.Decoder) error { return writeFormField(form, name+"[]", d) })
	case kind == jx.Object && name == "stream_options":
		return d.Obj(func(d *jx.Decoder, key string) error { return writeFormField(form, "stream_"+key, d) })
	case kind == jx.String:
		text, err := d.Str()
		return cmp.Or(err, form.WriteField(name, text))
	}
	value, err := d.Raw()
	return cmp.Or(err, form.WriteField(name, string(bytes.TrimSpace(value))))
}

// decodeTranscript reads OpenAI's events, and vLLM's chunks. vLLM cuts long audio into pieces and ends each
// with a finish reason, so one counts only when the frame with the usage, or the stream's end, follows it.
func decodeTranscript(f *Frame, event, data []byte) error {
	if string(data) == "[DONE]" {
		f.Last = true
		f.endTranscript()
		return nil
	}
	chose := false
	f.spare = f.spare[:0]
	err := f.object(data, func(d *jx.Decoder, key []byte) error {
		switch string(key) {
		case "delta":
			return setString(d, &f.Content)
		case "text":
			return setString(d, &f.spare)
		case "choices":
			return elements(d, func(d *jx.Decoder) error {
				chose = true
				return f.choice(d)
			})
		}
		return f.openAIField(d, key)
	})
	if err != nil && len(event) > 0 && !bytes.HasPrefix(event, []byte("transcript")) && string(event) != "message" {
		return ErrNotAFrame
	}
	if f.Failed = f.Failed || string(f.kind) == "error"; err != nil || f.Failed {
		return err
	}
	f.Running = f.usage.Output
	f.keepUsage()
	switch kind := string(f.kind); {
	case kind == "transcript.text.segment", kind == "transcript.text.done" && !f.spoken:
		f.Content = append(f.Content, f.spare...)
	case chose && provider.EndingOf(string(f.FinishReason)) != provider.Aborted:
		if len(f.FinishReason) > 0 || len(f.Content) > 0 {
			f.pieceEnd = append(f.pieceEnd[:0], f.FinishReason...)
		}
		f.FinishReason = f.FinishReason[:0]
	case chose:
		f.findEnding()
	case f.Counted:
		f.endTranscript()
	}
	if string(f.kind) == "transcript.text.done" {
		f.Last, f.FinishReason = true, append(f.FinishReason[:0], "stop"...)
	}
	f.spoken = f.spoken || len(f.Content) > 0
	return nil
}

// endTranscript lets the latest piece's finish reason stand for the whole.
func (f *Frame) endTranscript() {
	if f.FinishReason = append(f.FinishReason[:0], f.pieceEnd...); len(f.FinishReason) > 0 {
		f.findEnding()
	}
	f.pieceEnd = f.pieceEnd[:0]
}

var errNoTranscript = errors.New("it has no text field")

func decodeWholeTranscript(f *Frame, _, data []byte) error {
	found := false
	err := f.object(data, func(d *jx.Decoder, key []byte) error {
		if string(key) != "text" {
			return f.openAIField(d, key)
		}
		found = d.Next() == jx.String
		return setString(d, &f.Content)
	})
	if err == nil && !found && !f.Failed {
		return errNoTranscript
	}
	f.keepUsage()
	f.FinishReason = append(f.FinishReason[:0], "stop"...) // as the event that ends a stream means
	return err
}
