package sim

import (
	"cmp"
	"container/list"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay/internal/base/media"
)

// The tokens that the simulated model makes of images and audio.
const (
	pixelsPerToken = 32 * 32
	audioPerToken  = 40 * time.Millisecond
)

// A mediaItem is an image or audio in a prompt.
type mediaItem struct {
	media.Shape
	sum [sha256.Size]byte
}

func newMediaItem(data []byte) (mediaItem, error) {
	item, err := media.Inspect(data)
	return mediaItem{item.Shape, item.Sum}, err
}

func (m mediaItem) tokens() int {
	return 1 + m.Width*m.Height/pixelsPerToken + int(m.Duration/audioPerToken)
}

// appendTokens adds tokens that follow from the item's bytes, so that only the same item hits the prefix cache.
func (m mediaItem) appendTokens(ids []uint32) []uint32 {
	for i := range m.tokens() {
		ids = append(ids, uint32(mix(binary.LittleEndian.Uint64(m.sum[:]), uint64(i))>>33))
	}
	return ids
}

// mediaPart holds the fields in which the routes have a part's image or audio.
type mediaPart struct {
	ImageURL   json.RawMessage       `json:"image_url"` // a string on the Responses route
	InputAudio struct{ Data string } `json:"input_audio"`
	Source     struct{ Data string } `json:"source"`
}

// item reports false for a part that has none. As Ollama does, it refuses a URL that would have to be fetched.
func (p mediaPart) item() (item mediaItem, found bool, err error) {
	encoded := cmp.Or(p.InputAudio.Data, p.Source.Data)
	if p.ImageURL != nil {
		var image struct{ URL string }
		if p.ImageURL[0] == '"' {
			err = json.Unmarshal(p.ImageURL, &image.URL)
		} else {
			err = json.Unmarshal(p.ImageURL, &image)
		}
		if _, encoded, found = strings.Cut(image.URL, ";base64,"); !found || err != nil {
			return item, false, errors.New("an image must be a data URL in base64")
		}
	}
	if encoded == "" {
		return item, false, nil
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err == nil {
		item, err = newMediaItem(data)
	}
	return item, true, err
}

// UnmarshalJSON also reads the images and audio among a message's parts.
func (m *message) UnmarshalJSON(data []byte) error {
	type plain message
	if err := json.Unmarshal(data, (*plain)(m)); err != nil {
		return err
	}
	var list struct{ Content []mediaPart }
	_ = json.Unmarshal(data, &list) // a string has no parts
	for _, part := range list.Content {
		item, found, err := part.item()
		if err != nil {
			return fmt.Errorf("an image or audio cannot be read: %w", err)
		} else if found {
			m.media = append(m.media, item)
		}
	}
	return nil
}

func mediaOf(messages []message) (all []mediaItem) {
	for _, m := range messages {
		all = append(all, m.media...)
	}
	return all
}

// A mediaCache holds the encoder's output for the latest items.
type mediaCache struct {
	capacity int
	// collides makes the cache tell items apart by their size alone.
	collides bool

	mu     sync.Mutex
	order  list.List // of items, most recent first
	places map[mediaItem]*list.Element
}

// take reports whether the item was cached, which it then is.
func (c *mediaCache) take(item mediaItem) (hit bool) {
	if c.collides {
		clear(item.sum[:])
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := c.places[item]; at != nil {
		c.order.MoveToFront(at)
		return true
	}
	c.places[item] = c.order.PushFront(item)
	if c.order.Len() > c.capacity {
		delete(c.places, c.order.Remove(c.order.Back()).(mediaItem))
	}
	return false
}

// MediaCacheMode says how the cache of images and audio behaves.
type MediaCacheMode string

// The modes. The zero value is MediaCacheOn.
const (
	MediaCacheOn        MediaCacheMode = "on"
	MediaCacheOff       MediaCacheMode = "off"       // every lookup misses
	MediaCacheUncounted MediaCacheMode = "uncounted" // it works, and its counters stay at 0
	MediaCacheBySize    MediaCacheMode = "by-size"   // any item of a size that it has seen hits
)

func newMediaCache(mode MediaCacheMode) *mediaCache {
	c := &mediaCache{capacity: 4096, collides: mode == MediaCacheBySize, places: map[mediaItem]*list.Element{}}
	if mode == MediaCacheOff {
		c.capacity = 0
	}
	return c
}

// encodingCost looks the prompt's images and audio up, and prices those that are new.
func (x *exchange) encodingCost() (cost time.Duration) {
	for _, item := range mediaOf(x.req.Messages) {
		hit := x.replica.media.take(item)
		if !hit {
			cost += time.Duration(item.tokens()) * x.cfg.EncodePerToken
		}
		if x.cfg.MediaCache == MediaCacheUncounted {
			continue
		}
		x.replica.metrics.mediaQueries.Inc()
		if hit {
			x.replica.metrics.mediaHits.Inc()
		}
	}
	return cost
}
