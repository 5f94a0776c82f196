// Package probe holds the stored form of a storage probe. Package fio takes one.
package probe

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"regexp"
	"strconv"
	"strings"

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
	FileBytes  Size   `json:"file_bytes"`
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
	BlockBytes     Size    `json:"block_bytes"`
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
		if len(p.Tests) != 2 || !p.Tests[0].is(Random) || !p.Tests[1].is(Sequential) {
			return nil, fmt.Errorf("%s: path %d lacks the figures of a random and a sequential test", path, i+1)
		}
	}
	r.SetRatios()
	return &r, nil
}

// is reports whether a test has the given name, and figures that can be true.
func (t Test) is(name string) bool {
	return t.Name == name && t.Reads > 0 && t.P50MS >= 1e-6 && t.P99MS >= t.P50MS && t.P99MS < 1e12
}

// SetRatios computes the Ratios from the Paths.
func (r *Result) SetRatios() {
	r.Ratios = nil
	if len(r.Paths) < 2 {
		return
	}
	for i, first := range r.Paths[0].Tests {
		second := r.Paths[1].Tests[i]
		r.Ratios = append(r.Ratios, Ratio{first.Name, second.P50MS / first.P50MS, second.P99MS / first.P99MS})
	}
}

// A Size is a number of bytes, and a flag's value. As in fio, k, M and G are powers of 1024.
type Size int64

var sizeForm = regexp.MustCompile(`^(\d{1,12}(?:\.\d+)?) ?(?:([kmg])i?)?b?$`)

// Set takes a size such as 4096, 16k or 1.5MiB.
func (s *Size) Set(text string) error {
	match := sizeForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return errors.New("give a size such as 4096, 16k or 2MiB")
	}
	n, _ := strconv.ParseFloat(match[1], 64)
	*s = Size(min(n*map[string]float64{"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}[match[2]], 1<<60))
	return nil
}

func (s Size) String() string {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if scale := Size(1) << (30 - 10*i); s != 0 && s%scale == 0 {
			return fmt.Sprint(int64(s/scale), " ", unit)
		}
	}
	return fmt.Sprint(int64(s), " B")
}

// Type names the flag's value in help.
func (*Size) Type() string { return "size" }
