package workfile

import "time"

// appendMediaContent writes what ContentSHA256 hashes of a turn's media, which is nothing where it has none.
func appendMediaContent(b []byte, turn int, t *Turn) []byte {
	add := func(message int, list []Media) {
		for _, m := range list {
			b = appendText(appendText(appendUints(b, uint64(turn), uint64(message), uint64(m.At)), m.Sum[:]), m.Detail)
		}
	}
	for i, m := range t.Messages {
		add(i, m.Media)
	}
	add(len(t.Messages), t.Media)
	return b
}

// appendMedia writes all of a turn's media.
func appendMedia(b []byte, t *Turn) []byte {
	add := func(list []Media) {
		b = appendUints(b, uint64(len(list)))
		for _, m := range list {
			b = appendUints(b, uint64(m.At), uint64(m.Width), uint64(m.Height), uint64(m.Duration), uint64(m.Bytes))
			b = appendText(appendText(b, m.Sum[:]), m.Data)
			b = appendText(appendText(appendText(appendText(b, m.Type), m.Root), m.Path), m.Detail)
		}
	}
	for _, m := range t.Messages {
		add(m.Media)
	}
	add(t.Media)
	return b
}

func (d *decoder) media(t *Turn) {
	read := func() (list []Media) {
		for range d.uint() {
			m := Media{At: int(d.uint())}
			m.Width, m.Height, m.Duration, m.Bytes = int(d.uint()), int(d.uint()), time.Duration(d.uint()), int(d.uint())
			copy(m.Sum[:], d.take())
			m.Data = d.bytes()
			m.Type, m.Root, m.Path, m.Detail = d.text(), d.text(), d.text(), d.text()
			list = append(list, m)
		}
		return list
	}
	for i := range t.Messages {
		t.Messages[i].Media = read()
	}
	t.Media = read()
}
