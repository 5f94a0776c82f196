package sim

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"sort"
	"sync"
	"time"

	"github.com/assay/assay/internal/base/directio"
)

const (
	mostTierBytes  = 256 << 20
	mostBlockBytes = 16 << 20
)

// readBounds are the upper bounds of the histogram of read times, in seconds.
var readBounds = [...]float64{.00025, .0005, .001, .002, .004, .008, .016, .032, .064, .128, .256, .512, 1.024, 2.048, 4.096, 8.192}

// A Disk makes hits in the last tier cost real reads: one for each block, one after another, from
// anywhere in a scratch file and past the page cache.
type Disk struct {
	file       *os.File
	blockBytes int
	blocks     int64
	buffers    sync.Pool

	mu      sync.Mutex
	counts  [len(readBounds) + 1]int64
	seconds float64
}

// NewDisk makes the scratch file in dir for a tier of so many blocks, of which it holds at most 256 MiB.
func NewDisk(ctx context.Context, dir string, blocks, blockBytes int) (*Disk, error) {
	if blockBytes < 1 || blockBytes > mostBlockBytes || blockBytes%directio.Align != 0 {
		return nil, fmt.Errorf("tier-block-bytes is %d; give a multiple of %d up to %d", blockBytes, directio.Align, mostBlockBytes)
	}
	d := &Disk{blockBytes: blockBytes, blocks: int64(min(blocks, mostTierBytes/blockBytes))}
	d.buffers.New = func() any { return new(directio.Buffer(blockBytes)) }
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
	took := time.Since(began).Seconds()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.counts[sort.SearchFloat64s(readBounds[:], took)]++
	d.seconds += took
	return done
}

func (d *Disk) metrics(w io.Writer) {
	const name = "assay_sim_tier_read_seconds"
	d.mu.Lock()
	counts, seconds := d.counts, d.seconds
	d.mu.Unlock()
	fmt.Fprintf(w, "# HELP %s Time that a request spent reading blocks from the disk.\n# TYPE %[1]s histogram\n", name)
	var total int64
	for i, bound := range readBounds {
		total += counts[i]
		fmt.Fprintf(w, "%s_bucket{le=\"%g\"} %d\n", name, bound, total)
	}
	fmt.Fprintf(w, "%s_bucket{le=\"+Inf\"} %d\n%[1]s_sum %[3]g\n%[1]s_count %[2]d\n", name, total+counts[len(readBounds)], seconds)
}
