package budget

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

func budgetOf(t *testing.T, limits scenarios.Limits) *Budget {
	t.Helper()
	b, err := New(limits, &scenarios.Price{Input: 1e6, CachedInput: 1e5, Output: 2e6})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func used(input, cached, output int) *record.Record {
	return &record.Record{Status: record.OK, InputTokens: &input, CachedTokens: &cached, OutputTokens: &output, OutputSource: record.FromUsage}
}

// text is a prompt of unknown length, at four bytes a token.
func text(tokens, output int) *record.Request {
	return &record.Request{Messages: []record.Message{{Content: strings.Repeat("abc ", tokens)}}, OutputTokens: output}
}

func TestNoMinutePassesACapAndLittleOfItIsWasted(t *testing.T) {
	for name, c := range map[string]struct {
		limits scenarios.Limits
		asText bool
	}{
		"requests":        {scenarios.Limits{RequestsPerMinute: 90}, false},
		"sized prompts":   {scenarios.Limits{TokensPerMinute: 60_000}, false},
		"unsized prompts": {scenarios.Limits{TokensPerMinute: 60_000}, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const minutes = 10
				ctx, cancel := context.WithTimeout(t.Context(), minutes*time.Minute)
				defer cancel()
				b := budgetOf(t, c.limits)
				var mu sync.Mutex
				var sent []admission
				var users sync.WaitGroup
				for user := range uint64(4) {
					users.Go(func() {
						for random := rand.New(rand.NewPCG(user, 1)); ; {
							n := 200 + random.IntN(800)
							request := &record.Request{InputTokens: n, OutputTokens: 50}
							if c.asText {
								request = text(n, 50)
							}
							settle, err := b.Admit(ctx, request)
							if err != nil {
								return
							}
							mu.Lock()
							sent = append(sent, admission{at: time.Now(), tokens: int64(n + 50)})
							mu.Unlock()
							time.Sleep(300 * time.Millisecond)
							settle(used(n, 0, 50))
						}
					})
				}
				users.Wait()
				limit, total := c.limits.RequestsPerMinute+c.limits.TokensPerMinute, int64(0)
				size := func(a admission) int64 {
					if c.limits.RequestsPerMinute > 0 {
						return 1
					}
					return a.tokens
				}
				for i, first := range sent {
					var inMinute int64
					for _, a := range sent[i:] {
						if a.at.Sub(first.at) <= time.Minute {
							inMinute += size(a)
						}
					}
					total += size(first)
					if inMinute > limit {
						t.Fatalf("the minute from request %d has %d, over the cap of %d", i, inMinute, limit)
					}
				}
				if total < minutes*limit*9/10 {
					t.Errorf("only %d of %d were used", total, minutes*limit)
				}
			})
		})
	}
}

func TestASteadyLoadUnderTheCapIsNotHeldBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := budgetOf(t, scenarios.Limits{RequestsPerMinute: 600}), time.Now()
		for range 100 {
			for range 5 {
				if _, err := b.Admit(t.Context(), text(1, 1)); err != nil {
					t.Fatal(err)
				}
			}
			time.Sleep(time.Second)
		}
		if took := time.Since(began); took != 100*time.Second {
			t.Errorf("it took %v", took)
		}
	})
}

func TestWhatARequestIsCharged(t *testing.T) {
	for name, c := range map[string]struct {
		outcome *record.Record
		tokens  int64
		cost    float64
	}{
		"its usage":                       {used(1000, 500, 20), 1020, 500 + 50 + 40},
		"its bound, if cut off":           {&record.Record{Status: record.CutStream, HTTPStatus: http.StatusOK}, 1110, 1010 + 200},
		"its bound, unreported":           {&record.Record{Status: record.OK}, 1110, 1010 + 200},
		"nothing, if refused":             {&record.Record{Status: record.RateLimited, HTTPStatus: http.StatusTooManyRequests}, 0, 0},
		"nothing, if overloaded":          {&record.Record{Status: record.Unavailable, HTTPStatus: http.StatusServiceUnavailable}, 0, 0},
		"its bound, if a gateway gave up": {&record.Record{Status: record.HTTPError, HTTPStatus: http.StatusGatewayTimeout}, 1110, 1010 + 200},
		"a total alone":                   {&record.Record{Status: record.OK, AskedInput: 1000, BilledTotal: 1500}, 1510, 1010 + 1000},
		"its bound, if the text belies the count": {&record.Record{
			Status: record.OK, InputTokens: new(1000), OutputTokens: new(1), OutputSource: record.FromUsage, Disputes: []record.Dispute{record.OutputUnderText},
		}, 1110, 1010 + 200},
		"nothing, if unsent": {&record.Record{Status: record.NoConnect, Unwritten: true}, 0, 0},
	} {
		b := budgetOf(t, scenarios.Limits{TotalTokens: 1e6})
		settle, err := b.Admit(t.Context(), &record.Request{InputTokens: 1000, OutputTokens: 100})
		if err != nil {
			t.Fatal(err)
		}
		settle(c.outcome)
		if b.tokens != c.tokens || b.cost != c.cost {
			t.Errorf("%s: charged %d tokens and %v, want %d and %v", name, b.tokens, b.cost, c.tokens, c.cost)
		}
	}
}

func TestARequestThatCouldPassACapIsRefused(t *testing.T) {
	request := &record.Request{InputTokens: 1000, OutputTokens: 100}
	for want, c := range map[string]struct {
		limits scenarios.Limits
		fit    int
	}{
		"3000 tokens in all":   {scenarios.Limits{TotalTokens: 3000}, 2},
		"3700 on cost":         {scenarios.Limits{TotalCost: 3700}, 3},
		"1000 tokens a minute": {scenarios.Limits{TokensPerMinute: 1000}, 0},
	} {
		b := budgetOf(t, c.limits)
		for i := range c.fit + 1 {
			if _, err := b.Admit(t.Context(), request); (err == nil) != (i < c.fit) {
				t.Errorf("%s: request %d: %v", want, i, err)
			}
		}
		if err := b.TakeErr(); err == nil || !strings.Contains(err.Error(), want) || b.TakeErr() != nil {
			t.Errorf("the error is %v, want one with %q, once", err, want)
		}
	}
}

func TestARequestThatGivesUpWaitingCostsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budgetOf(t, scenarios.Limits{RequestsPerMinute: 1})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, first := b.Admit(ctx, text(10, 1))
		charged := b.tokens
		if _, err := b.Admit(ctx, text(10, 1)); first != nil || !errors.Is(err, context.DeadlineExceeded) || b.tokens != charged {
			t.Errorf("errors %v and %v; %d tokens charged, want %d", first, err, b.tokens, charged)
		}
	})
}

func TestACapOnCostNeedsAPrice(t *testing.T) {
	if _, err := New(scenarios.Limits{TotalCost: 1}, nil); err == nil || !strings.Contains(err.Error(), "--price") {
		t.Errorf("the error is %v", err)
	}
}

func TestAllThatIsSentIsCharged(t *testing.T) {
	call := []byte(`{"tool_calls":[{"function":{"arguments":"` + strings.Repeat("a ", 1000) + `"}}]}`)
	for name, c := range map[string]struct{ message, body []byte }{"a tool call in the history": {message: call}, "the user's own fields": {body: call}} {
		b := budgetOf(t, scenarios.Limits{TotalTokens: 1000})
		b.AddToEach(c.body)
		if _, err := b.Admit(t.Context(), &record.Request{Messages: []record.Message{{Extra: c.message}}}); err == nil {
			t.Errorf("%s was not charged", name)
		}
	}
}
