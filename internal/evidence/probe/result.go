// Package probe times a filesystem's reads with fio, on a scratch file of its own.
package probe

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/assay/assay/internal/base/jsonfile"
)

const (
	// Schema names the JSON form of a Result.
	Schema = "assay.probe/v1"
	// Most is the number of results that a run can hold.
	Most = 16
	// FewReads is the count below which a test's p99 rests on fewer than five reads.
	FewReads = 500
)

// A Result is what one probe found.
type Result struct {
	Schema  string    `json:"schema"`
	Started time.Time `json:"started"`
	Fio     string    `json:"fio_version"`
	// FileBytes is the size of the scratch file, and DurationUS the length of each test.
	FileBytes  int64  `json:"file_bytes"`
	DurationUS int64  `json:"duration_us"`
	Paths      []Path `json:"paths"`
	// Ratios compares the second path with the first, test by test.
	Ratios []Ratio `json:"ratios,omitempty"`
}

// A Path is one folder, and how it read.
type Path struct {
	Path       string   `json:"path"`
	Filesystem string   `json:"filesystem,omitempty"`
	Disks      []string `json:"disks,omitempty"`
	// Transport is that of an NVMe disk: pcie, tcp, rdma or fc.
	Transport string `json:"transport,omitempty"`
	Tests     []Test `json:"tests"`
}

// The names of the tests.
const (
	Random     = "random"
	Sequential = "sequential"
)

// A Test is one pattern of direct reads. A read's time runs from its submission to its completion.
type Test struct {
	Name           string  `json:"name"`
	BlockBytes     int64   `json:"block_bytes"`
	Depth          int     `json:"depth"`
	Reads          int64   `json:"reads"`
	IOPS           float64 `json:"iops"`
	BytesPerSecond float64 `json:"bytes_per_second"`
	P50MS          float64 `json:"p50_ms"`
	P99MS          float64 `json:"p99_ms"`
}

// A Ratio is the second path's times over the first's.
type Ratio struct {
	Test string  `json:"test"`
	P50  float64 `json:"p50"`
	P99  float64 `json:"p99"`
}

// FileName returns the name under which a run keeps its n-th result, counting from 1.
func FileName(n int) string { return fmt.Sprintf("probe-%d.json", n) }

// Read returns the results that were attached to a run.
func Read(dir string) (results []*Result, err error) {
	for n := 1; n <= Most; n++ {
		r, err := Load(filepath.Join(dir, FileName(n)))
		if errors.Is(err, os.ErrNotExist) {
			break
		} else if err != nil {
			return nil, err
		}
		results = append(results, r)
	}
	return results, nil
}

// Load reads a file that assay probe wrote.
func Load(path string) (*Result, error) {
	var r Result
	if err := jsonfile.Load(path, Schema, &r); err != nil {
		return nil, err
	}
	if len(r.Paths) < 1 || len(r.Paths) > 2 {
		return nil, fmt.Errorf("%s: a probe has one or two paths, and this has %d", path, len(r.Paths))
	}
	for i, p := range r.Paths {
		whole := len(p.Tests) == 2
		for k, t := range p.Tests {
			whole = whole && t.Name == []string{Random, Sequential}[k] && t.Reads > 0 && t.P50MS >= 1e-6 && t.P99MS >= t.P50MS && t.P99MS < 1e12
		}
		if !whole {
			return nil, fmt.Errorf("%s: path %d lacks the figures of a random and a sequential test", path, i+1)
		}
	}
	r.compare()
	return &r, nil
}

func (r *Result) compare() {
	r.Ratios = nil
	if len(r.Paths) < 2 {
		return
	}
	for i, first := range r.Paths[0].Tests {
		second := r.Paths[1].Tests[i]
		r.Ratios = append(r.Ratios, Ratio{first.Name, second.P50MS / first.P50MS, second.P99MS / first.P99MS})
	}
}

// CheckOut reports why Save would not write to path.
func CheckOut(path string) error {
	if path == "" {
		return nil
	} else if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("--out: %s already exists, and is never overwritten", path)
	} else if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
}

// Save writes the result to a new file, unless path is empty.
func (r *Result) Save(path string) error {
	data, err := jsonfile.Marshal(r)
	if err != nil || path == "" {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}
