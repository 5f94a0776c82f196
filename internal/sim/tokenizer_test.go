package sim

import "testing"

func TestTokensOfAText(t *testing.T) {
	for text, want := range map[string]int{
		"": 0, " ": 1, "the cat sat": 3, "Hello, world!": 4, "extraordinarily": 3,
		" 2026": 4, "a  b": 3, "a\nb ": 4, "日本語": 3, "\xff\xfe": 2,
	} {
		equal(t, text, len(appendTokens(nil, text)), want)
	}
}

func TestEveryWordOfAnAnswerIsOneToken(t *testing.T) {
	for _, choices := range sentence {
		for _, word := range choices {
			equal(t, word, len(appendTokens(nil, " "+word)), 1)
		}
	}
}

func TestVariantsPartAfterSomeTokens(t *testing.T) {
	for i := range uint32(50) {
		base, fp8, q4 := newAnswer([]uint32{i}, ""), newAnswer([]uint32{i}, "fp8"), newAnswer([]uint32{i}, "q4")
		equal(t, "the same variant", fp8.text(0, 40), newAnswer([]uint32{i}, "fp8").text(0, 40))
		equal(t, "the start", fp8.text(0, 4), base.text(0, 4))
		texts := map[string]bool{}
		for _, a := range []answer{base, fp8, q4, newAnswer([]uint32{i + 1}, "")} {
			texts[a.text(0, 40)] = true
		}
		equal(t, "distinct answers", len(texts), 4)
	}
}
