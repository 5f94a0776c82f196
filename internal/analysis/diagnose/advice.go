package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A remedy is one piece of advice. One that a stored setting can carry out names that lever, and the
// way to turn it, so that nobody is told to do what they have just done.
type remedy struct {
	text  string
	lever *lever
	way   way
}

// A way is that in which a setting moves. A lever without an order, such as firmware, has anyWay.
type way int

const (
	down   way = -1
	anyWay way = 0
	up     way = 1
)

func say(text string) remedy               { return remedy{text: text} }
func (l *lever) raise(text string) remedy  { return remedy{text, l, up} }
func (l *lever) lower(text string) remedy  { return remedy{text, l, down} }
func (l *lever) change(text string) remedy { return remedy{text, l, anyWay} }

// A lever is one thing that can be tuned, under all the names that engines give it.
type lever struct {
	// names matches a plainName.
	names *regexp.Regexp
	// level puts a value in order, or is unknown.
	level func(name, value string) float64
}

func newLever(level func(name, value string) float64, names string) *lever {
	return &lever{regexp.MustCompile(`^(` + names + `)$`), level}
}

var (
	arrivalRate    = newLever(amount, `rate`)
	clientCap      = newLever(amount, `concurrency`)
	places         = newLever(amount, `slots|np|(n_|num_)?parallel|max_num_seqs|max_running_requests|max_batch_size`)
	prefillChunk   = newLever(amount, `u?b|u?batch(_size)?|max_num_batched_tokens|chunked_prefill_size|max_prefill_tokens|max_num_tokens`)
	prefixCache    = newLever(switchedOn, `.*(cache_prompt|prefix_caching|radix_cache)`)
	kvMemory       = newLever(amount, `c|ctx_size|kv_cache_memory_bytes|gpu_memory_utilization|mem_fraction_static|num_gpu_blocks(_override)?|max_total(_num)?_tokens`)
	cacheMemory    = newLever(amount, `cram|cache_ram|kv_offloading_size|hicache_(size|ratio)|lmcache_max_local_(cpu|disk)_size|gpu_memory_utilization|mem_fraction_static|num_gpu_blocks`)
	keepAlive      = newLever(amount, `keep_alive|sleep_idle_seconds`)
	modelFile      = newLever(unordered, `weights|model`)
	release        = newLever(unordered, `engine|version`)
	precision      = newLever(bitsOf, `quantization(_by_name|_level)?|dtype`)
	tensorParallel = newLever(amount, `tp|tp_size|tensor_parallel_size`)
	drafting       = newLever(switchedOn, `md|(spec_draft_)?model_draft|spec_draft_model|speculative_(config|model|algorithm)`)
	draftLength    = newLever(amount, `draft(_max|_n)?|spec_draft_n_max|num_speculative_tokens|speculative_num_(steps|draft_tokens)`)
	threads        = newLever(amount, `tb?|threads(_batch)?|omp_num_threads`)
	gpuLayers      = newLever(amount, `ngl|(n_)?gpu_layers`)
	powerLimit     = newLever(amount, `power_limit`)
	mtu            = newLever(amount, `mtu`)
	firmware       = newLever(unordered, `firmware`)
	diskQueue      = newLever(amount, `scheduler|nr_requests|queue_depth`)
)

func unordered(_, _ string) float64 { return unknown }

// amount is unknown for a setting that is left to its default.
func amount(_, value string) float64 {
	if v, err := strconv.ParseFloat(value, 64); err == nil {
		return v
	}
	return unknown
}

func switchedOn(name, value string) float64 {
	set := !slices.Contains([]string{"", "false", "0", "none"}, strings.ToLower(value))
	if negated := strings.HasPrefix(name, "no_") || strings.HasPrefix(name, "disable_"); set == negated {
		return 0
	}
	return 1
}

var bitsInName = regexp.MustCompile(`(?i)^(?:i?q|b?f|b?float|(?:nv|mx)?fp|int|w)(\d+)`)

// bitsOf is the size of a weight in a format such as Q4_0, fp8 or bfloat16.
func bitsOf(_, format string) float64 {
	if match := bitsInName.FindStringSubmatch(format); match != nil {
		return amount("", match[1])
	} else if slices.Contains([]string{"awq", "gptq"}, strings.ToLower(format)) {
		return 4
	}
	return unknown
}

// turned returns a change of the lever and the way that it went, preferring one whose way is known.
func (l *lever) turned(changes []Change) (turn *Change, went way) {
	for i, c := range changes {
		name := plainName(c.Name)
		if !l.names.MatchString(name) {
			continue
		}
		switch was, now := l.level(name, c.Baseline), l.level(name, c.Run); {
		case now > was:
			return &changes[i], up
		case now < was:
			return &changes[i], down
		case turn == nil:
			turn = &changes[i]
		}
	}
	return turn, anyWay
}

// advise leaves out what the changes have already done. A remedy that would undo one comes first. Where
// a lever moved and it is not known which way, the advice is to try it as it was.
func advise(remedies []remedy, changes []Change) []string {
	undo, others := []string{}, []string{}
	for _, r := range remedies {
		if r.lever == nil {
			others = append(others, r.text)
			continue
		}
		switch turn, went := r.lever.turned(changes); {
		case turn == nil:
			others = append(others, r.text)
		case went == anyWay || r.way == anyWay:
			undo = append(undo, fmt.Sprintf("Try the baseline's %.60s again (%s).", turn.Name, shortValue(turn.Baseline)))
		case went != r.way:
			undo = append(undo, r.text)
		}
	}
	return append(slices.Compact(undo), others...)
}
