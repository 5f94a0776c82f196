package predict

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/base/textfile"
)

// The columns of request_metrics.csv that are used. The first three are required.
const (
	vidurID = iota
	vidurTTFT
	vidurE2E
	vidurQueue
	vidurGap
	vidurInput
	vidurOutput
	vidurColumns
)

var vidurNames = [vidurColumns]string{"Request Id", "prefill_e2e_time", "request_e2e_time", "request_scheduling_delay",
	"request_inter_arrival_delay", "request_num_prefill_tokens", "request_num_decode_tokens"}

func (p *Prediction) readVidur(in *textfile.Reader) error {
	defer p.sumGaps()
	var header []string
	var columns [vidurColumns]int
	return in.Each(func(line []byte) error {
		row := csv.NewReader(bytes.NewReader(line))
		row.TrimLeadingSpace = true
		fields, err := row.Read()
		switch bad, malformed := errors.AsType[*csv.ParseError](err); {
		case malformed:
			return fmt.Errorf("%w"+wanted, bad.Err)
		case strings.TrimSpace(strings.Join(fields, "")) == "":
			return nil
		case header == nil:
			header = fields
			columns, err = findColumns(header)
			return err
		case len(fields) != len(header):
			return fmt.Errorf("it has %d fields, and the header has %d", len(fields), len(header))
		}
		return p.addVidur(in.Line, fields, columns)
	})
}

func findColumns(header []string) (at [vidurColumns]int, err error) {
	for c, name := range vidurNames {
		named := func(s string) bool { return strings.EqualFold(strings.TrimSpace(s), name) }
		at[c] = slices.IndexFunc(header, named)
		switch {
		case at[c] < 0 && len(header) == 1 && strings.ContainsAny(header[0], ";\t"):
			return at, errors.New("its columns are not separated by commas\nhint: give the file as Vidur wrote it")
		case at[c] < 0 && c <= vidurE2E:
			return at, fmt.Errorf("there is no column %q"+wanted, name)
		case at[c] >= 0 && slices.ContainsFunc(header[at[c]+1:], named):
			return at, fmt.Errorf("there are two columns %q", name)
		}
	}
	return at, nil
}

func (p *Prediction) addVidur(line int, fields []string, columns [vidurColumns]int) error {
	var v [vidurColumns]*float64
	for c, at := range columns {
		if at < 0 || strings.TrimSpace(fields[at]) == "" {
			continue
		}
		x, err := strconv.ParseFloat(strings.TrimSpace(fields[at]), 64)
		if err != nil {
			return fmt.Errorf("%s is %.40q, which is not a plain number", vidurNames[c], fields[at])
		}
		isCount := c == vidurID || c >= vidurInput
		if err := checkCells(cell{vidurNames[c], &x, isCount}); err != nil {
			return err
		}
		v[c] = &x
		if !isCount {
			x *= 1000 // Vidur's times are in seconds.
		}
	}
	if v[vidurID] == nil {
		return fmt.Errorf("%s is empty", vidurNames[vidurID])
	}
	return p.add(int(*v[vidurID]), &forecast{line: line, arrival: v[vidurGap], queue: v[vidurQueue],
		ttft: v[vidurTTFT], e2e: v[vidurE2E], input: v[vidurInput], output: v[vidurOutput]})
}

// sumGaps turns the delays between arrivals into times. After a missing one, they are unknown.
func (p *Prediction) sumGaps() {
	now, known := 0.0, 0
	for ; p.byPlace[known] != nil && (known == 0 || p.byPlace[known].arrival != nil); known++ {
		f := p.byPlace[known]
		if known > 0 {
			now += *f.arrival
		}
		f.arrival = new(now)
	}
	for place, f := range p.byPlace {
		if place >= known {
			f.arrival = nil
		}
	}
}
