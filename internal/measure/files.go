package measure

import (
	"cmp"

	"github.com/assay/assay/internal/protocol"
)

// noteUnforced tells of a grammar that the plan could not know of.
func (r *Runner) noteUnforced() {
	if r.sender.unforced.Load() {
		r.journal.find("length-not-forced", "", "answers were left to end by themselves where a request had %s, since a length that is "+
			"forced past the end of a grammar can abort the engine. Their length is only a cap.", cmp.Or(protocol.Grammar(r.options.Endpoint.ExtraBody), "tools"))
	}
}
