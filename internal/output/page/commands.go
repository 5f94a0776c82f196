package page

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/report"
)

func command(purpose string, lines ...string) html.Command {
	return html.Command{Purpose: purpose, Lines: lines}
}

func verifyCommand(what string) html.Command {
	return command("Check the signatures"+what+". DIR is the folder of this page, and signer.pub a key that you got from the signer, not from that folder.",
		"assay verify DIR --key signer.pub")
}

// timingHeader is sent by --server-timing, and traceHeader where spans are collected.
const timingHeader, traceHeader = "X-Trtllm-Return-Metrics", "Traceparent"

func limitFlag(flag string, us int64) string {
	return phrase.If(us > 0, flag+" "+(time.Duration(us)*time.Microsecond).String())
}

// askedForTimes also goes by the traces that --server-timing leaves, for runs that do not record the flag.
func askedForTimes(r *report.Report) bool {
	t := r.Run.Target
	asks := func(name string) bool {
		return name == "return_progress" || name == "nvext.extra_fields" || name == timingHeader
	}
	return t.ServerTiming || slices.ContainsFunc(slices.Concat(t.Fields, t.Refused, t.Headers), asks) ||
		slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Code == "no-server-timing" })
}

func shardNote(run *report.Run) doc.Note {
	switch n := len(run.Merged); {
	case n > 0:
		return doc.Note("This run was merged from " + words.Plural(n, "shard") + ", and the command sends the whole load from one client. To divide it again, " +
			"give each client --shard I/" + strconv.Itoa(run.Merged[0].Count) + " and the same --start-at, and join the runs with assay merge.")
	case run.Shard != nil:
		return doc.Note("This run is one shard, and the command sends the whole load. For the same part, add --shard " + run.Shard.String() + " and --start-at.")
	}
	return ""
}

func runCommands(r *report.Report) doc.Blocks {
	t := r.Run.Target
	url := words.Shell(t.URL)
	if r.Run.Redacted {
		url = "URL"
	}
	body := runview.CompactJSON(t.ExtraBody)
	run := phrase.Join(" ", "assay run scenario.json --url", url, phrase.If(t.Model != "", "--model "+words.Shell(t.Model)), phrase.If(t.API != "", "--api "+words.Shell(string(t.API))),
		phrase.If(t.Protocol == "HTTP/2", "--http2"), phrase.If(t.Protocol == "HTTP/2" && !t.OwnConnections, "--multiplex"),
		phrase.If(body != "", "--extra-body "+words.Shell(body)),
		phrase.If(askedForTimes(r), "--server-timing"), limitFlag("--timeout", t.TimeoutUS),
		limitFlag("--stall-timeout", t.StallUS),
		phrase.If(t.Proxy != "" && !r.Run.Redacted, "--proxy "+words.Shell(t.Proxy)), "--out again")
	headers := slices.DeleteFunc(slices.Clone(t.Headers), func(name string) bool { return name == timingHeader || name == traceHeader })
	settings := runview.CompactJSON(r.Run.Settings)
	needs := phrase.Join("; ", phrase.If(len(headers) > 0, "the headers "+strings.Join(headers, ", ")),
		phrase.If(namesFile.MatchString(settings), "the workload's files, beside scenario.json"),
		phrase.If(slices.Contains(t.Headers, traceHeader), "--otlp-listen or --otlp-file, for the server's spans"),
		phrase.If(strings.Contains(body, secret.Mask), "the secrets in --extra-body"),
		phrase.If(strings.Contains(settings, "(not recorded)"), "the engine's commands"))
	return doc.Blocks{html.Commands{
		verifyCommand(", and that every figure follows from the records"),
		command("Send the same plan again, and set the two side by side.", "jq .settings DIR/run.json > scenario.json", run, "assay compare DIR again"),
	}, doc.Note(phrase.If(needs != "", "Not recorded, and needed too: "+needs+".")), shardNote(&r.Run)}
}

var namesFile = regexp.MustCompile(`"(dataset|trace|image_files|audio_files|system_file|tools|json_schema)":"[^[{]`)
