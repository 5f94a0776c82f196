// Package fio times a filesystem's reads with the program fio, on a scratch file of its own.
package fio

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/directio"
	"github.com/assay/assay/internal/base/host"
	"github.com/assay/assay/internal/evidence/probe"
)

// Options describe a probe.
type Options struct {
	// Paths are one or two folders.
	Paths []string
	// Small is the size of a random read, Large of a sequential one, and File of the scratch file.
	Small, Large, File probe.Size
	// Depth is the number of reads outstanding.
	Depth    int
	Duration time.Duration
	// Fio is the program.
	Fio  string
	Note func(format string, args ...any)
}

// Defaults returns the options of a probe that takes about ten seconds a path.
func Defaults() Options {
	return Options{Small: 4 << 10, Large: 1 << 20, File: 1 << 30, Depth: 1, Duration: 5 * time.Second, Fio: "fio", Note: func(string, ...any) {}}
}

func (o *Options) check() error {
	const mostInFlight = 1 << 30
	largest := max(o.Small, o.Large)
	switch {
	case len(o.Paths) < 1 || len(o.Paths) > 2:
		return errors.New("give one folder, or two to compare")
	case min(o.Small, o.Large) <= 0 || o.Small%directio.Align != 0 || o.Large%directio.Align != 0:
		return fmt.Errorf("--small is %s and --large %s; direct reads need multiples of 4 KiB", o.Small, o.Large)
	case o.Depth < 1 || o.Depth > 1024 || largest > mostInFlight/probe.Size(o.Depth):
		return errors.New("--depth must be from 1 to 1024, with at most 1 GiB of reads outstanding")
	case o.File < 2*largest*probe.Size(o.Depth):
		return fmt.Errorf("--file-size is %s, and must hold twice the reads that are outstanding", o.File)
	case o.Duration < 100*time.Millisecond || o.Duration > time.Hour:
		return errors.New("--duration must be from 100ms to 1h")
	}
	for _, path := range o.Paths {
		if err := directio.CheckFolder(path, int64(o.File)); err != nil {
			return err
		}
	}
	if _, err := exec.LookPath(o.Fio); err != nil {
		return fmt.Errorf("%w\nhint: install fio, as with apt-get install fio, or give its path with --fio", err)
	}
	return nil
}

// Run probes the paths, one after the other. It leaves nothing behind, however it ends.
func Run(ctx context.Context, o Options) (*probe.Result, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	r := &probe.Result{Schema: probe.Schema, Started: time.Now().UTC().Truncate(time.Second), FileBytes: o.File, DurationUS: o.Duration.Microseconds()}
	for _, path := range o.Paths {
		err := o.probePath(ctx, r, path)
		if ctx.Err() != nil {
			return nil, errors.New("interrupted")
		} else if err != nil {
			return nil, err
		}
	}
	r.SetRatios()
	return r, nil
}

// probePath adds the tests of one folder to r.
func (o *Options) probePath(ctx context.Context, r *probe.Result, path string) error {
	p := probe.Path{Path: path, Filesystem: host.This.MountOf(path).Type, Disks: host.This.DisksOf(path)}
	for _, disk := range p.Disks {
		p.Transport = cmp.Or(p.Transport, host.This.Transport(disk))
	}
	o.Note("%s: writing a scratch file of %s", path, o.File)
	scratch, err := directio.Scratch(ctx, path, int64(o.File))
	if err != nil {
		return err
	}
	defer scratch.Close()
	for _, t := range []probe.Test{{Name: probe.Random, BlockBytes: o.Small}, {Name: probe.Sequential, BlockBytes: o.Large}} {
		o.Note("%s: %s reads of %s", path, t.Name, t.BlockBytes)
		t.Depth = o.Depth
		out, err := o.run(ctx, scratch, t)
		if err == nil {
			r.Fio, err = parseOutput(out, &t)
		}
		if err != nil {
			return fmt.Errorf("fio, on %s: %w", path, err)
		}
		p.Tests = append(p.Tests, t)
	}
	r.Paths = append(r.Paths, p)
	return nil
}

// run gives fio the open file and never a name, in which it would take a colon for a separator. fio
// may neither write nor create anything.
func (o *Options) run(ctx context.Context, scratch *os.File, t probe.Test) ([]byte, error) {
	pattern, engine := map[string]string{probe.Random: "randread", probe.Sequential: "read"}[t.Name], "psync"
	if t.Depth > 1 {
		engine = "libaio"
	}
	ctx, cancel := context.WithTimeout(ctx, o.Duration+time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, o.Fio, "--readonly", "--output-format=json", "--name=probe", "--thread",
		"--filename=/proc/self/fd/3", "--allow_file_create=0", "--direct=1", "--invalidate=0", "--disk_util=0",
		"--rw="+pattern, "--ioengine="+engine, fmt.Sprint("--bs=", int64(t.BlockBytes)), fmt.Sprint("--iodepth=", t.Depth),
		"--time_based", fmt.Sprint("--runtime=", o.Duration.Milliseconds(), "ms"), "--lat_percentiles=1", "--percentile_list=50:99")
	var complaint bytes.Buffer
	cmd.ExtraFiles, cmd.Stderr, cmd.WaitDelay = []*os.File{scratch}, &complaint, time.Second
	out, err := cmd.Output()
	if err != nil {
		before, _, _ := bytes.Cut(out, []byte("{"))
		return nil, fmt.Errorf("%w: %.500s", err, strings.Join(strings.Fields(complaint.String()+" "+string(before)), " "))
	}
	return out, nil
}

// parseOutput fills a test in from fio's output, which may start with notes, and returns fio's version.
func parseOutput(out []byte, t *probe.Test) (string, error) {
	var output struct {
		Version string `json:"fio version"`
		Jobs    []struct {
			Error int
			Read  struct {
				Reads   int64   `json:"total_ios"`
				IOPS    float64 `json:"iops"`
				Bytes   float64 `json:"bw_bytes"`
				Latency struct {
					Percentile map[string]float64
				} `json:"lat_ns"`
			}
		}
	}
	err := json.NewDecoder(bytes.NewReader(out[max(0, bytes.IndexByte(out, '{')):])).Decode(&output)
	if err != nil || len(output.Jobs) != 1 {
		return "", errors.New("its output is not the JSON of one job")
	}
	job := output.Jobs[0]
	t.Reads, t.IOPS, t.BytesPerSecond = job.Read.Reads, job.Read.IOPS, job.Read.Bytes
	t.P50MS, t.P99MS = job.Read.Latency.Percentile["50.000000"]/1e6, job.Read.Latency.Percentile["99.000000"]/1e6
	if job.Error != 0 || t.Reads <= 0 || t.P50MS <= 0 || t.P99MS < t.P50MS {
		return "", fmt.Errorf("it timed no read, and ended with error %d; Assay needs fio 3.1 or later", job.Error)
	}
	return output.Version, nil
}
