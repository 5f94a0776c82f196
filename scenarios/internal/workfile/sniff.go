package workfile

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	headSize  = 256 << 10 // bytes in which a file must show its kind
	headLines = 40
)

var (
	jsonStart = regexp.MustCompile(`^\s*(\{\s*(["'}“]|\w+\s*:|$)|\[\s*([{"\]]|\[\s*[\d"{\[]|[\d.]+\s*,|$))`)
	jsonKey   = regexp.MustCompile(`"(timestamp|input_length|output_length|hash_ids|prompt|messages|conversations|custom_id|text|text_input|turns)"\s*:`)
	plainName = regexp.MustCompile(`^[\pL_#][\pL\d_.()-]*( [\pL\d_()]+)?$`)
)

// read recognises the file from its first lines, and hands it to the reader of that kind.
func read(in *lines, path string, b *builder) error {
	head, err := in.r.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if i := bytes.IndexByte(head, 0); i >= 0 {
		return errAt(1+bytes.Count(head[:i], []byte{'\n'}), "a NUL byte: this is a binary or damaged file; give JSONL, JSON, CSV or plain text")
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
		if err := in.skip(start); err != nil {
			return err
		}
		return readJSON(in, b)
	}
	if err := checkPlain(top, namedTable, ext == ".json" || ext == ".jsonl"); err != nil {
		return err
	}
	return readPlain(in, b)
}

// isDecoration reports a blank line, a comment or a Markdown fence.
func isDecoration(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) == 0 || line[0] == '#' || bytes.HasPrefix(line, []byte("//")) || isFence(line)
}

func isFence(line []byte) bool {
	return bytes.HasPrefix(line, []byte("```")) && !bytes.ContainsAny(line[3:], " `")
}

// findJSON finds the line on which JSON starts, below comments and at most two lines of title.
func findJSON(top [][]byte) (int, bool) {
	titles := 0
	for i, line := range top {
		switch {
		case isDecoration(line):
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
		return errAt(first+1, "the file is named as JSON but starts with %s; if it has a prompt on each line, name it .txt", show(top[first]))
	case namedTable || looksTabular(top[first:]):
		return errAt(first+1, "this looks like a table, but no header names its columns (it starts with %s); %s", show(top[first]), wantColumns)
	}
	return nil
}

func looksTabular(top [][]byte) bool {
	top = slices.DeleteFunc(slices.Clone(top), isDecoration)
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
func readPlain(in *lines, b *builder) error {
	for {
		line, err := in.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte(bom)))
		if len(line) == 0 || isFence(line) {
			continue
		}
		if (line[0] == '{' || in.n == 1 && line[len(line)-1] == '}') && jsonKey.Match(line) {
			return errAt(in.n, "a JSON record, or part of one, among lines of plain text; repair the file, or give every prompt as a JSON record")
		}
		var v values
		v.cell[fPrompt] = cell{b: line, name: &alias{name: "the prompt"}}
		if err := b.add(in.n, &v, plainText); err != nil {
			return err
		}
	}
}
