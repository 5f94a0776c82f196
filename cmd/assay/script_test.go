package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// TestScripts runs the stories in testdata/script, each with a testbed and a signing key of its own, and
// with $REPO naming the repository's root. Beside testscript's commands they have scriptCommands.
func TestScripts(t *testing.T) {
	t.Parallel()
	repo, err := filepath.Abs(filepath.Join("..", ".."))
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"), Cmds: scriptCommands, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("ASSAY_HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("REPO", repo)
			env.Vars = append(env.Vars, newTestbed(env.T(), filepath.Join(env.WorkDir, ".testbed")).env())
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
	})
}

var scriptCommands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	"sim": scriptSim, "gateway": scriptGateway, "certificate": scriptCertificate, "ago": scriptAgo,
	"exits": scriptExits, "json": scriptJSON, "schema": scriptSchema,
	"replace": scriptReplace, "nowhere": scriptNowhere, "aisim": scriptAISim,
}

func need(ts *testscript.TestScript, ok bool, usage string) {
	if !ok {
		ts.Fatalf("usage: %s", usage)
	}
}

// failScript lets a testbed end a story.
type failScript struct{ ts *testscript.TestScript }

func (f failScript) Fatal(args ...any) { f.ts.Fatalf("%s", fmt.Sprint(args...)) }

func testbedOf(ts *testscript.TestScript) testbed {
	return testbed{failScript{ts}, ts.Getenv(testbedVariable)}
}

// scriptSim declares a simulator for the rest of the story, and puts its URL in a variable. A path among
// its flags must be absolute, as in $WORK/log.
func scriptSim(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, !negated && len(args) > 0 && !strings.HasPrefix(args[0], "-"), "sim VARIABLE [FLAG...]")
	ts.Setenv(args[0], testbedOf(ts).sim(args[1:]...))
}

// scriptGateway declares a gateway, with the flags of startGateway, and puts its host and port in a variable.
func scriptGateway(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, !negated && len(args) > 1, "gateway VARIABLE FLAG...")
	ts.Setenv(args[0], testbedOf(ts).serve("gateway", args[1:]...))
}

// scriptCertificate writes cert.pem and key.pem.
func scriptCertificate(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, !negated && len(args) == 0, "certificate")
	ts.Check(writeCertificate(ts.MkAbs(".")))
}

// scriptAgo puts a time that is past, by the testbed's clock, in a variable.
func scriptAgo(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, !negated && len(args) == 2, "ago VARIABLE DURATION")
	d, err := time.ParseDuration(args[1])
	ts.Check(err)
	ts.Setenv(args[0], testbedOf(ts).clock().Add(-d).Format(time.RFC3339))
}

// scriptExits is exec, for a program that must end with a status other than 0.
func scriptExits(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, !negated && len(args) > 1, "exits STATUS PROGRAM [ARG...]")
	err := ts.Exec(args[1], args[2:]...)
	exit, failed := errors.AsType[*exec.ExitError](err)
	if !failed || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("it ended with %v, want exit status %s", err, args[0])
	}
	if strings.Contains(ts.ReadFile("stderr"), "\ngoroutine ") { // Go's status for a panic is 2 as well
		ts.Fatalf("it crashed")
	}
}

// documents returns the JSON values of a file, which may be stdout: one, or one for each line.
func documents(ts *testscript.TestScript, file string) (all []any) {
	decoder := json.NewDecoder(strings.NewReader(ts.ReadFile(file)))
	for decoder.UseNumber(); decoder.More(); {
		var doc any
		ts.Check(decoder.Decode(&doc))
		all = append(all, doc)
	}
	if len(all) == 0 {
		ts.Fatalf("%s holds no JSON", file)
	}
	return all
}

// scriptJSON wants some value at a dotted path, in which * is any element, to equal a text or to lie
// in a range. Negated, it wants none to. A file of lines is searched line by line.
func scriptJSON(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, len(args) == 3, "[!] json FILE PATH VALUE|LOW..HIGH")
	found := valuesAt(documents(ts, args[0]), strings.Split(args[1], "."))
	if slices.ContainsFunc(found, func(got string) bool { return fits(got, args[2]) }) == negated {
		ts.Fatalf("%s is %q", args[1], found)
	}
}

func valuesAt(nodes []any, path []string) (found []string) {
	for _, node := range nodes {
		list, _ := node.([]any)
		object, _ := node.(map[string]any)
		if text, ok := node.(string); len(path) == 0 && ok {
			found = append(found, text)
		} else if len(path) == 0 {
			encoded, _ := json.Marshal(node)
			found = append(found, string(encoded))
		} else if child, ok := object[path[0]]; ok {
			found = append(found, valuesAt([]any{child}, path[1:])...)
		} else if i, err := strconv.Atoi(path[0]); err == nil && i < len(list) {
			found = append(found, valuesAt(list[i:i+1], path[1:])...)
		} else if path[0] == "*" {
			found = append(found, valuesAt(list, path[1:])...)
		}
	}
	return found
}

func fits(got, wanted string) bool {
	from, to, _ := strings.Cut(wanted, "..")
	low, lowErr := strconv.ParseFloat(from, 64)
	high, highErr := strconv.ParseFloat(to, 64)
	n, err := strconv.ParseFloat(got, 64)
	return got == wanted || errors.Join(lowErr, highErr, err) == nil && low <= n && n <= high
}

// scriptSchema holds a file, or each of its lines, against schemas/NAME.schema.json.
func scriptSchema(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, !negated && len(args) == 2, "schema NAME FILE")
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(ts.Getenv("REPO"), "schemas", args[0]+".schema.json"))
	ts.Check(err)
	for _, doc := range documents(ts, args[1]) {
		ts.Check(schema.Validate(doc))
	}
}

// scriptReplace edits a file at the first match of a pattern, which must have one.
func scriptReplace(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, !negated && len(args) == 3, "replace FILE PATTERN TEXT")
	text := ts.ReadFile(args[0])
	at := regexp.MustCompile(args[1]).FindStringIndex(text)
	if at == nil {
		ts.Fatalf("%s has no match for %s", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text[:at[0]]+args[2]+text[at[1]:]), 0o644))
}

// scriptNowhere wants a text to be absent from the last output, and from every file in the folders named.
func scriptNowhere(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, !negated && len(args) > 0, "nowhere TEXT [DIR...]")
	files := []string{"stdout", "stderr"}
	for _, dir := range args[1:] {
		ts.Check(filepath.WalkDir(ts.MkAbs(dir), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files = append(files, path)
			}
			return err
		}))
	}
	for _, file := range files {
		if strings.Contains(ts.ReadFile(file), args[0]) {
			ts.Fatalf("%s holds %q", file, args[0])
		}
	}
}
