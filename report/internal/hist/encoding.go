package hist

import (
	"bytes"
	"compress/zlib"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

const (
	digits = 3
	// usualRange is declared by every histogram that fits in it, so that other tools can merge them.
	usualRange = 3_600_000_000
)

// The cookies of the V2 encoding, plain and compressed.
const plainCookie, compressedCookie = 0x1c849313, 0x1c849314

// A header starts the plain encoding. Length is that of the counts after it.
type header struct {
	Cookie, Length, Offset, Digits int32
	Lowest, Highest                int64
	Ratio                          float64
}

// The library's encoder makes a compressor of 800 KB for each histogram, and a report has hundreds.
var compressors = sync.Pool{New: func() any { return zlib.NewWriter(nil) }}

var empty = sync.OnceValues(new(H).encode)

// Encode returns the base64 of HdrHistogram's compressed V2 encoding.
func (h *H) Encode() (string, error) {
	if h.Count == 0 {
		return empty()
	}
	return h.encode()
}

func (h *H) encode() (string, error) {
	// A negative count stands for a run of empty buckets. Counts under 2^55 are varints in this encoding too.
	var counts []byte
	next := 0
	for low, n := range h.Buckets() {
		if gap := bucketOf(low) - next; gap > 1 {
			counts = binary.AppendVarint(counts, -int64(gap))
		} else if gap == 1 {
			counts = append(counts, 0)
		}
		counts, next = binary.AppendVarint(counts, n), bucketOf(low)+1
	}
	if counts == nil {
		counts = []byte{0}
	}
	out := bytes.NewBuffer(make([]byte, 8, 256))
	z := compressors.Get().(*zlib.Writer)
	defer compressors.Put(z)
	z.Reset(out)
	err := binary.Write(z, binary.BigEndian, header{plainCookie, int32(len(counts)), 0, digits, 1, max(usualRange, Top(h.Max)), 1})
	_, writing := z.Write(counts)
	if err := errors.Join(err, writing, z.Close()); err != nil {
		return "", err
	}
	binary.BigEndian.PutUint32(out.Bytes(), compressedCookie)
	binary.BigEndian.PutUint32(out.Bytes()[4:], uint32(out.Len()-8))
	return base64.StdEncoding.EncodeToString(out.Bytes()), nil
}

// Decode reads what Encode wrote. The encoding holds neither sum nor maximum: Sum is that of the
// buckets' lowest values, and Max the top of the last bucket.
func Decode(text string) (*H, error) {
	if err := checkGeometry(text); err != nil {
		return nil, err
	}
	p, err := hdr.DecodePacked([]byte(text))
	if err != nil {
		return nil, err
	}
	h := new(H)
	p.ForEachBucket(func(low, n int64) bool {
		if low > MaxValue || n > math.MaxInt64/2-h.Count {
			err = errors.New("the histogram's values or counts are out of range")
			return false
		}
		h.Add(low, n)
		return true
	})
	h.Max = Top(h.Max)
	return h, err
}

// checkGeometry reads the header alone. The geometry bounds what decoding may allocate, and says
// what the counts mean.
func checkGeometry(text string) error {
	var header header
	r := base64.NewDecoder(base64.StdEncoding, strings.NewReader(text))
	_, err := io.ReadFull(r, make([]byte, 8))
	if err == nil {
		r, err = zlib.NewReader(r)
	}
	if err == nil {
		err = binary.Read(r, binary.BigEndian, &header)
	}
	if err != nil {
		return fmt.Errorf("not a compressed HDR histogram: %w", err)
	}
	if header.Digits != digits || header.Lowest != 1 || header.Highest > MaxValue || header.Ratio != 1 || header.Offset != 0 {
		return errors.New("not a histogram of microseconds to three digits")
	}
	return nil
}

// Fingerprint names the counts, whatever compressor stored them.
func (h *H) Fingerprint() string {
	var b []byte
	for low, n := range h.Buckets() {
		b = binary.AppendVarint(binary.AppendVarint(b, low), n)
	}
	return fmt.Sprintf("%d samples with digest %x", h.Count, sha256.Sum256(b))
}
