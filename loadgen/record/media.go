package record

import "time"

// A Media is an image or a piece of audio in a message. A route that takes no such part leaves it out.
type Media struct {
	// Type is that of Data, such as image/png or audio/wav.
	Type string
	Data []byte
	// An image has a Width and a Height, and audio a Duration.
	Width, Height int
	Duration      time.Duration
	// At is the number of bytes of the message's Content that come before it.
	At int
	// Detail is OpenAI's setting for how closely an image is looked at, or empty.
	Detail string
	// Repeated says that the plan has sent the same Data before, so that a cache could hold it.
	Repeated bool
}

// IsImage tells an image from audio.
func (m Media) IsImage() bool { return m.Duration == 0 }

// A MediaCount is what a record keeps of a request's images and audio.
type MediaCount struct {
	Images  int   `json:"images,omitempty"`
	Clips   int   `json:"audio_clips,omitempty"`
	AudioUS int64 `json:"audio_us,omitempty"`
	// Repeated counts the images and clips that the plan had sent before.
	Repeated int `json:"repeated,omitempty"`
}

// CountMedia counts the images and audio of a prompt.
func CountMedia(messages []Message) (c MediaCount) {
	for _, message := range messages {
		for _, m := range message.Media {
			if m.IsImage() {
				c.Images++
			} else {
				c.Clips++
			}
			c.AudioUS += m.Duration.Microseconds()
			if m.Repeated {
				c.Repeated++
			}
		}
	}
	return c
}
