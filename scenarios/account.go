package scenarios

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// accountForFiles describes each file, and names with a count whatever of it is not sent as it is.
func (p *Plan) accountForFiles() {
	places := map[*input]int{}
	for _, phase := range p.Phases {
		d, in := phase.design, phase.design.input
		p.accountForMedia(d)
		if in == nil {
			continue
		}
		if _, seen := places[in]; !seen {
			places[in] = len(p.Files)
			p.Files = append(p.Files, File{
				Name: filepath.Base(in.Path), Format: in.Format, Requests: in.Requests, Digest: in.ContentSHA256,
				Corrections: slices.Sorted(maps.Keys(in.Notes[workfile.Corrected])), Models: in.Models, SeveralModels: in.severalModels(),
				MessageFields: in.MessageFields,
			})
			p.accountForRows(in)
		}
		file := &p.Files[places[in]]
		for _, r := range d.readings() {
			if !slices.Contains(file.Corrections, r.what) {
				file.Corrections = append(file.Corrections, r.what)
			}
		}
		p.accountForKeys(d)
		p.accountForLengths(d)
		p.accountForExtent(phase)
	}
}

// find adds a finding about a file, unless another phase has.
func (p *Plan) find(code string, in *input, format string, args ...any) {
	p.findOnce(code, filepath.Base(in.Path)+": "+fmt.Sprintf(format, args...))
}

func (p *Plan) findOnce(code, message string) {
	if !slices.Contains(p.Warnings, message) {
		p.note(message)
		p.Findings = append(p.Findings, struct{ Code, Message string }{code, message})
	}
}

// counted lists names with their counts, the commonest first.
func counted(noun string, all ...workfile.Counts) string {
	sum := workfile.Counts{}
	for _, counts := range all {
		for name, n := range counts {
			sum[name] += n
		}
	}
	names := sum.CommonestFirst()
	return words.List(words.Each(names, func(name string) string { return name + " (" + words.Plural(sum[name], noun) + ")" }), "and")
}

func (p *Plan) accountForRows(in *input) {
	for _, reason := range slices.Sorted(maps.Keys(in.Skipped)) {
		p.find("file-rows-skipped", in, "%s left out: %s", words.Plural(in.Skipped[reason], "row"), reason)
	}
	altered := in.Notes[workfile.Altered]
	for _, how := range slices.Sorted(maps.Keys(altered)) {
		p.find("file-altered", in, "in %s, %s", words.Plural(altered[how], "row"), how)
	}
	if in.MessageFields > 0 && p.API != "" && p.API != record.Chat {
		p.find("file-altered", in, "the %s route leaves out %s; a message has further fields in %s", p.API, protocol.LeftOut(p.API),
			words.Plural(in.MessageFields, "request"))
	}
	if in.TokenPrompts > 0 && p.API != record.Completions {
		p.find("file-altered", in, "the token ids of %s are sent only on the completions route (--api completions); on another, "+
			"synthetic text with their lengths and shared prefixes stands in", words.Plural(in.TokenPrompts, "request"))
	}
	if u := in.Undecoded; u.Lines > 0 {
		p.findOnce("undecodable-text", fmt.Sprintf("%s has bytes that do not decode in %s, first in line %d, and each is read as U+FFFD; "+
			"name the file's encoding with --encoding NAME, such as windows-1252", filepath.Base(in.Path), words.Plural(u.Lines, "line"), u.FirstLine))
	}
}

func (p *Plan) accountForKeys(d *design) {
	in, notes := d.input, &d.input.Notes
	unused := []workfile.Counts{notes[workfile.Unused]}
	if d.Agreement == nil {
		unused = append(unused, notes[workfile.ExpectedKey])
	} else if !d.lengthAsked {
		unused = append(unused, notes[workfile.AnswerKey])
	}
	if d.Arrival.ThinkTime != nil && in.Delays > 0 {
		p.find("file-altered", in, "think_time takes the place of the wait before %s", words.Plural(in.Delays, "request"))
	}
	if d.scaled() && (in.HasText || in.TokenPrompts > 0) {
		p.find("file-altered", in, "scale thins out each message's text and puts text in place of token ids; tools and their calls stay whole")
	}
	if d.Workload.AtOwnLoad && in.Timed {
		p.find("file-altered", in, "its sessions start at the phase's load, not at their recorded times")
	}
	if list := counted("row", unused...); list != "" {
		p.find("file-keys-unused", in, "these columns or keys are not used: %s", list)
	}
	switch n := words.Plural(in.Temperatures, "request"); {
	case in.Temperatures == 0:
	case d.usesOwnTemperatures():
		p.find("file-temperature", in, "the row's own temperature is sent in %s, in place of the run's", n)
	default:
		p.find("file-temperature", in, "the run's temperature is sent in place of the row's own in %s", n)
	}
}

func (p *Plan) accountForLengths(d *design) {
	in := d.input
	if d.Workload.InputsAPI != "" && !d.ownBatches() {
		p.find("file-altered", in, "the %s route takes each row's first prompt as one input, and nothing else of it", d.Workload.InputsAPI)
	}
	if d.Workload.InputsAPI != "" || d.Workload.Speech {
		return
	}
	if len(in.Grammars) > 0 && !d.Workload.NaturalStop {
		p.find("file-lengths", in, "the length is only a cap beside %s, since an answer that is forced past the end of a grammar "+
			"or a tool call can abort the engine", counted("request", in.Grammars))
	}
	if d.lengthAsked {
		if list := counted("row", in.Notes[workfile.LengthKey], in.Notes[workfile.AnswerKey]); list != "" {
			p.find("file-lengths", in, "--output-tokens sets the answers' length, in place of %s", list)
		}
		return
	}
	if in.Estimated > 0 && d.Agreement == nil {
		p.find("file-lengths", in, "the text of a recorded answer sets the length of %s, at four bytes a token", words.Plural(in.Estimated, "request"))
	}
	if in.Capped > 0 && !d.Workload.NaturalStop {
		p.find("file-lengths", in, "only a cap such as max_tokens is recorded for %s, so the model ends those answers; "+
			"to force a length, record output_tokens or give --output-tokens", words.Plural(in.Capped, "request"))
	}
}

// accountForExtent says where a phase sends only a part of its file, or sends it more than once.
func (p *Plan) accountForExtent(phase *Phase) {
	d, in := phase.design, phase.design.input
	sent, each := d.pass.requests(), d.rowsPerRequest()
	switch {
	case d.Agreement != nil:
		sent = min(ceilDiv(d.pass.sessions, int64(d.Agreement.Repeats)), in.Rows)
	case d.pool > 0:
		sent = 0
		for _, r := range d.pass.pool[:min(int64(len(d.pass.pool)), in.Rows)] {
			sent += int64(len(r.Turns))
		}
	case d.endless():
		phase.FileRequests = ceilDiv(in.Requests, each)
		return
	}
	sent *= each
	all := words.Plural(in.Requests, "request")
	if sent < in.Requests {
		p.find("file-rows-unsent", in, "phase %s sends %s of its %s, and leaves out %s", d.Name, words.Count(sent), all, words.Count(in.Requests-sent))
	} else if sent > in.Requests {
		p.find("file-rows-repeated", in, "phase %s goes round its %s to send %s", d.Name, all, words.Count(sent))
	}
}
