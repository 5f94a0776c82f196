package stages

import (
	"strconv"
	"strings"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

var everyStage = []report.Stage{report.Ingress, report.Tokenize, report.Admission, report.Queue, report.Prefill, report.Undivided, report.Delivery}

var serverTiming = &source{name: "server-timing", clocks: timedBy(serverClock, everyStage...), fromReply: fromServerTiming}

// fromServerTiming takes the metrics that are named as stages are. Nothing says how any other overlaps them.
func fromServerTiming(r *record.Record) (t report.StageTimes) {
	durations := headerDurations(r)
	for _, stage := range everyStage {
		if us := durations[stage.String()]; us != nil {
			t.Set(stage, *us)
		}
	}
	return t
}

// headerDurations reads "name;dur=ms" out of a record's Server-Timing. A name that comes with two
// durations, as from two hops, has none.
func headerDurations(r *record.Record) map[string]*int64 {
	durations := map[string]*int64{}
	for _, t := range r.ServerTimings {
		if t.Field != record.HeaderField {
			continue
		}
		for _, metric := range splitUnquoted(t.Text, ',') {
			parts := splitUnquoted(metric, ';')
			name, us := strings.ToLower(strings.TrimSpace(parts[0])), duration(parts[1:])
			if earlier, seen := durations[name]; seen && (earlier == nil || us == nil || *earlier != *us) {
				us = nil
			}
			durations[name] = us
		}
	}
	return durations
}

func duration(parameters []string) *int64 {
	for _, p := range parameters {
		if name, value, _ := strings.Cut(p, "="); strings.EqualFold(strings.TrimSpace(name), "dur") {
			ms, err := strconv.ParseFloat(strings.Trim(value, "\" \t"), 64)
			if err != nil {
				return nil
			}
			return micros(&ms, millis)
		}
	}
	return nil
}

// splitUnquoted splits at each separator that is outside a quoted string.
func splitUnquoted(text string, separator byte) (parts []string) {
	start, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == separator && !quoted:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}
