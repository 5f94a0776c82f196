package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	inputTokens     = 128
	outputTokens    = 100
	firstTokenDelay = 100 * time.Millisecond
	tokenGap        = 20 * time.Millisecond
	requestLife     = firstTokenDelay + (outputTokens-1)*tokenGap
	loadSeconds     = 10
)

type testCase struct {
	streams int
	rate    int // constant arrivals a second that keep about so many streams open; zero for a closed loop
	tls     bool
}

var allCases = []testCase{
	{16, 8, false}, {256, 123, false}, {1024, 492, false}, {256, 123, true},
	{16, 0, false}, {256, 0, false}, {1024, 0, false}, {256, 0, true},
}

func (c testCase) name() string {
	name := "closed-"
	if c.rate > 0 {
		name = "rate-"
	}
	name += strconv.Itoa(c.streams)
	if c.tls {
		name += "-tls"
	}
	return name
}

// requests is how many must be measured, or zero where time decides.
func (c testCase) requests() int { return c.rate * loadSeconds }

// concurrency is the mean that the case asks for; for arrivals, by Little's law.
func (c testCase) concurrency() float64 {
	if c.rate > 0 {
		return float64(c.rate) * requestLife.Seconds()
	}
	return float64(c.streams)
}

func (c testCase) flags() []string {
	load := fmt.Sprintf("--concurrency %d --duration %ds", c.streams, loadSeconds)
	if c.rate > 0 {
		load = fmt.Sprintf("--rate %d --arrival constant --requests %d", c.rate, c.requests())
	}
	return strings.Fields(fmt.Sprintf("%s --input-tokens %d --output-tokens %d", load, inputTokens, outputTokens))
}

func caseNames() string {
	var names []string
	for _, c := range allCases {
		names = append(names, c.name())
	}
	return strings.Join(names, ", ")
}

func pickCases(names string) ([]testCase, error) {
	if names == "" {
		return allCases, nil
	}
	var picked []testCase
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(allCases, func(c testCase) bool { return c.name() == strings.TrimSpace(name) })
		if i < 0 {
			return nil, fmt.Errorf("there is no case %q; the cases are %s", name, caseNames())
		}
		picked = append(picked, allCases[i])
	}
	return picked, nil
}
