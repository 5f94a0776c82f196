package loadgen

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/base/pace"
	"github.com/assay/assay/loadgen/internal/wire"
	"github.com/assay/assay/loadgen/record"
)

const (
	// mostUploading bounds the memory of large bodies that a server is slow to read.
	mostUploading = 512 << 20
	uploadPoll    = 2 * time.Millisecond
)

// uploads counts the bytes of the large bodies that are being sent.
type uploads struct{ bytes atomic.Int64 }

// begin counts a body in. Its result counts it out, and may be called again.
func (u *uploads) begin(size int) (end func()) {
	if size < wire.LargeBytes {
		return func() {}
	}
	u.bytes.Add(int64(size))
	return sync.OnceFunc(func() { u.bytes.Add(-int64(size)) })
}

// throttle makes no further session while too much is being sent. The wait shows as the client's lag.
func (u *uploads) throttle(ctx context.Context, sessions iter.Seq[record.Session]) iter.Seq[record.Session] {
	return func(yield func(record.Session) bool) {
		for s := range sessions {
			if !yield(s) {
				return
			}
			for u.bytes.Load() > mostUploading && pace.Sleep(ctx, uploadPoll) {
			}
		}
	}
}

// withoutMediaData returns messages that no longer hold on to their media's bytes.
func withoutMediaData(messages []record.Message) []record.Message {
	light := make([]record.Message, len(messages))
	for i, m := range messages {
		light[i], light[i].Media = m, nil
		for _, item := range m.Media {
			item.Data = nil
			light[i].Media = append(light[i].Media, item)
		}
	}
	return light
}
