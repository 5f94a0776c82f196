package agreement

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/assay/assay/loadgen/record"
)

// said makes a record of each answer, written as prompt, text and perhaps what was expected.
func said(answers ...[3]string) []*record.Record {
	var records []*record.Record
	for i, a := range answers {
		records = append(records, &record.Record{Seq: int64(i), Phase: "answers", Measured: true, Status: record.OK,
			Answer: &record.Answer{Prompt: a[0], Text: a[1], Expected: a[2]}})
	}
	return records
}

func stream(records []*record.Record) iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		for _, r := range records {
			if !yield(r, nil) {
				return
			}
		}
	}
}

func answers(t *testing.T, records []*record.Record) Answers {
	t.Helper()
	a, err := Collect(stream(records))
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func near(t *testing.T, name string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) < 1e-12) {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}

func TestCompareWorkedExample(t *testing.T) {
	baseline := answers(t, said([3]string{"a", "abcd"}, [3]string{"a", "abcd"}, [3]string{"b", "wxyz"}, [3]string{"b", "wxyZ"},
		[3]string{"c", "héé"}, [3]string{"only baseline", "x"}))
	candidate := answers(t, said([3]string{"a", "abcd"}, [3]string{"b", "wQ"}, [3]string{"c", "héè!!"},
		[3]string{"only candidate", "x"}, [3]string{"only candidate too", "x"}))
	r := Compare(baseline, candidate)

	// é and è share their first byte, which is no shared character.
	want := []PromptOverlap{{"answers", "a", Overlap{4, 1, 1}}, {"answers", "b", Overlap{1, 0.25, 0}}, {"answers", "c", Overlap{2, 0.4, 0}}}
	if !reflect.DeepEqual(r.Prompts, want) {
		t.Errorf("prompts are %v, want %v", r.Prompts, want)
	}
	near(t, "mean share", r.Between.MeanShare, 0.55)
	near(t, "median share", r.Between.MedianShare, 0.4)
	near(t, "median characters", r.Between.MedianChars, 2)
	near(t, "exact", r.Between.Exact, 1.0/3)
	if want := (Agreement{2, 0.875, 0.875, 3.5, 0.5}); *r.BaselineSelf != want {
		t.Errorf("baseline against itself is %v, want %v", *r.BaselineSelf, want)
	}
	near(t, "beyond self", r.BeyondSelf.Mean, -0.25)
	near(t, "its error", *r.BeyondSelf.StdErr, 0.25)
	if r.CandidateSelf != nil || r.Score != nil {
		t.Errorf("without repeats or expected answers got %v and %v", r.CandidateSelf, r.Score)
	}
	if r.MissingInBaseline != 2 || r.MissingInCandidate != 1 {
		t.Errorf("missing %d and %d, want 2 and 1", r.MissingInBaseline, r.MissingInCandidate)
	}
	if want := []Example{{"b", 1, "w", "xyz", "Q"}, {"c", 2, "hé", "é", "è!!"}}; !reflect.DeepEqual(r.Examples, want) {
		t.Errorf("examples are %v, want %v", r.Examples, want)
	}
}

func TestShortenedAnswerDoesNotAgree(t *testing.T) {
	r := Compare(answers(t, said([3]string{"a", "0123456789"})), answers(t, said([3]string{"a", "01"})))
	near(t, "share", r.Between.MeanShare, 0.2)
}

func TestNothingInCommonIsUnknown(t *testing.T) {
	r := Compare(answers(t, said([3]string{"a", "x"})), Answers{})
	if r.Between != nil || r.BeyondSelf != nil || r.MissingInCandidate != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestScoreIsPaired(t *testing.T) {
	baseline := answers(t, said([3]string{"a", "Paris.", "paris"}, [3]string{"b", "It is 4", "4"}, [3]string{"c", "no", "yes"},
		[3]string{"d", "free"}, [3]string{"e", "unpaired", "unpaired"}))
	candidate := answers(t, said([3]string{"a", "PARIS", "paris"}, [3]string{"b", "It is 42", "4"}, [3]string{"c", "no", "yes"}, [3]string{"d", "free"}))
	s := Compare(baseline, candidate).Score
	near(t, "baseline", s.Baseline, 2.0/3)
	near(t, "candidate", s.Candidate, 1.0/3)
	near(t, "difference", s.Difference.Mean, -1.0/3)
	near(t, "standard error", *s.Difference.StdErr, 1.0/3)
	if alone := baseline.Summary(); alone.Scored != 4 || *alone.Score != 0.75 || alone.Prompts != 5 || alone.Self != nil {
		t.Errorf("the baseline alone is %+v", alone)
	}
}

func TestContains(t *testing.T) {
	for _, c := range []struct {
		text, expected string
		want           bool
	}{
		{"The capital is **Paris**.", "paris", true},
		{"A comparison", "Paris", false},
		{"New\n York", "new york", true},
		{"York, New", "new york", false},
		{"STRASSE", "Straße", true},
		{"cafe\u0301", "café", true},
		{"４２", "42", true},
		{"It is 42.", "42", true},
		{"It is 142", "42", false},
		{"3.14", "3", false},
		{"3.14", "14", false},
		{"-3", "3", false},
		{"3", "-3", false},
		{"x = \u22123", "-3", true},
		{"pages 2-3", "3", true},
		{"GPT-4", "gpt 4", true},
		{"$1,000", "1000", true},
		{"1,000", "1", false},
		{"1,2,3", "2", true},
		{"I like C", "C++", false},
		{"首都是北京。", "北京", true},
		{"答案是-3", "3", false},
		{"why?", "?", true},
		{"why", "?", false},
	} {
		if got := contains(c.text, c.expected); got != c.want {
			t.Errorf("contains(%q, %q) = %v", c.text, c.expected, got)
		}
	}
}

func TestCollectKeepsOnlyMeasuredSuccesses(t *testing.T) {
	records := said([3]string{"a", "x"}, [3]string{"b", "x"}, [3]string{"c", "x"}, [3]string{"d", "x"})
	records[1].Measured, records[2].Status, records[3].Answer = false, record.CutStream, nil
	if got := answers(t, records).Summary(); got.Prompts != 1 || got.Answers != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestCollectErrors(t *testing.T) {
	broken := errors.New("broken")
	if _, err := Collect(func(yield func(*record.Record, error) bool) { yield(nil, broken) }); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	if _, err := collect(stream(said([3]string{"a", strings.Repeat("x", 1<<20)})), 1<<20); err == nil || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestPhasesStayApart(t *testing.T) {
	two := said([3]string{"a", "cold"}, [3]string{"a", "warm"})
	two[1].Phase = "other"
	both := answers(t, two)
	if r := Compare(both, both); r.Between.Prompts != 2 || r.Between.Exact != 1 || r.BaselineSelf != nil {
		t.Errorf("got %+v", r)
	}
	if r := Compare(both.Phase("answers"), both.Phase("other")); r.Between.Prompts != 1 || r.Between.Exact != 0 {
		t.Errorf("single phases under other names gave %+v", r)
	}
}

// A server that is not deterministic must not look changed against itself.
func TestUnchangedNoisyServerIsNotBeyondSelf(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	run := func() []*record.Record {
		var all [][3]string
		for i := range 1200 {
			all = append(all, [3]string{fmt.Sprint(i / 3), strings.Repeat("a", random.IntN(20)) + strings.Repeat("b", 5)})
		}
		return said(all...)
	}
	first, second := run(), run()
	r := Compare(answers(t, first), answers(t, second))
	if d := r.BeyondSelf; math.Abs(d.Mean) > 3**d.StdErr || r.Between.MeanShare > 0.6 {
		t.Errorf("beyond self by %v ± %v, at a share of %v", d.Mean, *d.StdErr, r.Between.MeanShare)
	}
	slices.Reverse(second)
	if !reflect.DeepEqual(r, Compare(answers(t, first), answers(t, second))) {
		t.Error("the order in which requests ended changed the result")
	}
}

func FuzzText(f *testing.F) {
	f.Add("héé -1,000.5", "héè")
	f.Fuzz(func(t *testing.T, a, b string) {
		n := commonPrefix(a, b)
		if a[:n] != b[:n] || utf8.ValidString(a) && !utf8.ValidString(a[:n]) {
			t.Errorf("%q and %q share %d bytes", a, b, n)
		}
		if !contains(a, a) {
			t.Errorf("%q does not hold itself", a)
		}
	})
}
