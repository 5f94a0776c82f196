package spec

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	shipped "github.com/assay/assay/scenarios.d"
)

const (
	maxFileBytes = 256 << 10
	extension    = ".yaml"
)

// A Summary describes a shipped scenario.
type Summary struct{ Name, Description string }

// Shipped lists the scenarios that are built in, by name.
func Shipped() []Summary {
	var all []Summary
	for _, name := range shippedNames() {
		summary := Summary{Name: name}
		if src, ok := openShipped(name); ok {
			if s, err := src.load(nil); err == nil {
				summary.Description = s.Description
			}
		}
		all = append(all, summary)
	}
	return all
}

// Source returns the commented YAML of a shipped scenario.
func Source(name string) ([]byte, error) {
	src, ok := openShipped(name)
	if !ok {
		return nil, origin{source: name}.errorf(choose(name, "the shipped scenarios", shippedNames()), "no shipped scenario has this name")
	}
	return []byte(src.text), nil
}

func shippedNames() []string {
	names, _ := fs.Glob(shipped.Files, "*"+extension) // Only a malformed pattern fails.
	for i := range names {
		names[i] = strings.TrimSuffix(names[i], extension)
	}
	return names
}

// A source is the text of a scenario.
type source struct {
	text  string
	name  string // unless the text gives one
	label string // in errors
	path  string // of a file on disk
}

func openShipped(name string) (source, bool) {
	text, err := shipped.Files.ReadFile(name + extension)
	return source{text: string(text), name: name, label: "scenarios.d/" + name + extension}, err == nil
}

// open prefers a file to a shipped scenario, but not a folder, which is likely an earlier run.
func open(nameOrPath string) (source, error) {
	if nameOrPath == "" {
		return source{text: "phases: [{}]", name: "default", label: "the default scenario"}, nil
	}
	at := origin{source: nameOrPath}
	name := strings.TrimSuffix(filepath.Base(nameOrPath), filepath.Ext(nameOrPath))
	info, err := os.Stat(nameOrPath)
	if err == nil && !info.IsDir() {
		text, err := readText(nameOrPath)
		return source{text: text, name: name, label: nameOrPath, path: nameOrPath}, err
	}
	if src, ok := openShipped(nameOrPath); ok {
		return src, nil
	}
	hint := choose(name, "the shipped scenarios", shippedNames())
	switch {
	case err == nil:
		return source{}, at.errorf(hint, "this is a folder, not a scenario file")
	case errors.Is(err, fs.ErrNotExist):
		return source{}, at.errorf(hint, "no file and no shipped scenario has this name")
	}
	return source{}, cannotRead(nameOrPath, err)
}

func cannotRead(path string, err error) error {
	return origin{source: path}.errorf("check the path and its permissions", "cannot read it: %v", reason(err))
}

func readText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", cannotRead(path, err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return "", cannotRead(path, err)
	}
	if len(data) > maxFileBytes {
		return "", origin{source: path}.errorf("a file of prompts or requests goes to --dataset or --trace",
			"a scenario file may have at most %d KiB", maxFileBytes>>10)
	}
	return decodeText(data, path)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// lineHead is a line's indentation and first key, where text copied from a web page has no-break spaces.
var lineHead = regexp.MustCompile(`(?m)^[ \x{a0}-]*(\w+:[ \x{a0}]*)?`)

// decodeText takes UTF-8 or UTF-16, with or without a byte order mark, and any line ends.
func decodeText(data []byte, path string) (string, error) {
	const hint = "save it as UTF-8"
	if order, ok := utf16Order(data); ok {
		var err error
		if data, err = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data); err != nil {
			return "", origin{source: path}.errorf(hint, "this is not valid UTF-16")
		}
	}
	text := lineEnds.Replace(strings.TrimPrefix(string(data), "\ufeff"))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", origin{source: path, line: i + 1}.errorf(hint, "this line is not UTF-8 text")
		}
	}
	if strings.Contains(text, "\u00a0") {
		text = lineHead.ReplaceAllStringFunc(text, func(head string) string { return strings.ReplaceAll(head, "\u00a0", " ") })
	}
	return text, nil
}

func utf16Order(data []byte) (order unicode.Endianness, ok bool) {
	switch {
	case len(data) < 2:
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		return unicode.LittleEndian, true
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	}
	return order, false
}
