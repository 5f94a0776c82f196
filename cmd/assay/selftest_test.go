package main

import (
	"fmt"
	"testing"

	"github.com/assay/assay/internal/app/selftest"
)

func TestSelftestStatus(t *testing.T) {
	for want, r := range map[string]selftest.Result{
		"<nil>":                {Steps: []selftest.Step{{Requests: 4}}, ErrorMS: new(0.1)},
		"exit status 3":        {Steps: []selftest.Step{{Requests: 4, Failed: 3}}},
		"no request succeeded": {Steps: []selftest.Step{{Requests: 4, Failed: 4}}},
	} {
		if got := fmt.Sprint(selftestStatus(&r)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
