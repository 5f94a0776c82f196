package main

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

const (
	readmePage   = "../../README.md"
	tutorialPage = "../../docs/tutorial.md"
)

func TestReadmeCommands(t *testing.T) {
	t.Parallel()
	bed := newTestbed(t, t.TempDir())
	bed.declare("sim", "--port=8000") // the reader's own engine, and its upgrade
	bed.declare("sim", "--port=8001", "--engine-version=1.1.0")
	followPage(t, bed, readmePage, "go test ./...", "go install ./cmd/assay")
}

// The tutorial offers llama.cpp or the simulator, and this test takes the simulator.
func TestTutorialCommands(t *testing.T) {
	t.Parallel()
	followPage(t, newTestbed(t, t.TempDir()), tutorialPage, "bash .ci/install ", "tools=", "$tools/bin/llama-server ")
}

// followPage runs a page's shell commands in order, in one folder. Each must exit 0, unless its comment
// says otherwise, as in "# exits 1". A command that is not assay must start with one of notRun.
func followPage(t *testing.T, bed testbed, path string, notRun ...string) {
	dir := t.TempDir()
	ran := 0
	for _, line := range readManualPage(t, path).commands {
		if slices.ContainsFunc(notRun, func(prefix string) bool { return strings.HasPrefix(line, prefix) }) {
			continue
		}
		command, comment, _ := strings.Cut(line, " # ")
		command = strings.Replace(command, "go run ./cmd/assay", "assay", 1)
		command, background := strings.CutSuffix(command, " &")
		words := strings.Fields(command)
		if words[0] != "assay" || strings.ContainsAny(command, "\"'`$|&;<>*") {
			t.Fatalf("this test runs only plain assay commands, not: %s", line)
		}
		if background {
			bed.declare(words[1:]...)
			continue
		}
		want, stated := strings.CutPrefix(comment, "exits ")
		if !stated {
			want = "0"
		}
		cmd := exec.CommandContext(t.Context(), "assay", words[1:]...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), bed.env(), "ASSAY_HOME="+filepath.Join(dir, "home"), "GORACE=atexit_sleep_ms=0")
		output, err := cmd.CombinedOutput()
		if strconv.Itoa(cmd.ProcessState.ExitCode()) != want {
			t.Fatalf("%s\nended with error %v, want exit status %s:\n%s", line, err, want, output)
		}
		ran++
	}
	if ran == 0 {
		t.Error("the page has no command")
	}
}

func TestManualLinksResolve(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	listed := readManualPage(t, readmePage).links
	for _, path := range pages {
		if !slices.Contains(listed, "docs/"+filepath.Base(path)) {
			t.Errorf("the README does not list %s", path)
		}
	}
	for _, path := range append(pages, readmePage) {
		for _, link := range readManualPage(t, path).links {
			checkManualLink(t, path, link)
		}
	}
}

func checkManualLink(t *testing.T, from, link string) {
	t.Helper()
	target, err := url.Parse(link)
	if err != nil {
		t.Errorf("%s: %v", from, err)
		return
	}
	if target.IsAbs() {
		return
	}
	file := from
	if target.Path != "" {
		file = filepath.Join(filepath.Dir(from), target.Path)
	}
	if _, err := os.Stat(file); err != nil {
		t.Errorf("%s links to %s: %v", from, link, err)
		return
	}
	if target.Fragment != "" && !slices.Contains(readManualPage(t, file).anchors, target.Fragment) {
		t.Errorf("%s links to %s, and there is no such heading", from, link)
	}
}

// A manualPage is what the tests need of a Markdown file. Its commands are the lines of its sh blocks.
type manualPage struct{ commands, links, anchors []string }

// notInAnchor matches what GitHub drops from a heading to make its anchor.
var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

func readManualPage(t *testing.T, path string) manualPage {
	t.Helper()
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var page manualPage
	root := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	err = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			page.links = append(page.links, string(node.Destination))
		case *ast.Image:
			page.links = append(page.links, string(node.Destination))
		case *ast.Heading:
			title := notInAnchor.ReplaceAllString(strings.ToLower(string(node.Lines().Value(source))), "")
			page.anchors = append(page.anchors, strings.ReplaceAll(title, " ", "-"))
		case *ast.FencedCodeBlock:
			if string(node.Language(source)) == "sh" {
				page.commands = append(page.commands, shellLines(string(node.Lines().Value(source)))...)
			}
		}
		return ast.WalkContinue, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return page
}

// shellLines joins continued lines, and leaves out blank ones and comments.
func shellLines(script string) (lines []string) {
	for line := range strings.Lines(strings.ReplaceAll(script, "\\\n", "")) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, line)
		}
	}
	return lines
}
