package predict

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/assay/assay/internal/base/textfile"
)

// A Prediction is what a simulator wrote.
type Prediction struct {
	// Simulator is AISim or Vidur.
	Simulator string
	byPlace   map[int]*forecast
	// strays counts the lines that name no place in any trace.
	strays int
}

// A forecast is one predicted request, in milliseconds. What the simulator did not say is nil.
type forecast struct {
	line int
	// arrival is on the simulator's clock, and the other times count from it.
	arrival, queue, ttft, e2e *float64
	input, output, reused     *float64
}

func (f *forecast) finished() bool { return f != nil && f.ttft != nil && f.e2e != nil }

const (
	maxLine     = 1 << 20
	maxRequests = 5_000_000
	// maxValue bounds every time and count, so that no sum overflows.
	maxValue = 1e13
	// slackMS allows for the rounding of printed times.
	slackMS = 0.002

	wanted = "\nhint: give the requests.jsonl of aisim predict --capture-per-request, or Vidur's request_metrics.csv"
)

// ReadFile reads a prediction, and knows the simulator by the content.
func ReadFile(path string) (*Prediction, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	p, err := Read(f)
	return p, textfile.InFile(path, err)
}

// Read is ReadFile for a stream.
func Read(r io.Reader) (*Prediction, error) {
	unpacked, err := textfile.Unpack(r)
	if err != nil {
		return nil, err
	}
	text := textfile.NewReader(unpacked, textfile.UTF8, maxLine)
	head, err := text.Head()
	if err != nil {
		return nil, err
	}
	head = bytes.TrimSpace(head)
	p := &Prediction{byPlace: map[int]*forecast{}}
	switch {
	case len(head) == 0:
		err = errors.New("it is empty" + wanted)
	case head[0] == '{' || head[0] == '[':
		p.Simulator = "AISim"
		err = text.Each(func(line []byte) error { return p.addAISim(text.Line, line) })
	default:
		p.Simulator = "Vidur"
		err = p.readVidur(text)
	}
	if at, ok := errors.AsType[*textfile.LineError](err); ok {
		err = fmt.Errorf("line %d: %w", at.Line, at.Err)
	}
	if err == nil && len(p.byPlace)+p.strays == 0 {
		err = errors.New("it holds no requests")
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Prediction) add(place int, f *forecast) error {
	switch earlier := p.byPlace[place]; {
	case f.queue != nil && *f.queue < -slackMS:
		return errors.New("the request is scheduled before it arrives")
	case f.queue != nil && f.ttft != nil && *f.queue > *f.ttft+slackMS:
		return errors.New("the request is scheduled after its first token")
	case f.finished() && *f.ttft > *f.e2e+slackMS:
		return errors.New("the request ends before its first token")
	case place < 0:
		p.strays++
	case earlier != nil:
		return fmt.Errorf("the request is also on line %d\nhint: give the output of one simulation", earlier.line)
	case len(p.byPlace) == maxRequests:
		return fmt.Errorf("a prediction has %d requests at most", maxRequests)
	default:
		p.byPlace[place] = f
	}
	return nil
}

// A cell is a number as it was read, with the name under which errors report it.
type cell struct {
	name  string
	value *float64
	whole bool
}

func checkCells(cells ...cell) error {
	for _, c := range cells {
		switch v := c.value; {
		case v == nil:
		case !(*v >= 0 && *v <= maxValue):
			return fmt.Errorf("%s is %v, which is out of range", c.name, *v)
		case c.whole && *v != float64(int64(*v)):
			return fmt.Errorf("%s is %v, which is not a whole number", c.name, *v)
		}
	}
	return nil
}
