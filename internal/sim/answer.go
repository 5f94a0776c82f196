package sim

import "strings"

// sentence lists the choices for each token of a sentence. Every word is one
// token, so an answer's text tokenizes to the count that usage gives.
var sentence = func() [][]string {
	adjectives := strings.Fields("quiet bright old small heavy golden plain steady narrow warm clever silver")
	people := strings.Fields("smith miner clerk trader keeper judge baker pilot mason sailor weaver porter")
	verbs := strings.Fields("weighs tests stamps melts counts marks sorts lifts cleans checks finds keeps")
	things := strings.Fields("coin ring ingot cup chain plate spoon bell key lamp bowl medal")
	places := strings.Fields("river market forge bridge gate tower mill harbor garden road hall well")
	return [][]string{
		{"The", "One", "That", "Each"}, adjectives, people, verbs, {"the", "every", "this"}, adjectives, things,
		{"near", "behind", "beside", "by"}, {"the"}, places, {"."},
	}
}()

// answer is the endless text that follows from a prompt and a model variant.
type answer struct {
	prompt  uint64
	variant uint64 // zero for the base model
	// pieces, if set, are the tokens of a call or of JSON, in place of the prose.
	pieces []string
}

func newAnswer(prompt []uint32, variant string) answer {
	return answer{prompt: chain(0, prompt), variant: chain(0, appendTokens(nil, variant))}
}

// token is the text of token i. A variant agrees with the base model for its
// first 4 to 23 tokens and then goes its own way, as a quantized model does.
func (a answer) token(i int) string {
	if a.pieces != nil {
		return a.pieces[i%len(a.pieces)]
	}
	h := a.prompt
	if own := mix(a.prompt, a.variant); a.variant != 0 && uint64(i) >= 4+own%20 {
		h = own
	}
	choices := sentence[i%len(sentence)]
	word := choices[mix(h, uint64(i))%uint64(len(choices))]
	if i == 0 || word == "." {
		return word
	}
	return " " + word
}

// text joins tokens from up to, but not including, to.
func (a answer) text(from, to int) string {
	var b strings.Builder
	for i := from; i < to; i++ {
		b.WriteString(a.token(i))
	}
	return b.String()
}

// naturalLen is where the answer ends if nothing forces its length.
func (a answer) naturalLen(mean int) int {
	return (mean+1)/2 + int(a.prompt%uint64(mean))
}
