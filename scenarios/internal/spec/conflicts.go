package spec

import (
	"reflect"
	"slices"
	"strings"

	"github.com/assay/assay/internal/protocol"
)

// A conflict says that no key of one set goes with another key of the other. A key written
// "path=setting" is a ramp, steps or a search that varies that setting.
type conflict struct {
	these, those []string
	hint         string
}

const (
	datasetKey = "workload.dataset"
	traceKey   = "workload.trace"
	timedKey   = traceKey + "=timed"
)

var (
	fileKeys  = []string{datasetKey, traceKey}
	shapeKeys = []string{"arrival.ramp", "arrival.steps"}
	rateKeys  = []string{"arrival.rate", "arrival.ramp=rate", "arrival.steps=rate", "sweep.rate", "search=rate"}
	// userKeys give a closed loop its users. Under a schedule the first two give a cap.
	userKeys     = []string{"arrival.concurrency", "sweep.concurrency", "arrival.ramp=concurrency", "arrival.steps=concurrency", "search=concurrency"}
	scheduleKeys = append([]string{"arrival.burst", timedKey}, rateKeys...)
	seriesKeys   = []string{"search", "sweep.concurrency", "sweep.rate", "sweep.input_tokens", "sweep.output_tokens", "sweep.working_set", "sweep.batch"}
)

func keys(k ...string) []string { return k }

var conflicts = []conflict{
	{fileKeys, fileKeys, "a trace brings its own times, and a dataset is sent at the load that you choose: keep one"},
	{fileKeys, keys("workload.input_tokens", "workload.turns", "workload.mix", "sweep.input_tokens"),
		"a dataset or a trace brings its own prompts: keep either the file or the synthetic lengths"},
	{fileKeys, agentKeys, "a dataset or a trace brings its own sessions: keep either the file or the synthetic agents"},
	{keys("workload.prefix_tokens"), keys("cache.shared_prefix"), "give the common prefix as a length or as a share"},
	{keys(timedKey), append(keys("arrival.burst", "arrival.idle"), rateKeys...),
		"a trace brings its own times: change its pace with speedup, or give the file as a dataset"},
	{keys("workload.image_size"), keys("workload.image_files"), "a file's image keeps its own size: keep one of the two"},
	{keys("workload.audio"), keys("workload.audio_files"), "a file's audio keeps its own length: keep one of the two"},
	{keys(systemKey), keys(systemFileKey), "give the system prompt in one way"},
	{rateKeys, rateKeys, "give the rate in one way"},
	{userKeys, userKeys, "give the concurrency in one way"},
	{userKeys[2:], scheduleKeys, "only a closed loop can vary its concurrency: vary the rate, or leave out the schedule"},
	{seriesKeys, seriesKeys, "a phase varies one setting: add a phase for the other"},
	{keys("workload.input_tokens", "workload.mix"), keys("sweep.input_tokens"), "the sweep gives the prompt lengths: keep one of the two"},
	{keys("workload.output_tokens", "workload.mix"), keys("sweep.output_tokens"), "the sweep gives the answer lengths: keep one of the two"},
	{keys("cache.working_set"), keys("sweep.working_set"), "the sweep gives the working sets: keep one of the two"},
	{keys("workload.batch"), keys("sweep.batch"), "the sweep gives the batch sizes: keep one of the two"},
	{keys(traceKey), keys("workload.batch", "sweep.batch"), "each row of a trace is one request: to put rows together, give the file as a dataset"},
	{keys("cache.pool"), keys("cache.shared_prefix"), "pool counts whole prompts; with a shared prefix, groups counts the prefixes"},
	{keys("engine.restart", "engine.unload"), keys("engine.restart", "engine.unload", "engine.stop", "engine.start"),
		"choose one of restart, stop with start, and unload"},
	{keys("arrival.cancel.after"), keys("arrival.cancel.after_tokens"), "cancel by time or by tokens"},
	{keys("arrival.cancel"), keys("agreement"), "answers that are cut short cannot be compared: use two phases"},
	{keys("arrival.idle"), shapeKeys, "a ramp or steps run without a break: use two phases"},
	{keys("requests", "sessions"), keys("sessions", "duration"), "a phase ends by count or by time: keep one"},
	{keys("requests", "sessions"), keys("arrival.ramp"), "a ramp runs over a duration; to set requests for another phase alone, use phases.NAME.requests"},
	{keys("requests", "sessions", "duration"), keys("arrival.steps"),
		"a phase lasts as long as its steps; to bound another phase alone, use phases.NAME.requests or phases.NAME.duration"},
}

// A draft is a phase whose layers are merged, but may still contradict one another.
type draft struct {
	settings
	// file is the scenario's, or empty.
	file string
	// atOwnLoad is the workload's AtOwnLoad.
	atOwnLoad bool
	// inputs says that the scenario's API embeds or ranks.
	inputs bool
	// unused are the settings that were dropped because they have no effect in this phase.
	unused []unusedSetting
	// speaks is the protocol of all its requests, if that is known, and speech says that the scenario's is transcriptions.
	speaks *protocol.Protocol
	speech bool
}

type unusedSetting struct {
	dropped settings
	err     error
}

func (d *draft) phase() (p Phase) {
	d.fill(reflect.ValueOf(&p).Elem(), "")
	p.Workload.AtOwnLoad = d.atOwnLoad && p.Workload.Trace != ""
	return p
}

// askOfTrace settles whether a trace brings the times at which sessions start.
func (d *draft) askOfTrace(atOwnLoad AtOwnLoad) {
	w := d.phase().Workload
	if w.Trace == "" || atOwnLoad == nil {
		return
	}
	w.Trace = d.resolvePath(traceKey, w.Trace)
	_, byUsers := d.find("search=concurrency") // The most sessions at once cannot be found at their recorded times.
	d.atOwnLoad = byUsers || atOwnLoad(w, slices.ContainsFunc(slices.Concat(userKeys, rateKeys), func(key string) bool {
		_, ok := d.find(key)
		return ok
	}))
}

// find returns the path of a conflict's key, if the phase has it.
func (d *draft) find(key string) (path string, ok bool) {
	path, want, _ := strings.Cut(key, "=")
	set, ok := d.settings[path]
	if !ok || want == "" {
		return path, ok
	}
	if key == timedKey {
		return path, !d.atOwnLoad
	}
	if path == "arrival.steps" {
		return path, set.value.Interface().([]Step)[0].Setting() == want
	}
	for _, inner := range []string{"search.by", "arrival.ramp.of"} {
		if strings.HasPrefix(inner, path) && d.has(inner) {
			return path, d.settings[inner].value.String() == want
		}
	}
	return path, want == Rate
}

// settle leaves only settings that go together and have an effect. Of two that conflict, the higher
// layer's stays; within one layer they are an error.
func (d *draft) settle() error {
	for _, path := range d.paths() {
		if d.isFalse(path) && path != "engine.unload" {
			d.remove(path)
		} else if err := d.checkRequired(path); err != nil {
			d.dropAsUnused(path, err)
		}
	}
	if steps, ok := d.settings["arrival.steps"]; ok && d.has("duration") &&
		d.settings["duration"].value.Interface() == total(steps.value.Interface().([]Step)) {
		d.remove("duration")
	}
	for _, c := range conflicts {
		for _, this := range c.these {
			for _, that := range c.those {
				if err := d.resolve(this, that, c.hint); err != nil {
					return err
				}
			}
		}
	}
	d.dropUnmet()
	return nil
}

// resolve settles one conflict. Of two keys in one layer, the later is blamed.
func (d *draft) resolve(this, that, hint string) error {
	lower, ok1 := d.find(this)
	upper, ok2 := d.find(that)
	if !ok1 || !ok2 || lower == upper || d.isFalse(lower) || d.isFalse(upper) {
		return nil
	}
	a, b := d.at(lower), d.at(upper)
	if a.layer > b.layer || a.layer == b.layer && (a.Line > b.Line || a.index > b.index) {
		lower, upper = upper, lower
		a, b = b, a
	}
	err := b.Errorf(hint, "%s contradicts %s (%s)", upper, lower, a)
	switch {
	case a.layer == b.layer:
		return err
	case b.layer.inFile():
		d.remove(lower)
	case slices.Contains(fileKeys, lower) && !slices.Contains(fileKeys, upper):
		// A flag must not swap the user's own traffic for synthetic prompts.
		d.dropAsUnused(upper, err)
	case slices.Contains(shapeKeys, lower) && (upper == "requests" || upper == "sessions" || upper == "duration"):
		return err
	default:
		d.displace(lower)
	}
	return nil
}

func (d *draft) isFalse(path string) bool {
	v := d.settings[path].value
	return v.Kind() == reflect.Bool && !v.Bool()
}

// displace removes a setting that an override has beaten. A phase that loses its steps keeps their duration.
func (d *draft) displace(path string) {
	set := d.remove(path)[path]
	if path == "arrival.steps" && !d.has("duration") {
		d.settings["duration"] = setting{at: set.at, value: reflect.ValueOf(total(set.value.Interface().([]Step)))}
	}
}

func (d *draft) dropAsUnused(path string, err error) {
	d.unused = append(d.unused, unusedSetting{d.remove(path), err})
}

// dropRepurposed drops the file's settings whose meaning the overrides would change. was is the phase
// without overrides.
func (d *draft) dropRepurposed(was Phase) {
	var stale []string
	now := d.phase()
	if now.Scheduled() && !was.Scheduled() {
		stale = slices.Clone(userKeys) // The users of a closed loop were not meant as a cap.
	}
	if now.Workload.File() != "" && was.Workload.File() == "" {
		stale = append(stale, "workload.output_tokens")
	}
	for _, key := range stale {
		if path, ok := d.find(key); ok && d.at(path).layer.inFile() {
			d.displace(path)
		}
	}
}

func total(steps []Step) (sum Duration) {
	for _, s := range steps {
		sum += s.Duration
	}
	return sum
}
