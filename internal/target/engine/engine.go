// Package engine knows how servers differ: how each is recognised, counts tokens, forces a length,
// resets its cache and names its metrics. Each engine has one file, which registers its dialect.
package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A dialect says how one engine differs from others. A field is left empty where the engine has no such thing.
type dialect struct {
	name string
	// owners are the values of owned_by in the engine's list of models. An engine with none of its
	// own is recognised by identify alone.
	owners []string
	// identify fills in what the server says of itself, and reports whether it answered as this engine does.
	identify func(context.Context, *Server) bool
	// hosted marks a service, or what may be a gateway to one, which may refuse a small length cap.
	hosted bool
	// anyModel marks an engine that answers to any model name.
	anyModel bool
	// toolGrammar marks an engine that holds a tool call to a grammar even where the model chose to make it.
	toolGrammar bool
	// needsMarks marks a server that may cache a prompt only up to a mark. The others are sent none, since
	// they join the blocks into which a mark cuts a text with a token of their own.
	needsMarks bool
	// fields are the optional body fields to offer, beside the temperature and the request for usage.
	fields []string
	// otherCap lists the APIs on which the engine wants the protocol's other name for the length cap.
	otherCap    []record.API
	cacheCounts report.CacheCounts
	cacheBlock  int
	// cacheSwitch is the setting without which the engine gives no count of cached tokens.
	cacheSwitch string
	health      string
	counters    []Counter
	reset       func(context.Context, *Server) (string, error)
	unload      func(context.Context, *Server) error
	metrics     Metrics
	timing      timingRequest
}

var dialects []*dialect

func register(d *dialect) { dialects = append(dialects, d) }

// unknown serves for any server that is not recognised, such as a gateway. It has no health route,
// since LiteLLM answers /health by sending a request to every model that it has.
var unknown = &dialect{
	name: "unknown", hosted: true, needsMarks: true, fields: []string{ignoreEOS, minTokens},
	counters: []Counter{countLikeVLLM, countLikeLlama}, reset: resetLikeVLLM, timing: anyTiming,
}

// A Server is an endpoint whose engine has been looked at.
type Server struct {
	*endpoint.Endpoint
	Identity report.Engine
	// Unlisted is set where the server has a list of models, and the model is not in it.
	Unlisted bool
	// WeightsPath is where the server says its weights are, on its own machine.
	WeightsPath string
	// Settings are what the server says of its configuration, under dotted names. They may hold secrets.
	Settings map[string]string

	dialect *dialect
	models  []model
	// metricsRoot is the path under which the metrics lie.
	metricsRoot string
}

// Discover settles the model and recognises the engine. It generates nothing.
func Discover(ctx context.Context, e *endpoint.Endpoint) (*Server, error) {
	s := &Server{Endpoint: e, dialect: unknown, Settings: map[string]string{}}
	chosen, err := s.findModel(ctx)
	if err != nil {
		return nil, err
	}
	s.Identity = report.Engine{Weights: chosen.Root, ContextTokens: chosen.context()}
	s.setSize("parameters", chosen.Meta.Parameters)
	s.setSize("bytes", chosen.Meta.Bytes)
	s.metricsRoot = s.findMetricsRoot(ctx)
	s.dialect = s.recognise(ctx, chosen)
	id := &s.Identity
	id.Name = s.dialect.name
	id.Version, id.Weights = e.Secrets.Redact(id.Version), e.Secrets.Redact(id.Weights)
	id.CacheCounts = cmp.Or(s.dialect.cacheCounts, report.CountsUnknown)
	id.CacheBlockTokens = cmp.Or(id.CacheBlockTokens, s.dialect.cacheBlock)
	if s.Unlisted && s.dialect.anyModel {
		return nil, s.notServed()
	}
	return s, ctx.Err()
}

func (s *Server) recognise(ctx context.Context, m model) *dialect {
	for _, d := range dialects {
		if slices.Contains(d.owners, m.OwnedBy) {
			s.dialect = d
			d.identify(ctx, s)
			return d
		}
	}
	for _, d := range dialects {
		if len(d.owners) == 0 && d.identify(ctx, s) {
			return d
		}
	}
	return unknown
}

// Ready reports whether the server says that it can take requests. It sends none.
func (s *Server) Ready(ctx context.Context) bool {
	if s.dialect.health != "" {
		err := s.Get(ctx, s.AtRoot(s.dialect.health), nil)
		if status := endpoint.Status(err); err == nil || status == 0 || status >= http.StatusInternalServerError {
			return err == nil
		}
	}
	return Answers(ctx, s.Endpoint)
}

// Answers reports whether the endpoint replies, with any status but a 5xx, which a gateway may give in its place.
func Answers(ctx context.Context, e *endpoint.Endpoint) bool {
	err := e.Get(ctx, e.InAPI("/models"), nil)
	status := endpoint.Status(err)
	return err == nil || status != 0 && status < http.StatusInternalServerError
}

// MissingCacheFlag returns the engine's flag for counts of cached tokens, unless that is known to be on.
func (s *Server) MissingCacheFlag() string {
	if name := s.dialect.cacheSwitch; name != "" && s.Settings[name] != "true" {
		return "--" + strings.ReplaceAll(name, "_", "-")
	}
	return ""
}

// A Counter asks the server how many tokens a prompt has, without generating any.
type Counter func(context.Context, *Server, []record.Message) (int, error)

// Counters returns the ways of counting that the server may have. The caller must check each against
// the usage of a real request.
func (s *Server) Counters() []Counter { return s.dialect.counters }

// ResetCache calls the engine's reset route, and puts its answer into words.
func (s *Server) ResetCache(ctx context.Context) (string, error) {
	if s.dialect.reset == nil {
		return "", errors.New(s.dialect.name + " has no route that resets its prefix cache")
	}
	return s.dialect.reset(ctx, s)
}

// Hosted reports whether the server may be a service with limits of its own, rather than an engine.
func (s *Server) Hosted() bool { return s.dialect.hosted }

// NeedsCacheMarks reports whether a prompt should say up to where it is to be cached.
func (s *Server) NeedsCacheMarks() bool {
	extra, _ := parseExtra(s.ExtraBody) // Body tells of one that is wrong
	return s.dialect.needsMarks && extra["cache_control"] == nil
}

// CanUnload reports whether the engine can drop its model on request.
func (s *Server) CanUnload() bool { return s.dialect.unload != nil }

// Unload returns once the engine has dropped its model.
func (s *Server) Unload(ctx context.Context) error { return s.dialect.unload(ctx, s) }

// readVersion takes the version from a route that answers {"version": ...}.
func (s *Server) readVersion(ctx context.Context, route string) bool {
	var reply struct{ Version string }
	if s.Get(ctx, s.AtRoot(route), &reply) != nil || reply.Version == "" {
		return false
	}
	s.Identity.Version = reply.Version
	return true
}

// Beyond maxSettings, those that come last by name are only counted, under leftOutSetting.
const maxSettings, leftOutSetting = 4000, "settings_left_out"

// readSettings records the JSON object at a route as settings, and decodes it into reply. The names
// that match volatile differ from one start or one moment to the next, and are left out.
func (s *Server) readSettings(ctx context.Context, route string, volatile *regexp.Regexp, reply any) bool {
	var page json.RawMessage
	if s.Get(ctx, s.AtRoot(route), &page) != nil || json.Unmarshal(page, reply) != nil {
		return false
	}
	s.flatten("", page, volatile)
	if names := slices.Sorted(maps.Keys(s.Settings)); len(names) > maxSettings {
		for _, name := range names[maxSettings:] {
			delete(s.Settings, name)
		}
		s.Settings[leftOutSetting] = strconv.Itoa(len(names) - maxSettings)
	}
	return true
}

func (s *Server) flatten(name string, value json.RawMessage, volatile *regexp.Regexp) {
	const deepest = 6
	var (
		object map[string]json.RawMessage
		text   string
		plain  bytes.Buffer
	)
	switch {
	case volatile != nil && volatile.MatchString(name) || strings.Count(name, ".") > deepest || string(value) == "null":
	case json.Unmarshal(value, &object) == nil:
		for key := range object {
			s.flatten(strings.TrimPrefix(name+"."+key, "."), object[key], volatile)
		}
	case json.Unmarshal(value, &text) == nil:
		s.Settings[name] = text
	case json.Compact(&plain, s.Secrets.MaskJSON(value)) == nil:
		s.Settings[name] = plain.String()
	}
}
