package scenarios

import (
	"context"

	"github.com/assay/assay/scenarios/internal/spec"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// heldBytes is the size up to which a file stays in memory, so that cycling through it reads nothing.
const heldBytes = 8 << 20

// An input is a dataset or a trace.
type input struct {
	*workfile.File
	deck deck
	// pauses says that some turn among the first rows has a delay of its own.
	pauses bool
}

type inputKey struct {
	path    string
	options workfile.Options
}

// inputs holds a scenario's files, so that each is checked once however many phases send it.
type inputs map[inputKey]*input

// open returns nil for a synthetic workload.
func (files inputs) open(ctx context.Context, w spec.Workload) (*input, error) {
	key := inputKey{w.File(), workfile.Options{TimeUnit: w.Unit(), BlockSize: w.BlockSize, Encoding: w.Encoding, IgnoreTimes: w.Trace == ""}}
	if in, ok := files[key]; ok || key.path == "" {
		return in, nil
	}
	f, err := workfile.Open(ctx, key.path, key.options)
	if err != nil {
		return nil, err
	}
	in := &input{File: f, deck: streamed(f)}
	rows, err := in.deck.first(f.Rows, heldBytes)
	if err != nil {
		return nil, err
	}
	if int64(len(rows)) == f.Rows {
		in.deck = held(rows)
	}
	for _, r := range rows {
		for _, t := range r.Turns {
			in.pauses = in.pauses || t.Delay > 0
		}
	}
	files[key] = in
	return in, nil
}
