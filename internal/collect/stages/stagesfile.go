package stages

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/report"
)

var stagesFile = &source{name: "stages-file", clocks: timedBy(serverClock, everyStage...)}

var units = map[string]float64{"us": 1, "ms": millis, "s": seconds}

// addStageLine reads one object of a file of stage times, or of TensorRT-LLM's perf_metrics.
func (s *Store) addStageLine(text []byte) error {
	var members map[string]json.RawMessage
	if json.Unmarshal(text, &members) != nil || members == nil {
		return errors.New(`not a JSON object, such as {"id":"...","queue_ms":5.6,"prefill_ms":34.9}`)
	}
	if members["resourceSpans"] != nil {
		return errors.New("these are spans: give the file as --otlp-file")
	}
	if members["perf_metrics"] != nil {
		var r perfRecord
		if json.Unmarshal(text, &r) != nil || r.Metrics == nil || r.ID == "" {
			return errors.New("it has perf_metrics, but not TensorRT-LLM's request_id and timing_metrics")
		}
		s.add(r.piece())
		return nil
	}
	var id string
	var t report.StageTimes
	for _, name := range slices.Sorted(maps.Keys(members)) {
		value := string(members[name])
		if json.Unmarshal(members[name], &value) != nil {
			value = string(members[name]) // not a string, so a number as it is written
		}
		name, value = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value)
		if value == "null" || value == "" {
			continue
		}
		if name == "id" {
			id = value
		} else if err := setStage(&t, name, value); err != nil {
			return err
		}
	}
	if id == "" {
		return errors.New(`it has no "id": give the request's X-Request-Id, or the id of its reply`)
	}
	if t == (report.StageTimes{}) {
		s.stageless++
		return nil
	}
	s.add(whole(stagesFile, t, id, ""))
	return nil
}

// setStage passes over a member that is no stage, but not over a stage in a unit that it would have to guess.
func setStage(t *report.StageTimes, name, value string) error {
	stem, unit, _ := strings.Cut(name, "_")
	i := slices.IndexFunc(everyStage, func(s report.Stage) bool { return s.String() == stem })
	switch {
	case i < 0:
		return nil
	case units[unit] == 0 && slices.Contains([]string{"", "ns", "sec", "seconds", "time", "time_ms"}, unit):
		return fmt.Errorf("%s is not read: name it %s_ms, %[2]s_us or %[2]s_s, by its unit", name, stem)
	case units[unit] == 0:
		return nil
	case t.Of(everyStage[i]) != nil:
		return fmt.Errorf("%s is given twice", stem)
	}
	v, err := strconv.ParseFloat(value, 64)
	us := micros(&v, units[unit])
	if err != nil || us == nil {
		return fmt.Errorf("%s is %.40q, which is not a number such as 5.65", name, value)
	}
	t.Set(everyStage[i], *us)
	return nil
}
