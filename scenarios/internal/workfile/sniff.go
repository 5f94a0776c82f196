package workfile

import (
	"bytes"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/jsonfile"
	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/base/words"
)

// headLines is the number of lines in which a file must show its kind.
const headLines = 40

// bom is a byte-order mark. Files that were joined have them inside.
const bom = "\ufeff"

var (
	jsonStart    = regexp.MustCompile(`^\s*(\{\s*(["'}“]|\w+\s*:|$)|\[\s*([{"\]]|\[\s*[\d"{\[]|[\d.]+\s*,|$))`)
	jsonKey      = regexp.MustCompile(`"(timestamp|input_length|output_length|hash_ids|prompt|messages|conversations|custom_id|text|text_input|turns)"\s*:`)
	messageStart = regexp.MustCompile(`^\[\s*\{\s*"(role|content)"\s*:`)
	plainName    = regexp.MustCompile(`^[\pL_#][\pL\d_.()-]*( [\pL\d_()]+)?$`)
)

// read recognises the file from its first lines, and hands it to the reader of that kind.
func read(in *textfile.Reader, path string, b *builder) error {
	head, err := in.Head()
	if err != nil {
		return err
	}
	top := bytes.SplitN(head, []byte{'\n'}, headLines+1)
	top = top[:min(len(top), headLines)]
	ext := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
	namedTable := ext == ".csv" || ext == ".tsv"

	start, isJSON := findJSON(top)
	if isJSON {
		top = top[:start] // A table's quoted cell may hold JSON, so a header above it wins.
	}
	t, err := findTable(top, namedTable)
	switch {
	case err != nil:
		return err
	case t != nil:
		return t.read(in, b)
	case isJSON:
		skipLines(in, start)
		return readJSON(in, b)
	}
	if err := checkPlain(top, namedTable, ext == ".json" || ext == ".jsonl"); err != nil {
		return err
	}
	return readPlain(in, b)
}

// skipLines passes over lines of the head, which cannot fail, since they are in memory.
func skipLines(in *textfile.Reader, n int) {
	for range n {
		_, _ = in.Next()
	}
}

// findJSON finds the line on which JSON starts, below comments and at most two lines of title.
func findJSON(top [][]byte) (int, bool) {
	titles := 0
	for i, line := range top {
		switch {
		case jsonfile.IsDecoration(line):
		case jsonStart.Match(line):
			return i, titles == 0 || jsonKey.Match(bytes.Join(top[i:], nil))
		case titles == 2 || bytes.ContainsAny(line, "{}"):
			return 0, false
		default:
			titles++
		}
	}
	return 0, false
}

// checkPlain keeps a table that has lost its header, or has unknown columns, from being sent as prompts.
func checkPlain(top [][]byte, namedTable, namedJSON bool) error {
	first := slices.IndexFunc(top, func(l []byte) bool { return len(bytes.TrimSpace(l)) > 0 })
	switch {
	case first < 0:
		return nil
	case namedJSON:
		return textfile.Errorf(first+1, "the file is named as JSON but starts with %s; if it has a prompt on each line, name it .txt", words.Quote(top[first]))
	case namedTable || looksTabular(top[first:]):
		return textfile.Errorf(first+1, "this looks like a table, but no header names its columns (it starts with %s); %s", words.Quote(top[first]), wantColumns)
	}
	return nil
}

func looksTabular(top [][]byte) bool {
	top = slices.DeleteFunc(slices.Clone(top), jsonfile.IsDecoration)
	for _, sep := range []byte(",;\t| ") {
		numeric, sameWidth := 0, 0
		var header [][]byte
		for i, line := range top {
			cells := splitLine(line, sep)
			if i == 0 {
				header = cells
			}
			if len(cells) == len(header) {
				sameWidth++
			}
			if n := countFunc(cells, isFigure); n >= 2 && n*2 >= len(cells) && (sep != ' ' || n == len(cells)) {
				numeric++
			}
		}
		named := sep != ' ' && len(header) > 1 && countFunc(header, plainName.Match) == len(header) &&
			!bytes.Contains(top[0], []byte{sep, ' '})
		if numeric > 0 && numeric*2 >= len(top) || named && sameWidth > 1 {
			return true
		}
	}
	return false
}

// isFigure reports a cell that holds only a number or a date.
func isFigure(cell []byte) bool {
	return len(cell) > 0 && isDigit(cell[0]) && len(bytes.Trim(cell, "0123456789.,:/+- TZeE")) == 0
}

func countFunc(cells [][]byte, f func([]byte) bool) (n int) {
	for _, c := range cells {
		if f(c) {
			n++
		}
	}
	return n
}

// readPlain reads a prompt from each line that is not blank.
func readPlain(in *textfile.Reader, b *builder) error {
	return in.Each(func(line []byte) error {
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte(bom)))
		if len(line) == 0 || jsonfile.IsFence(line) {
			return nil
		}
		if (line[0] == '{' || in.Line == 1 && line[len(line)-1] == '}') && jsonKey.Match(line) || messageStart.Match(line) {
			return errors.New("a JSON record, or part of one, among lines of plain text; repair the file, or give every prompt as a JSON record")
		}
		var v values
		v.cell[fPrompt] = cell{b: line, name: barePrompt}
		return b.add(in.Line, &v, plainText)
	})
}
