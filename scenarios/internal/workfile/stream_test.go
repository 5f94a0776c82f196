package workfile

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestSorterMergesRunsAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
	s := sorter{memory: 1000}
	for _, n := range rand.New(rand.NewPCG(1, 2)).Perm(2000) {
		if err := s.add(sortKey{uint64(n / 100), uint64(n % 100)}, []byte(strconv.Itoa(n))); err != nil {
			t.Fatal(err)
		}
	}
	next := 0
	err := s.each(t.Context(), func(_ sortKey, b []byte) error {
		if string(b) != strconv.Itoa(next) {
			return fmt.Errorf("got %s in place %d", b, next)
		}
		next++
		return nil
	})
	s.close()
	if left, _ := os.ReadDir(dir); err != nil || next != 2000 || len(s.ends) < 10 || len(left) > 0 {
		t.Errorf("visited %d from %d runs, left %v: %v", next, len(s.ends), left, err)
	}
}

func TestTiesKeepFileOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var want []Row
	var content strings.Builder
	content.WriteString(vidur)
	for i := range 20_000 { // More than one buffer's worth.
		at := random.IntN(50)
		fmt.Fprintf(&content, "%d,%d,1000\r\n", at+7, i+1)
		want = append(want, row(i+2, time.Duration(at)*time.Second, sized(i+1, 1000)))
	}
	slices.SortStableFunc(want, func(a, b Row) int { return int((a.At - b.At) / time.Second) })
	_, got := load(t, content.String(), Options{})
	if !slices.EqualFunc(got, want, func(a, b Row) bool {
		return a.Line == b.Line && a.At == b.At && a.Turns[0].InputTokens == b.Turns[0].InputTokens
	}) {
		t.Error("the rows are not in stable time order")
	}
}

func TestAllNoticesAChange(t *testing.T) {
	for name, keepTime := range map[string]bool{"new time": false, "same time": true} {
		f, _ := load(t, clean, Options{})
		for range f.All() {
			break // Stopping early must not spoil the next reading.
		}
		later := f.source.files[0].modified.Add(time.Hour)
		if err := os.Chtimes(f.Path, later, later); err != nil {
			t.Fatal(err)
		}
		collect(t, f)

		if keepTime {
			later = f.source.files[0].modified
		}
		err := errors.Join(os.WriteFile(f.Path, []byte(strings.Replace(clean, "30", "31", 1)), 0o600), os.Chtimes(f.Path, later, later))
		if err != nil {
			t.Fatal(err)
		}
		for _, err = range f.All() {
		}
		if !errors.Is(err, errChanged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOpenStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Open(ctx, write(t, "w", clean), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

var (
	oddKeys = strings.Fields(`prompt messages turns conversations conversation body request response usage data payloads context choices system
		role content input_ids input_tokens output_tokens max_tokens hash_ids block_size timestamp delay model temperature tools function extra
		prompt_0 prompt_1 type question question_id captureData endpointInput human from value text input input_prompt_length assistant_responses`)
	oddValues = strings.Fields(`"a" "a" "" 1 1 0 null [] {} [[]] [null] "assistant" "system" "live" [1,2] ["a","b"] "null" "[]"
		[{"role":"user","content":"q"}] [{"role":"assistant","content":"q"}] [{"role":"system","content":"q"}]`)
)

// oddRecord puts known keys and odd values together, which changing bytes seldom does.
func oddRecord(random *rand.Rand, depth int) string {
	var members []string
	for _, key := range random.Perm(len(oddKeys))[:1+random.IntN(4)] {
		value := oddValues[random.IntN(len(oddValues))]
		if wraps := []string{"%s", "[%s]", "[[%s]]", "[%s,%[1]s]"}; depth > 0 && random.IntN(3) == 0 {
			value = fmt.Sprintf(wraps[random.IntN(len(wraps))], oddRecord(random, depth-1))
		}
		members = append(members, fmt.Sprintf("%q:%s", oddKeys[key], value))
	}
	return "{" + strings.Join(members, ",") + "}"
}

// FuzzOpen checks that whatever Open accepts keeps the contract of File, Row and Turn.
func FuzzOpen(f *testing.F) {
	for _, c := range formatCases {
		f.Add(c.content, uint8(0))
	}
	for _, c := range readings {
		f.Add(c.content, uint8(4))
	}
	for _, c := range graphCases {
		f.Add(c.content, uint8(0))
	}
	for _, c := range graphRefusals {
		if len(c.content) < 1000 {
			f.Add(c.content, uint8(4))
		}
	}
	f.Add(parquetSample(f), uint8(0))
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 200 {
		content := oddRecord(random, 2)
		if i%3 == 0 {
			content = `{"session_id":1,` + content[1:] + `{"session_id":1,` + oddRecord(random, 1)[1:]
		}
		f.Add(content, uint8(i%8))
	}
	for _, c := range refusals {
		f.Add(c.content, uint8(3))
	}
	for _, content := range spellings {
		f.Add(content, uint8(4))
	}
	path := write(f, "w", "")
	f.Fuzz(func(t *testing.T, content string, flags uint8) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := Open(t.Context(), path, Options{TimeUnit: time.Duration(flags&1) * ms, BlockSize: int(flags&2) * 8, IgnoreTimes: flags&4 != 0})
		if err != nil {
			if !strings.HasPrefix(err.Error(), path+":") || errors.Is(err, errChanged) {
				t.Fatalf("a poor error: %v", err)
			}
			return
		}
		var last time.Duration
		rows := collect(t, file)
		checkGraphs(t, rows)
		for i, r := range rows {
			if r.At < last || i == 0 && r.At != 0 || r.Line < 1 || r.Turns[0].Delay != 0 || r.Turns[0].Whole {
				t.Fatalf("row %d is %+v", i, r)
			}
			last = r.At
			for _, turn := range r.Turns {
				if turn.Messages == nil && turn.InputTokens <= 0 || turn.Delay < 0 || turn.Blocks != nil && file.BlockSize == 0 {
					t.Fatalf("row %d has %+v", i, turn)
				}
			}
		}
	})
}

// BenchmarkTenMillionRows opens a trace and reads it through. MB-from-OS is the most memory that
// the process has held so far.
func BenchmarkTenMillionRows(b *testing.B) {
	const rows = 10_000_000
	start := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		name, header string
		line         func(i int) string
	}{
		{"csv", azure, func(i int) string {
			return start.Add(time.Duration(i)*ms).Format("2006-01-02 15:04:05.0000000") + ",1200,40\n"
		}},
		{"unsorted-csv", vidur, func(i int) string { return fmt.Sprintf("%d.25,1200,40\n", int64(i)*7919%rows) }},
		{"jsonl", "", func(i int) string {
			return fmt.Sprintf(`{"timestamp": %d, "input_length": 1200, "output_length": 40, "hash_ids": [0, 1, %d]}`+"\n", i, i)
		}},
		{"sessions", "", func(i int) string {
			return fmt.Sprintf(`{"session_id": %d, "input_length": 1200, "output_length": 40}`+"\n", i%(rows/4))
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			path := write(b, "w", "")
			out, err := os.Create(path)
			if err != nil {
				b.Fatal(err)
			}
			w := bufio.NewWriter(out)
			_, _ = w.WriteString(c.header) // Flush reports any error.
			for i := range rows {
				_, _ = w.WriteString(c.line(i))
			}
			if err := errors.Join(w.Flush(), out.Close()); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				readThrough(b, path, rows)
			}
			var m runtime.MemStats
			runtime.ReadMemStats(&m)
			b.ReportMetric(float64(m.Sys)/1e6, "MB-from-OS")
		})
	}
}

func readThrough(b *testing.B, path string, requests int) {
	f, err := Open(b.Context(), path, Options{})
	if err != nil {
		b.Fatal(err)
	}
	for r, err := range f.All() {
		if err != nil {
			b.Fatal(err)
		}
		requests -= len(r.Turns)
	}
	if requests != 0 {
		b.Fatalf("%d requests are missing", requests)
	}
}
