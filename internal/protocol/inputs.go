package protocol

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/go-faster/jx"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
)

// This file holds what the APIs share that give a result for each of several inputs.

// MaxInputs is the most that one request may have, as at OpenAI.
const MaxInputs = 2048

// OfInputs returns the protocol of an API that embeds or ranks, and nil for any other.
func OfInputs(api record.API) *Protocol {
	if i := slices.IndexFunc(all, func(p *Protocol) bool { return p.API == api && p.Batch > 0 }); i >= 0 {
		return all[i]
	}
	return nil
}

// InShape returns the protocol with one of its forms of request.
func (p *Protocol) InShape(shape string) (*Protocol, error) {
	for other := p; other != nil; other = other.OtherShape {
		if other.Shape == shape {
			return other, nil
		}
	}
	return nil, fmt.Errorf("the %s route has no shape %q", p.API, shape)
}

// CountInputs returns the number of texts that a prompt has to embed or to rank.
func CountInputs(messages []record.Message) (n int) {
	for _, m := range messages {
		if m.Role == record.InputRole {
			n++
		}
	}
	return max(n, 1)
}

func writeInputs(w *jx.Writer, messages []record.Message) {
	w.ArrStart()
	start := len(w.Buf)
	for _, m := range messages {
		if m.Role == record.InputRole {
			if len(w.Buf) > start {
				w.Comma()
			}
			w.Str(m.Content)
		}
	}
	if len(w.Buf) == start {
		w.Str(record.Flatten(messages))
	}
	w.ArrEnd()
}

// Asked is what a reply's results must fit.
type Asked struct {
	// Results is fewer than Inputs where only the best are asked for.
	Inputs, Results int
	// Vectors is set unless the results are scores. Their Dimensions is 0 if the model decides.
	Vectors    bool
	Dimensions int
}

// Asks returns what a request asks for, with the further fields of some JSON objects. It is zero on an API that generates.
func (p *Protocol) Asks(r *record.Request, objects ...[]byte) (a Asked) {
	if p.Batch == 0 {
		return a
	}
	a.Inputs, a.Vectors = CountInputs(r.Messages), !p.Ranks
	top := 0
	for _, object := range objects {
		if len(object) <= len("{}") {
			continue
		}
		_ = fields(jx.DecodeBytes(object), func(d *jx.Decoder, key []byte) error { // The server will refuse what is no object.
			switch string(key) {
			case "dimensions", "output_dimension":
				return count(d, &a.Dimensions)
			case "top_n", "top_k":
				return count(d, &top)
			}
			return d.Skip()
		})
	}
	a.Results = a.Inputs
	if p.Ranks {
		a.Dimensions = 0
	}
	if p.Ranks && top > 0 && p.Shape == "" { // TEI has no such field.
		a.Results = min(top, a.Inputs)
	}
	return a
}

// Results are the vectors or the scores of a reply, in its order.
type Results struct {
	// Keep has the vectors' values kept. They are otherwise only checked.
	Keep bool
	all  []result
	// packed holds the kept vectors, as little-endian float32.
	packed []byte
	seen   []bool
}

type result struct {
	index, dimensions int
	score             float64
	from              int // in packed
	// fault says what is wrong with it, if anything.
	fault string
}

const (
	notFinite = "has a value that is not a finite number"
	// keptVectors bounds a record's length.
	keptVectors = 16
)

func (r *Results) reset() {
	*r = Results{Keep: r.Keep, all: r.all[:0], packed: r.packed[:0], seen: r.seen[:0]}
}

var errTooManyResults = errors.New("it has far more results than any request has inputs")

// list reads a list of results. One without an index has its place for that.
func (f *Frame) list(d *jx.Decoder, missing string, field func(*jx.Decoder, []byte, *result) error) error {
	results := &f.Results
	return elements(d, func(d *jx.Decoder) error {
		if len(results.all) > 1<<20 {
			return errTooManyResults
		}
		results.all = append(results.all, result{index: len(results.all), fault: missing})
		r := &results.all[len(results.all)-1]
		return fields(d, func(d *jx.Decoder, key []byte) error {
			if string(key) != "index" {
				return field(d, key, r)
			}
			r.index = -1
			return count(d, &r.index)
		})
	})
}

// pythonNumber is what Python writes into JSON for a number that is not finite.
var pythonNumber = regexp.MustCompile(`([\[,:]\s*)(?:NaN|-?Infinity)\b`)

// resultsReply reads such a number as null, so that the result is at fault and not the reply's form.
func (f *Frame) resultsReply(data []byte, list func(*jx.Decoder) error, names ...string) error {
	err := f.readResults(data, list, names)
	if err == nil || !pythonNumber.Match(data) {
		return err
	}
	f.Results.reset()
	return f.readResults(pythonNumber.ReplaceAll(data, []byte("${1}null")), list, names)
}

// readResults reads an object that has its results under one of some names, or a bare list of them.
func (f *Frame) readResults(data []byte, list func(*jx.Decoder) error, names []string) error {
	d := &f.decoder
	d.ResetBytes(data)
	if d.Next() == jx.Array {
		if err := list(d); err != nil || errors.Is(d.Skip(), io.EOF) {
			return err
		}
		return errTrailingData
	}
	err := f.object(data, func(d *jx.Decoder, key []byte) error {
		for _, name := range names {
			if string(key) == name {
				return list(d)
			}
		}
		return f.openAIField(d, key)
	})
	if f.usage.Input <= 0 { // Nothing is generated, so a total is of the input.
		f.usage.Input = f.usage.Total
	}
	f.keepUsage()
	return err
}

// Check holds the results against what was asked, and returns the length of the vectors.
func (r *Results) Check(a Asked) (dimensions int, _ error) {
	if n := len(r.all); n != a.Results {
		return 0, fmt.Errorf("the reply has %s, and should have %d", words.Plural(n, "result"), a.Results)
	}
	r.seen = append(r.seen[:0], make([]bool, a.Inputs)...)
	dimensions = a.Dimensions
	for i, one := range r.all {
		if dimensions == 0 {
			dimensions = one.dimensions
		}
		switch {
		case one.index < 0 || one.index >= a.Inputs:
			return 0, fmt.Errorf("the index of result %d is not that of one of the %s", i+1, words.Plural(a.Inputs, "input"))
		case r.seen[one.index]:
			return 0, fmt.Errorf("two results have the index %d", one.index)
		case one.fault != "":
			return 0, fmt.Errorf("the result for input %d %s", one.index, one.fault)
		case one.dimensions != dimensions:
			return 0, fmt.Errorf("the vector for input %d has %d dimensions, and should have %d", one.index, one.dimensions, dimensions)
		}
		r.seen[one.index] = true
	}
	return dimensions, nil
}

// Fill hands over results that were kept and checked.
func (r *Results) Fill(a *record.Results) {
	slices.SortFunc(r.all, func(a, b result) int { return a.index - b.index })
	for i, one := range r.all {
		if one.dimensions == 0 {
			a.Scores = append(a.Scores, record.Score{Index: one.index, Value: one.score})
		} else if i < keptVectors {
			a.Vectors = append(a.Vectors, base64.StdEncoding.EncodeToString(r.packed[one.from:][:floatBytes*one.dimensions]))
		}
	}
}
