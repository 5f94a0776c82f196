package rollout

import (
	"fmt"
	"strings"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/text"
	"github.com/assay/assay/internal/output/view/gateview"
)

// summaryRunes leaves room for the controller's own words in a Kubernetes event of 1 KiB.
const summaryRunes = 600

// An Answer is the verdict on a revision, as a controller is told it.
type Answer struct {
	Verdict  gate.Outcome `json:"verdict"`
	Revision string       `json:"revision"`
	Summary  string       `json:"summary"`
	// Folder holds the signed verdict.
	Folder string `json:"folder"`
}

func (a Answer) String() string {
	return fmt.Sprintf("%s (revision %s, in %s)", a.Summary, a.Revision, a.Folder)
}

func answerOf(revision, duelDir string, whole *gate.Verdict) Answer {
	v := new(*whole)
	v.Next = nil // Its command is for a shell, and would be cut short.
	var laidOut strings.Builder
	_ = text.Write(&laidOut, doc.New("", doc.Paragraph(gateview.Title(v)+". "+gateview.Tally(v)), gateview.Answer(v)))
	return Answer{Verdict: v.Verdict, Revision: revision, Summary: inOneLine(laidOut.String()), Folder: verdictIn(duelDir)}
}

func inOneLine(message string) string {
	return words.Clip(strings.Join(strings.Fields(message), " "), summaryRunes)
}
