package interleave

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/base/words"
	y "github.com/assay/assay/internal/base/yamlfile"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/internal/target/engine"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

// A target's name is also its folder's.
var targetName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,62}[A-Za-z0-9])?$`)

// LoadTargets reads a targets file. Each target starts from the common options and the plan's
// limits, but not from their credentials: a key goes only to the target that names it.
func LoadTargets(path string, common measure.Options, limits scenarios.Limits) ([]Target, error) {
	if e := common.Endpoint; e.URL != "" || len(e.Headers) > 0 || e.ClientCert != "" || !e.KeyOptional || e.KeyFile+e.KeyCommand+e.KeyHeader != "" {
		return nil, errors.New("--url, --header, --api-key-… and --client-cert would go to every target\nhint: give each target its own in the targets file")
	}
	common.Endpoint.KeyEnv, common.Endpoint.KeyOptional = "", false
	text, err := textfile.Read(path, y.MaxBytes)
	if err != nil {
		return nil, fmt.Errorf("reading the targets: %w", err)
	}
	var targets []Target
	readOne := func(n y.Node) error {
		t := Target{Options: common}
		t.Limits = new(limits)
		var m matrix
		keys := t.keys(path)
		keys["matrix"] = m.read
		if err := keys.Read(n); err != nil {
			return err
		}
		if t.Endpoint.KeyFile+t.Endpoint.KeyCommand == "" {
			t.Endpoint.KeyRefresh = 0
		}
		if err := m.check(t); err != nil {
			return err
		}
		var err error
		if targets, err = m.addSettings(targets, t); err != nil {
			cause, hint, _ := strings.Cut(err.Error(), "\nhint: ")
			return n.Errorf(cmp.Or(hint, "correct or remove the entry"), "has an entry that cannot be used: %s", cause)
		}
		if len(only(targets, isSetting)) > mostSettings {
			return n.Errorf("split the file", "has more than %d combinations in its matrices", mostSettings)
		}
		return nil
	}
	err = y.Read(path, "a targets file", text, func(root y.Node) error {
		if err := (y.Keys{"targets": y.Each(readOne)}).Read(root); err != nil || len(targets) >= 2 {
			return err
		}
		return root.Errorf("to measure one server, use assay run", "needs at least two entries under targets, or a matrix of two settings")
	})
	return targets, cmp.Or(err, CheckShared(common, targets))
}

func (t *Target) keys(targetsFile string) y.Keys {
	e := &t.Endpoint
	file := func(path string) (string, error) { return y.Beside(targetsFile, path), nil }
	return y.Keys{
		"name": y.Into(&e.Name, y.Plain), "url": t.readURLs, "session_header": y.Into(&e.SessionHeader, y.Plain), "model": y.Into(&e.Model, y.Plain),
		"api":         y.Into(&e.API, y.OneOf[record.API](protocol.Names()...)),
		"api_key_env": y.Into(&e.KeyEnv, y.Plain), "proxy": y.Into(&e.Proxy, y.Plain),
		"api_key_file": y.Into(&e.KeyFile, file), "api_key_command": y.Into(&e.KeyCommand, y.Plain), "api_key_header": y.Into(&e.KeyHeader, y.Plain),
		"ca_file": y.Into(&e.CAFile, file), "client_cert": y.Into(&e.ClientCert, file), "client_key": y.Into(&e.ClientKey, file),
		"start": y.Into(&t.Start, y.Plain), "stop": y.Into(&t.Stop, y.Plain),
		"headers": t.readHeaders,
		"scrape":  y.List(&t.Telemetry.Scrape, y.Plain), "attach": y.List(&t.Attach, file),
		"local_host": y.Into(&t.Telemetry.LocalHost, y.OneOf[string]("server", "client")),
		"extra_body": func(n y.Node) (err error) {
			if e.ExtraBody, err = json.Marshal(n); err != nil {
				return n.Errorf("write plain values, lists and mappings", "must be something that JSON can hold")
			}
			return nil
		},
		"limits": y.Keys{
			"requests_per_minute": y.Into(&t.Limits.RequestsPerMinute, y.Count), "tokens_per_minute": y.Into(&t.Limits.TokensPerMinute, y.Count),
			"total_tokens": y.Into(&t.Limits.TotalTokens, y.Count), "total_cost": y.Into(&t.Limits.TotalCost, cost),
		}.Read,
		"price": t.readPrice, "gpus": y.Into(&t.gpus, y.Plain),
	}
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

// readURLs takes one URL, or a list for a target of several servers.
func (t *Target) readURLs(n y.Node) error {
	var urls []string
	if err := y.List(&urls, y.Plain)(n); err != nil || len(urls) == 0 {
		return err
	}
	t.Endpoint.URL, t.Endpoint.MoreURLs = urls[0], append([]string(nil), urls[1:]...)
	return nil
}

// readHeaders takes a mapping, or a list of lines. ${NAME} in a value stands for that variable, so
// that the file need hold no secret.
func (t *Target) readHeaders(n y.Node) error {
	add := func(prefix string, n y.Node) error {
		text, err := n.Text()
		text = variable.ReplaceAllStringFunc(text, func(ref string) string {
			value := os.Getenv(ref[2 : len(ref)-1])
			if value == "" {
				err = n.Errorf("export it first", "uses %s, which is empty or not set", ref)
			}
			return value
		})
		t.Endpoint.Headers = append(t.Endpoint.Headers, prefix+text)
		return err
	}
	return y.Each(func(item y.Node) error {
		if item.Kind == y.Mapping {
			return item.Entries(func(value y.Node) error { return add(value.Key+": ", value) })
		}
		return add("", item)
	})(n)
}

func (t *Target) readPrice(n y.Node) error {
	var input, cached, output *float64
	var write float64
	err := y.Keys{"input": y.Optional(&input, amount), "cached_input": y.Optional(&cached, amount), "output": y.Optional(&output, amount),
		"cache_write": y.Into(&write, aboveZero), "gpu_hour": y.Into(&t.GPUHourPrice, aboveZero)}.Read(n)
	if err != nil || t.GPUHourPrice > 0 && cmp.Or(input, cached, output) == nil && write == 0 {
		return err
	}
	if input == nil || output == nil {
		return n.Errorf("give the price of a million tokens of each", "needs input and output")
	}
	t.Price = &scenarios.Price{Input: *input, CachedInput: *cmp.Or(cached, input), Output: *output, CacheWrite: write}
	return nil
}

func (t *Target) readGPUs() (err error) {
	if t.gpus == "" {
		return nil
	}
	if t.GPUs, err = aboveZero(t.gpus); err != nil {
		return fmt.Errorf("its gpus is %s: %w", words.Quote(t.gpus), err)
	}
	return nil
}

func aboveZero(text string) (float64, error) {
	if x, err := amount(text); err == nil && x > 0 {
		return x, nil
	}
	return 0, errors.New("give a number above zero, with no unit or currency")
}

func amount(text string) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || !(x >= 0) || math.IsInf(x, 0) {
		return 0, errors.New("give a number that is not negative, with no currency")
	}
	return x, nil
}

func cost(text string) (float64, error) {
	if x, err := amount(text); err == nil && x > 0 {
		return x, nil
	}
	return 0, errors.New("give a number above zero, with no currency")
}

func (t *Target) check(earlier []Target) error {
	name := t.Endpoint.Name
	switch {
	case slices.ContainsFunc(earlier, func(o Target) bool { return strings.EqualFold(o.Endpoint.Name, name) }):
		return fmt.Errorf("the name %s is taken", name)
	case t.Endpoint.URL == "":
		return fmt.Errorf("%s needs a url", name)
	case t.Endpoint.KeyCommand != "" && !t.AllowCommands:
		return fmt.Errorf("%s has a shell command for its key, which a file may not run unasked\nhint: read it, then add --allow-commands", name)
	case t.Stop != "" && t.Start == "":
		return fmt.Errorf("%s has a stop command and no start command", name)
	}
	if _, err := endpoint.New(t.Endpoint); err != nil {
		return err
	}
	return engine.CheckExtra(t.Endpoint.ExtraBody)
}
