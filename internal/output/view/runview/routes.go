package runview

import (
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/report"
)

func isRouted(g report.Group) bool {
	kind, _, named := strings.Cut(g.Name, " ")
	return named && (kind == "route" || kind == "model" || kind == "url")
}

// routeTable sets apart the routes, models and URLs of the last phase that has several, since its figures are of them all.
func routeTable(phases []*report.Phase, marks *figure.Marks) doc.Block {
	for _, p := range slices.Backward(phases) {
		apart := *p
		apart.Groups = slices.DeleteFunc(slices.Clone(p.Groups), func(g report.Group) bool { return !isRouted(g) })
		if n := len(apart.Groups); n > 1 {
			apart.Groups = apart.Groups[:min(n, mostRows+1)]
			t := groupTable(&apart, marks)
			t.Columns[0].Name = "In " + p.Name + phrase.If(n > len(apart.Groups), ", "+strconv.Itoa(len(apart.Groups))+" of "+strconv.Itoa(n))
			t.Columns, t.Rows = slices.Delete(t.Columns, 2, 4), withoutLengths(t.Rows)
			return t.Known()
		}
	}
	return nil
}

func withoutLengths(rows [][]string) [][]string {
	for i, row := range rows {
		rows[i] = slices.Delete(row, 2, 4)
	}
	return rows
}

// routes names each URL, and what it serves.
func routes(t *report.Target) (p doc.Pairs) {
	for _, r := range t.Routes {
		p.Add("URL "+strconv.Itoa(r.Place), phrase.Join(", ", r.URL, string(r.API), r.Model))
	}
	p.Add("Session header", t.SessionHeader)
	return p
}
