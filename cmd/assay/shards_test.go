package main

import (
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["ago"] = scriptAgo }

// scriptAgo puts a time that is past in a variable.
func scriptAgo(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, !negated && len(args) == 2, "ago VARIABLE DURATION")
	d, err := time.ParseDuration(args[1])
	ts.Check(err)
	ts.Setenv(args[0], time.Now().Add(-d).Format(time.RFC3339))
}
