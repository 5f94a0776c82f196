package stream

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/assay/assay/loadgen/record"
)

func TestTokenCounts(t *testing.T) {
	usage := func(out int, more string) string {
		return fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":5,"completion_tokens":%d%s}}`, out, more)
	}
	running := func(n int) string {
		return fmt.Sprintf(`{"choices":[{"delta":{"content":"a"}}],"usage":{"prompt_tokens":5,"completion_tokens":%d}}`, n)
	}
	ids := func(list string) string { return `{"choices":[{"text":"a","token_ids":[` + list + `]}]}` }
	timings := func(n int) string { return fmt.Sprintf(`{"choices":[{"text":"a"}],"timings":{"predicted_n":%d}}`, n) }
	const thought = `{"choices":[{"delta":{"reasoning_content":"b","reasoning":"b"}}]}`
	a, length, stop := text("a"), ends("length"), ends("stop")
	for name, c := range map[string]struct {
		frames      []string
		out, hidden int
		source      record.Source
		each        []int
	}{
		"no usage":           {[]string{a, a, stop}, 2, 0, record.FromChunks, nil},
		"usage of zero":      {[]string{a, a, stop, usage(0, "")}, 2, 0, record.FromChunks, nil},
		"an end token":       {[]string{a, a, stop, usage(3, "")}, 3, 0, record.FromUsage, nil},
		"one chunk":          {[]string{text("abcdef"), length, usage(6, "")}, 6, 0, record.FromEstimate, []int{6}},
		"by length":          {[]string{a, text("abcde"), text("ab"), length, usage(8, "")}, 8, 0, record.FromEstimate, []int{1, 5, 2}},
		"running usage":      {[]string{running(1), running(4), length}, 4, 0, record.FromUsage, []int{1, 3}},
		"running, one extra": {[]string{running(1), running(3), stop}, 3, 0, record.FromUsage, []int{1, 2}},
		"token ids":          {[]string{ids("1,2"), ids("3"), length, usage(3, "")}, 3, 0, record.FromUsage, []int{2, 1}},
		"timings":            {[]string{timings(1), timings(3), length, usage(3, "")}, 3, 0, record.FromUsage, []int{1, 2}},
		"hidden reasoning":   {[]string{a, a, length, usage(66, `,"completion_tokens_details":{"reasoning_tokens":64}`)}, 66, 64, record.FromUsage, nil},
		"streamed reasoning": {[]string{thought, a, length, usage(2, `,"reasoning_tokens":1`)}, 2, 0, record.FromUsage, nil},
		"Responses with no cap": {
			[]string{textDelta, textDelta, `{"type":"response.completed","response":{"usage":{"output_tokens":3}}}`}, 3, 0, record.FromUsage, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := read(0, events(c.frames...))
			expect(t, "output and hidden tokens", [2]int{*r.OutputTokens, r.HiddenTokens}, [2]int{c.out, c.hidden})
			expect(t, "the total is from chunks", r.OutputSource == record.FromChunks, c.source == record.FromChunks)
			expect(t, "source", r.ChunkSource, c.source)
			expectAll(t, "tokens of the chunks", r.ChunkTokens, c.each...)
		})
	}
}

func sum(all []int) (total int) {
	for _, n := range all {
		total += n
	}
	return total
}

func TestApportionGivesOutEveryToken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.IntRange(1, MaxEventBytes), 1, 50).Draw(t, "sizes")
		total := rapid.IntRange(1, 1<<31-1).Draw(t, "total")
		got := apportion(total, sizes)
		if len(got) != len(sizes) || sum(got) != total || slices.Min(got) < min(1, total/len(sizes)) {
			t.Fatalf("the shares are %v", got)
		}
	})
}
