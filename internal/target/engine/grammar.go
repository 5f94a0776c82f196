package engine

import "github.com/assay/assay/internal/protocol"

// unforce takes whatever forces a length out of a body that has a grammar, whoever put either there, and
// reports whether it has one.
func (b Body) unforce(fields object) bool {
	mayCall := len(fields["tools"]) > len("[]") && string(fields["tool_choice"]) != `"none"`
	grammar := protocol.Grammar(fields.marshal()) != "" || b.toolGrammar && mayCall
	if grammar {
		delete(fields, ignoreEOS)
		delete(fields, minTokens)
		if fields["nvext"] != nil { // Dynamo takes it there too.
			fields.merge(object{"nvext": []byte(`{"ignore_eos":null}`)})
		}
	}
	return grammar
}
