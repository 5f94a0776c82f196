// Assay-comment keeps one comment of a pull request up to date with the Markdown on its standard input.
// ci/gate.sh runs it, and docs/ci.md lists the variables that it reads.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/sanitize"
)

func main() {
	if err := run(os.Getenv, os.Stdin); err != nil {
		fmt.Fprintln(os.Stderr, "assay-comment:", sanitize.Lines(err.Error()))
		os.Exit(2)
	}
}

func run(env func(string) string, markdown io.Reader) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	f, err := forgeOf(env)
	if err != nil {
		return err
	}
	text, err := io.ReadAll(markdown)
	if err != nil {
		return err
	}
	marker := "<!-- assay:" + url.QueryEscape(env("GATE_COMMENT_NAME")) + " -->"
	if err := f.keep(ctx, marker, body(marker, string(text))); err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), f.token, "[token]"))
	}
	return nil
}

// mostBytes is within GitHub's 65,536 characters, which is the lower limit of the two.
const mostBytes = 65000

func body(marker, text string) string {
	// GitLab carries out a line that starts with a slash, such as /merge.
	text = strings.ReplaceAll(marker+"\n\n"+text, "\n/", "\n /")
	if len(text) <= mostBytes {
		return text
	}
	// The notice goes first, since the cut may fall inside a table or a block of code.
	rest := strings.ToValidUTF8(text[len(marker):mostBytes], "")
	return marker + "\n\n**This is cut short. The job's artifacts hold all of it.**" + rest
}

// keep rewrites our comment that starts with the marker, or posts the first.
func (f forge) keep(ctx context.Context, marker, text string) error {
	id, err := f.find(ctx, marker)
	if err != nil {
		return err
	}
	method, address := http.MethodPost, f.comments
	if id != 0 {
		method, address = f.editMethod, fmt.Sprintf("%s/%d", f.editUnder, id)
	}
	_, err = f.call(ctx, method, address, struct {
		Body string `json:"body"`
	}{text}, new(comment))
	return err
}

// find returns 0 if there is no such comment. Anyone can write the marker, so the author counts too.
func (f forge) find(ctx context.Context, marker string) (int64, error) {
	self, err := f.self(ctx)
	if err != nil {
		return 0, err
	}
	for page, more := 1, true; more; page++ {
		var comments []comment
		header, err := f.call(ctx, http.MethodGet, fmt.Sprintf("%s?per_page=100&page=%d", f.comments, page), nil, &comments)
		if err != nil {
			return 0, err
		}
		for _, c := range comments {
			if (c.User.name() == self || c.Author.name() == self) && strings.HasPrefix(c.Body, marker) {
				return c.ID, nil
			}
		}
		// A short page need not be the last: GitLab leaves out notes after it has counted them.
		more = strings.Contains(strings.Join(header.Values("Link"), ","), `rel="next"`)
	}
	return 0, nil
}
