package sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/assay/assay/internal/base/directio"
)

const (
	mostTierBytes  = 256 << 20
	mostBlockBytes = 16 << 20
)

// A Disk makes hits in the last tier cost real reads: one for each block, one after another, from
// anywhere in a scratch file and past the page cache.
type Disk struct {
	file       *os.File
	blockBytes int
	blocks     int64
	buffers    sync.Pool
	readTimes  prometheus.Histogram
}

// NewDisk makes the scratch file in dir for a tier of so many blocks, of which it holds at most 256 MiB.
func NewDisk(ctx context.Context, dir string, blocks, blockBytes int) (*Disk, error) {
	if blockBytes < 1 || blockBytes > mostBlockBytes || blockBytes%directio.Align != 0 {
		return nil, fmt.Errorf("tier-block-bytes is %d; give a multiple of %d up to %d", blockBytes, directio.Align, mostBlockBytes)
	}
	d := &Disk{blockBytes: blockBytes, blocks: int64(min(blocks, mostTierBytes/blockBytes))}
	d.buffers.New = func() any { return new(directio.Buffer(blockBytes)) }
	d.readTimes = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "assay_sim_tier_read_seconds", Help: "Time that a request spent reading blocks from the disk.", Buckets: prometheus.ExponentialBuckets(0.00025, 2, 16),
	})
	var err error
	if d.file, err = directio.Scratch(ctx, dir, d.blocks*int64(blockBytes)); err != nil {
		return nil, fmt.Errorf("--tier-dir: %w", err)
	}
	return d, nil
}

// Close frees the file.
func (d *Disk) Close() error { return d.file.Close() }

// read returns how many of the blocks it read. The rest are misses, as on a real engine.
func (d *Disk) read(ctx context.Context, blocks int) (done int) {
	buf := d.buffers.Get().(*[]byte)
	defer d.buffers.Put(buf)
	began := time.Now()
	for ; done < blocks && ctx.Err() == nil; done++ {
		if _, err := d.file.ReadAt(*buf, rand.Int64N(d.blocks)*int64(d.blockBytes)); err != nil {
			break
		}
	}
	d.readTimes.Observe(time.Since(began).Seconds())
	return done
}
