package protocol

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/assay/assay/loadgen/record"
)

// This file writes the content of a message that has images or audio.

// A partForm is how a route writes a part. One that takes no such part has nil.
type partForm struct {
	textType     string
	image, audio func(*jx.Writer, record.Media)
}

// writeContent writes a message's text, or with media a list of its parts.
func (form partForm) writeContent(w *jx.Writer, m record.Message) {
	if len(m.Media) == 0 {
		w.Str(m.Content)
		return
	}
	w.ArrStart()
	from := 0
	textUpTo := func(end int) {
		if !isBlank(m.Content[from:end]) {
			nextElement(w, `{"type":"`+form.textType+`","text":`)
			w.Str(m.Content[from:end])
			w.ObjEnd()
			from = end
		}
	}
	for _, item := range m.Media {
		write := form.audio
		if item.IsImage() {
			write = form.image
		}
		if write != nil {
			textUpTo(placeOf(item, m.Content, from))
			write(w, item)
		}
	}
	textUpTo(len(m.Content))
	w.ArrEnd()
}

// placeOf returns where in a text an item goes: between two characters, and not before what was written already.
func placeOf(item record.Media, text string, written int) int {
	at := min(max(item.At, written), len(text))
	for at < len(text) && !utf8.RuneStart(text[at]) {
		at++
	}
	return at
}

var (
	chatParts = partForm{
		textType: "text",
		image: func(w *jx.Writer, m record.Media) {
			nextElement(w, `{"type":"image_url","image_url":{"url":`)
			writeImageURL(w, m)
			w.RawStr(`}}`)
		},
		audio: func(w *jx.Writer, m record.Media) {
			nextElement(w, `{"type":"input_audio","input_audio":{"format":`)
			w.Str(audioFormat(m))
			w.RawStr(`,"data":`)
			w.Base64(m.Data)
			w.RawStr(`}}`)
		},
	}
	responsesParts = partForm{textType: "input_text", image: func(w *jx.Writer, m record.Media) {
		nextElement(w, `{"type":"input_image","image_url":`)
		if m.Detail == "" {
			m.Detail = "auto" // vLLM requires one
		}
		writeImageURL(w, m)
		w.ObjEnd()
	}}
)

// writeImageURL writes a data URL, and after it the field for the detail.
func writeImageURL(w *jx.Writer, m record.Media) {
	w.Str("data:" + m.Type + ";base64,")
	w.Buf = append(base64.StdEncoding.AppendEncode(w.Buf[:len(w.Buf)-1], m.Data), '"')
	if m.Detail != "" {
		w.RawStr(`,"detail":`)
		w.Str(m.Detail)
	}
}

// audioFormat is the ending of a file of that type.
func audioFormat(m record.Media) string {
	return strings.Replace(strings.TrimPrefix(m.Type, "audio/"), "mpeg", "mp3", 1)
}

// mediaBytes is the room that a message's media take in a body.
func mediaBytes(m record.Message) (n int) {
	for _, item := range m.Media {
		n += base64.StdEncoding.EncodedLen(len(item.Data)) + 160
	}
	return n
}
