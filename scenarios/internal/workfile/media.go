package workfile

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay/internal/base/media"
	"github.com/assay/assay/internal/base/words"
)

// This file reads the images and audio of a row.

// A Media is an image or a piece of audio.
type Media struct {
	media.Item
	// At is the number of bytes of its message's text that come before it.
	At     int
	Detail string
	// Added marks one that the plan adds, not the file. Look then decides what a generated one holds.
	Added bool
	Look  uint64
}

// AllMedia returns the media of the turn's messages, and then its own.
func (t *Turn) AllMedia() (all []Media) {
	for _, m := range t.Messages {
		all = append(all, m.Media...)
	}
	return append(all, t.Media...)
}

// A mediaSource opens what a file's rows name.
type mediaSource struct {
	folders           *media.Folders
	noImages, noAudio bool
	// reasons holds each cause of skipping together with its first example, so that all such rows are counted as one.
	reasons sync.Map
}

func newMediaSource(s source, o Options) (*mediaSource, error) {
	dirs := []string{filepath.Dir(s.path)}
	if s.folder {
		dirs[0] = s.path
	}
	if o.MediaRoot != "" {
		dirs = append(dirs, o.MediaRoot)
	}
	folders, err := media.NewFolders(dirs...)
	return &mediaSource{folders: folders, noImages: o.NoImages, noAudio: o.NoAudio}, err
}

// longestName tells a path from base64 in a format that is not known.
const longestName = 4096

var (
	remoteURL = regexp.MustCompile(`^(?i:[a-z][a-z0-9+.-]+://)`)
	// dataPrefix also matches AIPerf's, which is only a format.
	dataPrefix = regexp.MustCompile(`^(?i:data:[^,]{0,200};base64,|(wav|mp3),)`)
	unpadded   = strings.NewReplacer("=", "", " ", "", "-", "+", "_", "/")
)

// inline returns the bytes of a data URL, or of bare base64 that starts as an image or audio does.
func inline(text string) (data []byte, found bool) {
	const sample = 16
	prefix := dataPrefix.FindString(text[:min(len(text), 256)])
	start, _ := base64.StdEncoding.DecodeString(text[:min(len(text), sample)])
	if prefix == "" && media.TypeOf(start) == "" {
		return nil, false
	}
	data, err := base64.StdEncoding.DecodeString(text[len(prefix):])
	if err != nil {
		data, err = base64.RawStdEncoding.DecodeString(unpadded.Replace(text[len(prefix):]))
	}
	if err != nil {
		return nil, strings.Contains(prefix, ":")
	}
	return data, true
}

// openMedia reads a data URL, base64 or a path. A row is skipped for what cannot be had, and a file is refused for what is too large.
func (b *builder) openMedia(text string) (m Media, err error) {
	text = strings.TrimSpace(text)
	name := "its data"
	if data, found := inline(text); found {
		m.Item, err = media.Inspect(data)
	} else if len(text) > longestName && !remoteURL.MatchString(text) {
		err = media.ErrFormat
	} else {
		if rest, isFile := strings.CutPrefix(text, "file://"); isFile {
			text, _ = url.PathUnescape(rest)
		} else if remoteURL.MatchString(text) {
			return m, skipMediaURL
		}
		name = words.Quote(text)
		m.Item, err = b.media.folders.Open(text)
	}
	switch {
	case errors.Is(err, media.ErrOutside):
		return m, b.skipWithExample("an image or audio outside the file's folder, which is read only under --media-root DIR", name)
	case errors.Is(err, media.ErrUnreadable):
		return m, b.skipWithExample("an image or audio that is no readable file in the file's folder or under --media-root DIR", name)
	case errors.Is(err, media.ErrFormat):
		return m, b.skipWithExample("an image or audio that is "+err.Error(), name)
	case err != nil:
		return m, fmt.Errorf("%s: %w", name, err)
	case m.IsImage() && b.media.noImages || !m.IsImage() && b.media.noAudio:
		return m, skipMediaRoute
	}
	b.note(Corrected, "images and audio are sent")
	return m, nil
}

func (b *builder) skipWithExample(cause, name string) error {
	reason, _ := b.media.reasons.LoadOrStore(cause, skipError(fmt.Sprintf("%s (first in line %d: %s)", cause, b.line, name)))
	return reason.(skipError)
}

// mediaKeys are those under which the formats in use hold an item, its wrapping, or its name.
var mediaKeys = strings.Fields("image_url input_audio audio_url source image audio bytes data url contents path")

// mediaIn reads a text, a list, or an object that holds either: a part of a message, or a cell of Hugging Face's or AIPerf's.
func (b *builder) mediaIn(value any) (all []Media, _ error) {
	switch v := value.(type) {
	case nil:
		return nil, nil
	case string:
		if blank(v) {
			return nil, nil
		}
		m, err := b.openMedia(v)
		return []Media{m}, err
	case []any:
		for _, item := range v {
			more, err := b.mediaIn(item)
			if all = append(all, more...); err != nil || len(all) > media.MaxItems {
				return nil, cmp.Or(err, errManyItems)
			}
		}
		return all, nil
	case map[string]any:
		if i := slices.IndexFunc(mediaKeys, func(key string) bool { return v[key] != nil && v[key] != "" }); i >= 0 {
			all, err := b.mediaIn(v[mediaKeys[i]])
			if detail, given := v["detail"].(string); given && len(all) > 0 {
				all[0].Detail = detail
			}
			delete(v, mediaKeys[i])
			delete(v, "detail")
			return all, err
		}
	}
	return nil, skipMedia
}

var errManyItems = fmt.Errorf("a request has more than the limit of %d images and pieces of audio", media.MaxItems)

// takeMedia returns a message's other parts, and its images and audio, each with its place in their joined text.
func (b *builder) takeMedia(parts []any, within string) (rest []any, all []Media, _ error) {
	rest = []any{}
	at := 0
	for _, p := range parts {
		part, _ := p.(map[string]any)
		kind, _ := part["type"].(string)
		if !strings.Contains(kind, "image") && !strings.Contains(kind, "audio") {
			text, _ := contentText([]any{p})
			at += len(text) + min(len(rest), 1)
			rest = append(rest, p)
			continue
		}
		items, err := b.mediaPart(part)
		if err != nil {
			return nil, nil, err
		}
		for _, m := range items {
			m.At = at
			all = append(all, m)
		}
		delete(part, "type")
		b.accountFields(part, within)
	}
	return rest, all, nil
}

// mediaPart returns nothing for a part that only marks the place of a column's item.
func (b *builder) mediaPart(part map[string]any) ([]Media, error) {
	if b.hasMediaColumns && !slices.ContainsFunc(mediaKeys, func(key string) bool { return part[key] != nil }) {
		return nil, nil
	}
	return b.mediaIn(part)
}

// mediaColumns takes a record's images and audio.
func (b *builder) mediaColumns(v *values) (all []Media, _ error) {
	if len(bytes.Trim(v.cell[fVideo].b, "[] \n")) > 0 {
		return nil, skipMedia
	}
	for _, f := range [...]field{fImage, fAudio} {
		c := v.cell[f]
		if c.empty() {
			continue
		}
		var value any = string(c.b)
		if c.opens("[") || c.opens("{") {
			decodeLoosely(c.b, &value) // If not, it is a name.
		}
		more, err := b.mediaIn(value)
		onlyAudio := b.media.noImages && !b.media.noAudio
		if reason, skipped := errors.AsType[skipError](err); skipped && c.name.added && (f == fImage || !onlyAudio) {
			b.note(Altered, fmt.Sprintf("the text is sent alone, since %s is %s", c.key, reason)) // Such a column may only label a row.
			continue
		} else if err != nil {
			return nil, err
		}
		v.take(f)
		all = append(all, more...)
	}
	return all, nil
}

// withMedia has read fill turns from a record, and adds the record's images and audio. Those need no text beside them.
func (b *builder) withMedia(v *values, turns *[]Turn, read func() error) error {
	items, err := b.mediaColumns(v)
	if err != nil {
		return err
	}
	outer := b.hasMediaColumns
	b.hasMediaColumns = outer || items != nil
	err = read()
	b.hasMediaColumns = outer
	if items == nil {
		return err
	}
	if errors.Is(err, errNoRequest) || errors.Is(err, skipEmpty) && !v.hasAny(fConversation, fTurns) {
		*turns = []Turn{{Messages: []Message{{Role: "user"}}, Expected: v.text(fExpected)}}
		t := &(*turns)[0]
		err = cmp.Or(b.statedLength(t, v), b.requestFields(t, v, false), b.recordedLength(t, v, ""))
	}
	if err == nil {
		place(*turns, items)
	}
	return err
}

// place puts each item where the text has a mark for it, as LLaVA's data does, and the others after the first prompt.
func place(turns []Turn, items []Media) {
	for _, t := range turns {
		for i := range t.Messages {
			m := &t.Messages[i]
			for from := 0; len(items) > 0 && m.Role == "user" && (from > 0 || m.Media == nil); items = items[1:] {
				mark := "<audio>"
				if items[0].IsImage() {
					mark = "<image>"
				}
				at := strings.Index(m.Content, mark)
				if at < 0 {
					break
				}
				m.Content, items[0].At, from = m.Content[:at]+m.Content[at+len(mark):], at, at+1
				m.Media = append(m.Media, items[0])
			}
		}
	}
	if len(items) > 0 {
		turns[0].Media = append(turns[0].Media, items...)
	}
}
