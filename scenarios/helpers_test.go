package scenarios_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

// tester is what testing.T and rapid.T have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Context() context.Context
}

func write(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// overrides reads settings of the form key=value.
func overrides(settings ...string) []scenarios.Override {
	var list []scenarios.Override
	for _, s := range settings {
		key, value, _ := strings.Cut(s, "=")
		list = append(list, scenarios.Override{Key: key, Value: value, Source: "--" + key})
	}
	return list
}

func load(t tester, name string, settings ...string) *scenarios.Plan {
	t.Helper()
	plan, err := scenarios.Load(t.Context(), name, overrides(settings...)...)
	if err != nil {
		t.Fatalf("%q: %v", settings, err)
	}
	return plan
}

// bind returns the workload of a plan's first phase.
func bind(t tester, plan *scenarios.Plan, b scenarios.Binding) *scenarios.Workload {
	t.Helper()
	w, err := plan.Bind(b).Workload(t.Context(), plan.Phases[0])
	if err != nil {
		t.Fatalf("%v", err)
	}
	return w
}

// workload binds the default scenario, with some settings, to a server with a tokenize route.
func workload(t tester, settings ...string) *scenarios.Workload {
	t.Helper()
	return bind(t, load(t, "", settings...), server(1))
}

// templateTokens is the length of the test server's chat template.
const templateTokens = 24

// tokenize takes each word and each full stop for a token.
func tokenize(messages []record.Message) []string {
	tokens := slices.Repeat([]string{"<template>"}, templateTokens)
	for i, m := range messages {
		if i > 0 {
			tokens = append(tokens, "<end>", m.Role)
		}
		tokens = append(tokens, strings.Fields(strings.ReplaceAll(m.Content, ".", " ."))...)
	}
	return tokens
}

func server(nonce uint64) scenarios.Binding {
	return scenarios.Binding{Nonce: nonce, CountIsCheap: true, Count: func(_ context.Context, m []record.Message) (int, error) {
		return len(tokenize(m)), nil
	}}
}

func withContext(tokens int) scenarios.Binding {
	b := server(1)
	b.ContextTokens = tokens
	return b
}

func whole(w *scenarios.Workload, pace time.Duration) scenarios.Block {
	return scenarios.Block{Rounds: w.Phase.Load.Rounds, Pace: pace}
}

// sessions collects a part, or the first thousands of one without end.
func sessions(part scenarios.LoadPart) []record.Session {
	var all []record.Session
	for s := range part.Sessions {
		if all = append(all, s); part.Requests == nil && len(all) == 2000 {
			break
		}
	}
	return all
}

func measuredOf(all []record.Session) []record.Session {
	return slices.DeleteFunc(slices.Clone(all), func(s record.Session) bool { return s.Purpose != record.Measure })
}

func measured(w *scenarios.Workload) []record.Session {
	return measuredOf(sessions(w.Measure(whole(w, 0))))
}

// turns plays a session against a server that answers at the length asked for.
func turns(s record.Session) []record.Request {
	all := []record.Request{s.First}
	for len(all) < s.Turns {
		last := all[len(all)-1]
		all = append(all, s.Next(&record.Record{InputTokens: new(len(tokenize(last.Messages)))}, strings.Repeat("so ", last.OutputTokens)))
	}
	return all
}

func text(s record.Session) string { return s.First.Messages[0].Content }

// nonce splits a prompt into its first six words and the others.
func nonce(prompt string) (nonce, rest string) {
	words := strings.Fields(prompt)
	return strings.Join(words[:6], " "), strings.Join(words[6:], " ")
}

// A cache is a prefix cache that forgets nothing.
type cache map[string]cache

// serve returns how many of the request's tokens were there already, and stores them all.
func (c cache) serve(req record.Request) (hit int) {
	for _, token := range tokenize(req.Messages) {
		if _, ok := c[token]; ok {
			hit++
		} else {
			c[token] = cache{}
		}
		c = c[token]
	}
	return hit
}

func each[S, T any](all []S, get func(S) T) []T {
	var values []T
	for _, s := range all {
		values = append(values, get(s))
	}
	return values
}

func milliseconds(s record.Session) int64 { return s.At.Round(time.Millisecond).Milliseconds() }
func round(s record.Session) int          { return s.Round }
func inputTokens(s record.Session) int    { return s.First.InputTokens }
func outputTokens(s record.Session) int   { return s.First.OutputTokens }
func reusable(s record.Session) int       { return s.First.ReusableTokens }

func distinct(all []string) int { return len(slices.Compact(slices.Sorted(slices.Values(all)))) }

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func expectAll[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want one with %q", err, part)
		}
	}
}
