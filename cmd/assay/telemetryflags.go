package main

import (
	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/measure"
)

func registerTelemetry(fs *pflag.FlagSet, o *measure.Options) {
	t := &o.Telemetry
	fs.StringArrayVar(&o.Attach, "attach", nil, "add a `FILE` of assay config or assay probe to the run (repeatable)")
	fs.StringArrayVar(&t.Scrape, "scrape", nil, "also sample a Prometheus exporter, as `[NAME=]URL`; the name server, client or storage says whose it is (repeatable)")
	fs.StringSliceVar(&t.Metrics, "scrape-metric", nil, "keep the exporters' metric of this `NAME` as it is; it may end in * (repeatable)")
	fs.StringVar(&t.LocalHost, "local-host", "", "what this machine is: `server or client` (default: server if the URL is loopback)")
	fs.StringVar(&t.ReadProbe, "read-probe", "", "time small direct reads of this `PATH`: a file, or a folder for a scratch file")
	fs.StringArrayVar(&t.Peers, "rtt", nil, "time the round trip to this `HOST:PORT`, such as a storage target (repeatable)")
	fs.StringVar(&t.Events, "events", "", "a `FILE` of your own timed events, a line each: START [END] NAME")
	durationFlag(fs, &t.Interval, "telemetry-interval", "time between samples (default 1s)")
	fs.BoolVar(&t.Off, "no-telemetry", false, "sample nothing during the load")
}
