package render

import (
	"io"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/assay/assay/internal/base/sanitize"
)

const (
	pageWidth = 80
	gutter    = 2
	// A longer key gets a line of its own.
	longestKey = 30
)

// A textPage collects lines that fit pageWidth.
type textPage struct{ strings.Builder }

func writeText(w io.Writer, d *document) error {
	var p textPage
	if d.title != "" { // without one, it continues another document
		p.underlined(d.title, "=")
	}
	p.blocks(d.blocks)
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *textPage) blocks(blocks []block) {
	tight := false // A heading sits directly on what follows it.
	for _, b := range shown(blocks) {
		if f, ok := b.(fold); ok && f.pageOnly {
			continue
		}
		if !tight {
			p.line("")
		}
		_, tight = b.(heading)
		p.block(b)
	}
}

func (p *textPage) block(b block) {
	switch b := b.(type) {
	case heading:
		p.underlined(string(b), "-")
	case paragraph:
		p.hanging("", string(b))
	case note:
		p.hanging("", string(b))
	case banner:
		p.hanging("", b.text)
	case pairs:
		p.pairs(b)
	case table:
		p.table(b)
	case findings:
		for _, f := range b {
			p.hanging("- ", join(": ", f.label, f.text))
		}
	case fold:
		p.hanging("", b.summary+":")
		p.blocks(b.blocks)
	}
}

func (p *textPage) line(s string) {
	p.WriteString(sanitize.Disarm(strings.TrimRight(s, " ")))
	p.WriteByte('\n')
}

func (p *textPage) underlined(title, rule string) {
	longest := 0
	for _, line := range wrap(sanitize.Line(title), pageWidth) {
		p.line(line)
		longest = max(longest, width(line))
	}
	p.line(strings.Repeat(rule, longest))
}

// hanging writes text after a prefix, and indents its later lines to match.
func (p *textPage) hanging(prefix, text string) {
	indent := width(prefix)
	for _, line := range wrap(sanitize.Line(text), pageWidth-indent) {
		p.line(prefix + line)
		prefix = spaces(indent)
	}
}

func (p *textPage) pairs(list pairs) {
	indent := gutter
	for _, kv := range list {
		if n := width(sanitize.Line(kv.key)); n <= longestKey {
			indent = max(indent, n+gutter)
		}
	}
	for _, kv := range list {
		key := sanitize.Line(kv.key)
		if width(key) > longestKey {
			p.hanging("", kv.key)
			key = ""
		}
		p.hanging(key+spaces(indent-width(key)), kv.value)
	}
}

// width is the number of terminal cells that s takes.
func width(s string) int { return uniseg.StringWidth(s) }

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

// wrap breaks s at spaces into at least one line. It breaks a word only if no line could hold it.
func wrap(s string, limit int) []string {
	var lines []string
	line, used := "", 0
	for word := range strings.SplitSeq(s, " ") {
		if word == "" {
			continue
		}
		if line != "" {
			if n := width(" " + word); used+n <= limit {
				line, used = line+" "+word, used+n
				continue
			}
			lines = append(lines, line)
		}
		line, used = "", 0
		if strings.HasPrefix(word, "::") {
			word = sanitize.Disarm(word) // Now, so that the added character is counted.
		}
		for g := uniseg.NewGraphemes(word); g.Next(); {
			if line != "" && used+g.Width() > limit {
				lines, line, used = append(lines, line), "", 0
				if from, _ := g.Positions(); strings.HasPrefix(word[from:], "::") {
					line, used = `\`, 1
				}
			}
			line, used = line+g.Str(), used+g.Width()
		}
	}
	return append(lines, line)
}
