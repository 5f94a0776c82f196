package scenarios

import (
	"context"

	"github.com/assay/assay/scenarios/internal/spec"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// inMemoryBytes is the size up to which a file stays in memory, so that cycling through it reads nothing.
const inMemoryBytes = 8 << 20

// An input is a dataset or a trace.
type input struct {
	*workfile.File
	source rowSource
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
	in := &input{File: f, source: streamed(f)}
	rows, err := in.source.first(f.Rows, inMemoryBytes)
	if err != nil {
		return nil, err
	}
	if int64(len(rows)) == f.Rows {
		in.source = inMemory(rows)
	}
	files[key] = in
	return in, nil
}
