package truthserver

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"sync"
	"time"
)

// dimensions are those of all-MiniLM-L6-v2.
const dimensions = 384

// vector is the JSON of one in either encoding. The numbers have all the digits that Python gives a float32.
var vector = sync.OnceValues(func() (numbers, packed []byte) {
	values := make([]float64, dimensions)
	for i := range values {
		value := float32(math.Sin(float64(i+1)) / 14)
		values[i], packed = float64(value), binary.LittleEndian.AppendUint32(packed, math.Float32bits(value))
	}
	numbers, _ = json.Marshal(values) // They are finite.
	return numbers, fmt.Appendf(nil, "%q", base64.StdEncoding.EncodeToString(packed))
})

type embeddingsKey struct {
	inputs, words int
	packed        bool
}

// embeddingsReplies holds their bodies, so that at thousands a second the server makes no garbage of them.
var embeddingsReplies sync.Map

func (k embeddingsKey) reply() []byte {
	if made, ok := embeddingsReplies.Load(k); ok {
		return made.([]byte)
	}
	embedding, packed := vector()
	if k.packed {
		embedding = packed
	}
	body := []byte(`{"object":"list","model":"truth","data":[`)
	for i := range k.inputs {
		if i > 0 {
			body = append(body, ',')
		}
		body = fmt.Appendf(body, `{"index":%d,"object":"embedding","embedding":%s}`, i, embedding)
	}
	body = fmt.Appendf(body, `],"usage":{"prompt_tokens":%d,"total_tokens":%[1]d}}`, k.words)
	embeddingsReplies.Store(k, body)
	return body
}

func (s *server) embed(w replier, body requestBody, t Record) error {
	defer s.keep(&t)
	whole := embeddingsKey{len(body.Input), body.words(), body.Encoding == "base64"}.reply()
	time.Sleep(time.Until(s.firstDue(t.Arrived)))
	at, err := w.whole(http.StatusOK, whole)
	if err == nil {
		t.Writes = []int64{at}
	}
	return err
}
