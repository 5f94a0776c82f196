package loadgen

import (
	"sync"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/internal/protocol/valid"
	"github.com/assay/assay/loadgen/record"
)

// uncheckedAnswers holds answers, by their records, until the goroutine that yields those checks them. No
// user waits for that.
type uncheckedAnswers struct{ sync.Map }

type uncheckedAnswer struct {
	fields []byte
	answer valid.Answer
}

func (u *uncheckedAnswers) add(r *record.Record, fields []byte, text string, capped bool) {
	u.Store(r, uncheckedAnswer{fields, valid.Answer{Text: text, Calls: r.ToolCalls, Capped: capped}})
}

func (u *uncheckedAnswers) check(r *record.Record, by *valid.Checker) {
	if held, ok := u.LoadAndDelete(r); ok {
		a := held.(uncheckedAnswer)
		r.Validity = by.Check(protocol.ReadOffer(a.fields), a.answer)
	}
}
