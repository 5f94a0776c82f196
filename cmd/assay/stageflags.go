package main

import (
	"context"
	"errors"

	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/collect/stages"
)

// stageFlags say where stage evidence comes from, apart from the replies.
type stageFlags struct{ options stages.Options }

func (f *stageFlags) register(fs *pflag.FlagSet) {
	fs.StringVar(&f.options.Listen, "otlp-listen", "", "receive the server's spans, by gRPC or HTTP, at `[HOST:]PORT` (default host: 127.0.0.1)")
	durationFlag(fs, &f.options.Wait, "otlp-wait", "limit on the wait for late spans (default 10s)")
	evidenceFileFlags(fs, &f.options.Files)
}

func evidenceFileFlags(fs *pflag.FlagSet, files *stages.Files) {
	fs.StringArrayVar(&files.Spans, "otlp-file", nil, "join the spans in a collector's `FILE` (repeatable)")
	fs.StringArrayVar(&files.Stages, "stages-file", nil, "join the stage times in a JSONL `FILE` (repeatable)")
}

// open starts the receiver, so that a port that is taken shows before any load. The collector, which
// may be nil, is the caller's to close.
func (f *stageFlags) open(ctx context.Context) (*stages.Collector, error) {
	o := f.options
	if o.Wait == 0 {
		o.Wait = stages.DefaultWait
	} else if o.Listen == "" && len(o.Files.Spans) == 0 {
		return nil, errors.New("--otlp-wait has nothing to wait for\nhint: add --otlp-listen or --otlp-file")
	}
	return stages.Open(ctx, o)
}
