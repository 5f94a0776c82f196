package spec

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/base/yamlfile"
)

// lengthKeys are the keys of a workload's and a kind's three lengths.
var lengthKeys = [...]string{InputTokens, OutputTokens, "turns"}

func (w *Workload) lengths() [3]**Length {
	return [...]**Length{&w.InputTokens, &w.OutputTokens, &w.Turns}
}

func (k *Kind) lengths() [3]**Length { return [...]**Length{&k.InputTokens, &k.OutputTokens, &k.Turns} }

func (d *draft) finishLengths(p *Phase) error {
	w := &p.Workload
	w.TooLong = cmp.Or(w.TooLong, Refuse)
	if err := d.checkLengths(w.lengths(), "workload"); err != nil {
		return err
	}
	if w.File() == "" && !p.varies(InputTokens) {
		w.InputTokens = cmp.Or(w.InputTokens, Fixed(DefaultInputTokens))
	}
	if w.File() == "" && !p.varies(OutputTokens) {
		w.OutputTokens = cmp.Or(w.OutputTokens, Fixed(DefaultOutputTokens))
	}
	if len(w.Mix) > 0 {
		return d.finishMix(w)
	}
	return nil
}

// finishMix moves the workload's lengths into the kinds that lack their own. An override goes into all of them.
func (d *draft) finishMix(w *Workload) error {
	w.Mix = slices.Clone(w.Mix) // Phases share what the defaults hold.
	var inherited [len(lengthKeys)]bool
	for i := range w.Mix {
		k := &w.Mix[i]
		path := itemOf("workload.mix", i)
		k.Name = cmp.Or(k.Name, fmt.Sprintf("kind-%d", i+1))
		k.Weight = cmp.Or(k.Weight, 1)
		if err := checkName(k.Name, d.at(path+".name")); err != nil {
			return err
		}
		if slices.ContainsFunc(w.Mix[:i], func(other Kind) bool { return other.Name == k.Name }) {
			return d.at(path+".name").Errorf("give each kind its own name", "the mix has two kinds named %s", words.Quote(k.Name))
		}
		if err := d.checkLengths(k.lengths(), path); err != nil {
			return err
		}
		for j, l := range k.lengths() {
			key := "workload." + lengthKeys[j]
			if *l == nil || d.has(key) && d.at(key).layer > max(inPhase, d.at("workload.mix").layer) {
				*l = *w.lengths()[j]
				inherited[j] = true
			}
		}
	}
	for j, l := range w.lengths() {
		if key := "workload." + lengthKeys[j]; d.has(key) && !inherited[j] && d.at(key).layer >= d.at("workload.mix").layer {
			return d.at(key).Errorf("leave it out here, or in the kinds that should take it", "%s has no effect, since every kind of the mix has its own", key)
		}
		*l = nil
	}
	return nil
}

func (d *draft) checkLengths(lengths [3]**Length, prefix string) error {
	for i, l := range lengths {
		if err := d.checkLength(l, "workload."+lengthKeys[i], join(prefix, lengthKeys[i])); err != nil {
			return err
		}
	}
	return nil
}

// checkLength puts a finished copy in place of a length, if there is one, that is written at path and has the range of key.
func (d *draft) checkLength(l **Length, key, path string) error {
	if *l == nil {
		return nil
	}
	f, _ := field{typ: phaseType}.lookup(key)
	_, limit := f.allowed.bounds()
	*l = new(**l)
	return d.finishLength(*l, path, limit.value)
}

// parameters lists the keys that a distribution needs, and those that it may have besides.
type parameters struct{ needs, may []string }

var (
	lengthParameters = map[string]parameters{
		Constant:  {needs: keys("value")},
		Uniform:   {needs: keys("min", "max")},
		Normal:    {keys("mean", "stddev"), keys("min", "max")},
		LogNormal: {keys("median", "sigma"), keys("min", "max")},
	}
	pauseParameters = map[string]parameters{
		Constant:    {needs: keys("value")},
		Exponential: {needs: keys("mean")},
		Uniform:     {keys("max"), keys("min")},
	}
)

func (d *draft) checkParameters(path, distribution string, want parameters) error {
	takes := slices.Concat(want.needs, want.may)
	hint := distribution + " takes " + strings.Join(takes, ", ")
	for _, key := range keysOf(lengthType)[1:] { // These include all of a Pause's.
		if d.has(join(path, key)) && !slices.Contains(takes, key) {
			return d.at(join(path, key)).Errorf(hint, "%s.%s has no effect on a %s distribution", path, key, distribution)
		}
	}
	for _, key := range want.needs {
		if !d.has(join(path, key)) {
			return d.at(path).Errorf(hint, "%s has no %s", path, key)
		}
	}
	return nil
}

func (d *draft) finishLength(l *Length, path string, limit float64) error {
	if err := d.checkParameters(path, l.Distribution, lengthParameters[l.Distribution]); err != nil || l.Distribution == Constant {
		return err
	}
	// The tail is rounded to a whole number, so that the last bit of Exp cannot move the plan's digest.
	tail := math.Round(l.Mean + 4*l.Stddev + l.Median*math.Exp(4*l.Sigma))
	middle := l.Mean + l.Median
	l.Min = cmp.Or(l.Min, 1)
	l.Max = cmp.Or(l.Max, int(min(limit, max(tail, math.Ceil(middle)))))
	switch {
	case middle > 0 && (middle < float64(l.Min) || middle > float64(l.Max)):
		return d.at(path).Errorf("move min or max", "%s is centred on %g, outside its min and max", path, middle)
	case l.Min > l.Max:
		return d.at(path).Errorf("swap them", "%s has a min of %d, above its max of %d", path, l.Min, l.Max)
	}
	return nil
}

func (d *draft) checkPause(p *Pause, path string) error {
	if p == nil {
		return nil
	}
	if err := d.checkParameters(path, p.Distribution, pauseParameters[p.Distribution]); err != nil {
		return err
	}
	if p.Min > p.Max {
		return d.at(path).Errorf("swap them", "%s has a min of %s, above its max of %s", path, p.Min, p.Max)
	}
	return nil
}

func (d *draft) finishFile(p *Phase) error {
	w := &p.Workload
	if w.File() == "" {
		return nil
	}
	key := datasetKey
	if w.Trace != "" {
		key = traceKey
		w.Speedup = cmp.Or(w.Speedup, 1)
	}
	if v := w.Window; v != nil && v.To > 0 && v.To <= v.From {
		return d.at("workload.window").Errorf("both count from the start of the trace", "workload.window ends at %s, not after its start at %s", v.To, v.From)
	}
	if _, err := textfile.Encoding(w.Encoding); err != nil {
		return d.at("workload.encoding").Errorf(err.Error(), "%s is not the name of an encoding", words.Quote(w.Encoding))
	}
	w.Dataset, w.Trace = d.resolvePath(datasetKey, w.Dataset), d.resolvePath(traceKey, w.Trace)
	if _, err := os.Stat(w.File()); err != nil {
		return d.at(key).Errorf("a path in a scenario file is relative to that file, and one on the command line to the current folder",
			"cannot read %.300s: %v", w.File(), textfile.WithoutPath(err))
	}
	return nil
}

// resolvePath takes a path in the scenario file from that file's folder, and one in an override as it is.
func (d *draft) resolvePath(key, path string) string {
	if path == "" || !d.at(key).layer.inFile() {
		return path
	}
	return yamlfile.Beside(d.file, path)
}
