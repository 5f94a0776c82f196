package words

import (
	"math"
	"strings"
	"testing"
)

func TestFigures(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Count(-1234567), "-1,234,567"}, {Plural(1, "round"), "1 round"}, {Plural(1200, "round"), "1,200 rounds"},
		{Number(1.5), "1.50"}, {Number(9.996), "10.0"}, {Number(999.5), "1,000"}, {Number(math.NaN()), Unknown},
		{Short(1.5), "1.5"}, {Short(100), "100"}, {Short(1.5e-10), "1.5e-10"},
		{Percent(0), "0%"}, {Percent(0.0001), "<0.1%"}, {Percent(0.125), "12.5%"}, {Percent(0.9999), ">99.9%"}, {Percent(1), "100%"},
		{Span(1500), "1.5 ms"}, {Span(90e6), "90 s"}, {SpanMS(150e3), "2.5 min"},
		{Suggest("itl_ms", []string{"itl", "e2e"}), "did you mean itl? (choose from itl, e2e)"}, {Suggest("colour", []string{"itl"}), "choose from itl"},
		{Quote([]byte("é\n")), `"é\n"`}, {Quote(strings.Repeat("é", 61)), `"` + strings.Repeat("é", 60) + `"...`},
		{List([]string{"a"}, "and"), "a"}, {List([]string{"a", "b", "c"}, "or"), "a, b or c"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestNearest(t *testing.T) {
	choices := []string{"concurrency", "input-tokens", "ttft", "rate"}
	for word, want := range map[string]string{
		"concurency": "concurrency", "Input Tokens": "input-tokens", "ttft_ms": "ttft", "input": "input-tokens",
		"colour": "", "": "", strings.Repeat("rate", 100): "",
	} {
		if got := Nearest(word, choices); got != want {
			t.Errorf("%.20q is taken for %q, want %q", word, got, want)
		}
	}
}
