package main

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

const helpWidth = 80

// wrapHelp has each command's description, and those of its flags, fit the screen.
func wrapHelp(root *cobra.Command) {
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages |", fmt.Sprintf(".FlagUsagesWrapped %d |", helpWidth)))
	for _, cmd := range root.Commands() {
		paragraphs := strings.Split(cmd.Long, "\n\n")
		for i, text := range paragraphs {
			paragraphs[i] = reflow(text)
		}
		cmd.Long = strings.Join(paragraphs, "\n\n")
	}
}

func reflow(paragraph string) string {
	var lines []string
	for word := range strings.FieldsSeq(paragraph) {
		if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last]+word) < helpWidth {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}
