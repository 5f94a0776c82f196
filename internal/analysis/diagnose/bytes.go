package diagnose

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Bytes is a flag's value for a size, or a size a second, as data sheets write them: 16GB, 3.35TB/s, 128KiB.
type Bytes float64

// The B must be a capital, since Gb/s is an eighth as much. It may not be left out, since 8 could mean 8 GB.
var bytesForm = regexp.MustCompile(`^(\d+\.?\d*(?:e\d+)?) ?(?:([kKMGT])(i?))?B(?:/s)?$`)

// Set takes a positive number with its unit.
func (b *Bytes) Set(text string) error {
	refusal := errors.New("give a size above 0 with its unit in bytes, such as 16GB, 128KiB or 3.35TB/s")
	parts := bytesForm.FindStringSubmatch(text)
	if parts == nil {
		return refusal
	}
	n, err := strconv.ParseFloat(parts[1], 64)
	base := 1000.0
	if parts[2] != "" {
		if parts[3] != "" {
			base = 1024
		}
		n *= math.Pow(base, float64(1+strings.Index("KMGT", strings.ToUpper(parts[2]))))
	}
	if err != nil || n < 1 || n > 1e18 {
		return refusal
	}
	*b = Bytes(n)
	return nil
}

func (b *Bytes) String() string { return strconv.FormatFloat(float64(*b), 'f', -1, 64) }

// Type names the flag's value in help.
func (*Bytes) Type() string { return "size" }
