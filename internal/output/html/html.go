// Package html writes a document as one self-contained HTML page. It adds the blocks that only a page
// can show, such as charts.
package html

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/internal/output/doc"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// pageTemplate tells blocks apart by the names of their types.
var pageTemplate = sync.OnceValue(func() *template.Template {
	kind := func(b doc.Block) string { return reflect.TypeOf(b).Name() }
	funcs := template.FuncMap{"text": sanitize.Line, "kind": kind, "cells": cells}
	return template.Must(template.New("page").Funcs(funcs).Parse(pageSource))
})

// A page is what the template reads.
type page struct {
	doc.Document
	Head     *Masthead
	Chapters []Chapter
	Style    template.CSS
	Script   template.JS
}

// Policy lets the browser apply this style and run this script, and load or run nothing else.
func (p page) Policy() string {
	hash := func(source string) string {
		sum := sha256.Sum256([]byte(source))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return "default-src 'none'; style-src " + hash(string(p.Style)) + "; script-src " + hash(string(p.Script)) + "; base-uri 'none'; form-action 'none'"
}

// Write writes a document under a masthead, or under its title alone if head is nil.
func Write(w io.Writer, head *Masthead, d *doc.Document) error {
	// A checkout may have changed the line ends, which a browser would change back before it hashes.
	unix := strings.NewReplacer("\r\n", "\n").Replace
	p := page{Document: *d, Head: head, Style: template.CSS(unix(pageStyle)), Script: template.JS(unix(pageScript))}
	p.Blocks = d.Blocks.Shown()
	for i, b := range p.Blocks {
		if c, ok := b.(Chapter); ok {
			c.ID = "part-" + strconv.Itoa(len(p.Chapters)+1)
			p.Blocks[i] = c
			p.Chapters = append(p.Chapters, c)
		}
	}
	var out bytes.Buffer
	if err := pageTemplate().Execute(&out, p); err != nil {
		return err
	}
	_, err := out.WriteTo(w)
	return err
}

type cell struct {
	Text, Mark string
	Numeric    bool
	Tone       doc.Tone
}

func cells(t doc.Table) [][]cell {
	rows := make([][]cell, len(t.Rows))
	for row := range rows {
		for col, column := range t.Columns {
			c := cell{Text: t.Cell(row, col), Numeric: column.Numeric, Tone: t.Tones[[2]int{row, col}]}
			if figure, marked := strings.CutSuffix(c.Text, doc.TooFewMark); marked && c.Numeric {
				c.Text, c.Mark = figure, doc.TooFewMark
			}
			rows[row] = append(rows[row], c)
		}
	}
	return rows
}
