package scenarios_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/assay/assay/internal/base/media"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

func pngOf(width int) string {
	var b bytes.Buffer
	_ = png.Encode(&b, image.NewGray(image.Rect(0, 0, width, 20)))
	return b.String()
}

func base64Of(data string) string { return base64.StdEncoding.EncodeToString([]byte(data)) }

// beside writes files into the folder of another.
func beside(t *testing.T, path string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(filepath.Dir(path), name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return path
}

func mediaOf(r record.Request) (all []record.Media) {
	for _, m := range r.Messages {
		all = append(all, m.Media...)
	}
	return all
}

// sentMedia returns the bytes of every item of a block, prepared or measured.
func sentMedia(w *scenarios.Workload) (all []string) {
	block := whole(w, 0)
	for _, part := range append(w.Prepare(block), w.Measure(block)) {
		for _, s := range sessions(part) {
			all = append(all, each(mediaOf(s.First), func(m record.Media) string { return string(m.Data) })...)
		}
	}
	return all
}

func TestColdMediaAreNewInEveryRequestAndEveryRun(t *testing.T) {
	rows := beside(t, write(t, "rows.jsonl", `{"prompt":"What?","images":["a.png","a.png"]}`), map[string]string{"a.png": pngOf(20)})
	for name, settings := range map[string][]string{
		"generated":       {"workload.images=2", "workload.image_size=16x16", "workload.audio=100ms"},
		"from a folder":   {"workload.images=2", "workload.image_files=" + filepath.Dir(rows)},
		"from rows":       {"workload.dataset=" + rows},
		"a shared prefix": {"workload.image_size=16", "cache.state=warm", "cache.shared_prefix=0.5"},
	} {
		t.Run(name, func(t *testing.T) {
			settings = append(settings, "requests=4", "arrival.concurrency=2")
			plan := load(t, "", settings...)
			expect(t, "the digest", load(t, "", settings...).Digest, plan.Digest)
			first, second := bind(t, plan, server(1)), bind(t, plan, server(2))
			all := slices.Concat(sentMedia(first), sentMedia(second))
			if len(all) < 8 || distinct(all) != len(all) {
				t.Errorf("%d of %d items differ", distinct(all), len(all))
			}
			count := func(s record.Session) record.MediaCount { return record.CountMedia(s.First.Messages) }
			expectAll(t, "the twins", each(measured(second), count), each(measured(first), count)...)
			expect(t, "repeats", count(measured(first)[3]).Repeated, 0)
		})
	}
}

func TestMediaRepeatWithTheirPrompts(t *testing.T) {
	repeats := func(r record.Request) int { return record.CountMedia(r.Messages).Repeated }
	first := func(s record.Session) int { return repeats(s.First) }
	warm := workload(t, "workload.image_size=16", "cache.state=warm", "cache.pool=2", "requests=4")
	expect(t, "different images when warm", distinct(sentMedia(warm)), 2)
	expectAll(t, "repeats when warm", each(measured(warm), first), 1, 1, 1, 1)

	talk := turns(measured(workload(t, "workload.image_size=16", "workload.turns=3", "requests=3"))[0])
	expectAll(t, "repeats in a conversation", each(talk, repeats), 0, 1, 1)
	expect(t, "the image of its last turn", string(mediaOf(talk[2])[0].Data), string(mediaOf(talk[0])[0].Data))

	trace := beside(t, write(t, "trace.csv", "time_ms,prompt,image\n0,a,a.png\n1,b,b.png\n2,c,a.png\n"), map[string]string{"a.png": pngOf(20), "b.png": pngOf(21)})
	replay := workload(t, "workload.trace="+trace)
	expectAll(t, "repeats in a replay", each(measured(replay), first), 0, 0, 1)
	expect(t, "different images in it", distinct(sentMedia(replay)), 2)

	kept := measured(workload(t, "workload.dataset="+trace, "agreement.repeats=1"))
	expect(t, "the image of an agreement", string(mediaOf(kept[1].First)[0].Data), pngOf(21))
}

// layout writes a request's text, less its nonce, with each item's size in its place.
func layout(s record.Session) string {
	m := s.First.Messages[len(s.First.Messages)-1]
	for _, item := range slices.Backward(m.Media) {
		m.Content = fmt.Sprintf("%s[%d %v%s]%s", m.Content[:item.At], item.Width, item.Duration, item.Detail, m.Content[item.At:])
	}
	_, rest := nonce(m.Content)
	return strings.TrimSpace(rest)
}

func TestRowsHoldMediaAsUsersWriteThem(t *testing.T) {
	sound, _ := media.Sound(1e9).Template()
	picture, wav := base64Of(pngOf(20)), string(sound.Make(0, 0))
	var table bytes.Buffer
	type cell struct {
		Bytes []byte `parquet:"bytes"`
		Path  string `parquet:"path"`
	}
	type question struct {
		Image    cell   `parquet:"image"`
		Question string `parquet:"question"`
	}
	if err := parquet.Write(&table, []question{{cell{[]byte(pngOf(20)), "gone.png"}, "Why?"}}); err != nil {
		t.Fatal(err)
	}
	for content, want := range map[string]string{
		`{"messages":[{"role":"user","content":[{"type":"text","text":"A"},{"type":"image_url","image_url":{"url":"data:image/png;base64,` + picture +
			`","detail":"low"}},{"type":"text","text":"B"},{"type":"input_audio","input_audio":{"format":"wav","data":"` + base64Of(wav) + `"}}]}]}`: "A[20 0slow] B[0 1s]",
		`{"url":"/v1/responses","body":{"input":[{"role":"user","content":[{"type":"input_image","image_url":"a.png"},{"type":"input_text","text":"A"}]}]}}`: "[20 0s]A",
		`{"messages":[{"role":"user","content":[{"type":"image","source":{"type":"base64","data":"` + picture + `"}}]}]}`:                                    "[20 0s]",
		`{"images":["a.png"],"messages":[{"role":"user","content":[{"type":"image","text":null},{"type":"text","text":"A"}]}]}`:                              "A[20 0s]",
		`{"image":"a.png","conversations":[{"from":"human","value":"<image>\nA"},{"from":"gpt","value":"B"}]}`:                                               "[20 0s] A",
		`{"text":"A","audios":[{"name":"x","contents":["wav,` + base64Of(wav) + `"]}]}`:                                                                      "A[0 1s]",
		`{"audio":{"bytes":null,"path":"a.wav"}}`: "[0 1s]",
		"question\timage\nA\t" + picture + "\n":   "A[20 0s]",
		"audio_path,speaker\na.wav,7\n":           "[0 1s]",
		table.String():                            "Why?[20 0s]",
	} {
		path := beside(t, write(t, "rows", content), map[string]string{"a.png": pngOf(20), "a.wav": wav})
		expect(t, fmt.Sprintf("%.60q", content), layout(measured(workload(t, "workload.dataset="+path))[0]), want)
	}
}

func TestARowsMediaThatCannotBeSentAreAccountedFor(t *testing.T) {
	outside := write(t, "far.png", pngOf(20))
	path := beside(t, write(t, "rows.jsonl", fmt.Sprintf(`{"prompt":"a","image":"a.png"}
{"prompt":"b","image":"http://127.0.0.1:9/a.png"}
{"prompt":"c","image":%q}
{"prompt":"d","image":"gone.png"}
{"prompt":"e","image":"data:image/png;base64,AAAA"}`, outside)), map[string]string{"a.png": pngOf(20)})
	plan := load(t, "", "workload.dataset="+path)
	for _, want := range []string{"does not fetch", "outside the file's folder", `line 4: "gone.png"`, "not a sound PNG", "encoded again"} {
		if !strings.Contains(strings.Join(plan.Warnings, "\n"), want) {
			t.Errorf("no word of %q in %q", want, plan.Warnings)
		}
	}
	expect(t, "requests", *plan.Phases[0].Requests, 1)
	expect(t, "with the other folder", *load(t, "", "workload.dataset="+path, "workload.media_root="+filepath.Dir(outside)).Phases[0].Requests, 2)

	beside(t, path, map[string]string{"a.png": pngOf(21)[:50]})
	cut := load(t, "", "workload.dataset="+path)
	expect(t, "another image gives the same digest", cut.Digest == plan.Digest, false)
	_, err := cut.Bind(server(1)).Workload(t.Context(), cut.Phases[0])
	expectError(t, err, "rows.jsonl:1", "a.png", "cut short")
}

func TestMediaBeyondTheLimitsAreRefused(t *testing.T) {
	for want, settings := range map[string][]string{
		"over the limit of 16384":     {"workload.image_size=20000x100"},
		"WIDTHxHEIGHT":                {"workload.image_size=large"},
		"over the limit of 64 and 64": {"workload.images=20", "workload.image_size=4096"},
		"has no PNG":                  {"workload.image_files=" + write(t, "notes.txt", "text")},
	} {
		_, err := scenarios.Load(t.Context(), "", overrides(settings...)...)
		expectError(t, err, want)
	}
	_, err := scenarios.Load(t.Context(), write(t, "s.yaml", "phases: [{workload: {dataset: s.yaml, media_root: /}}]"))
	expectError(t, err, "--media-root")
}

func TestTextIsSizedApartFromImages(t *testing.T) {
	plan := load(t, "", "workload.images=2", "workload.image_size=16", "workload.input_tokens=100", "requests=2")
	b := server(1)
	b.CountRequest = func(_ context.Context, r record.Request) (int, error) {
		return len(tokenize(r.Messages)) + 300*len(mediaOf(r)), nil
	}
	request := measured(bind(t, plan, b))[0].First
	expect(t, "the text", len(tokenize(request.Messages)), 100)
	expect(t, "the whole prompt", request.InputTokens, 700)
	expect(t, "where the server does not count", measured(bind(t, plan, server(1)))[0].First.InputTokens, 0)

	b.ContextTokens = 720
	_, err := plan.Bind(b).Workload(t.Context(), plan.Phases[0])
	expectError(t, err, "700 tokens, 600 of them for images")
	_, err = plan.Bind(scenarios.Binding{API: record.Completions}).Workload(t.Context(), plan.Phases[0])
	expectError(t, err, "completions route takes no images")
}

func TestATranscriptionHasOnlyItsAudio(t *testing.T) {
	sound, _ := media.Sound(2e9).Template()
	rows := beside(t, write(t, "rows.csv", "audio,text,max_tokens\na.wav,What was said,5\n"), map[string]string{"a.wav": string(sound.Make(0, 0))})
	for want, settings := range map[string][]string{
		`"" 10s, cap 0`: {"workload.audio=10s"},
		`"" 10s, cap 7`: {"workload.output_tokens=7"},
		`"" 2s, cap 0`:  {"workload.dataset=" + rows},
	} {
		plan := load(t, "cold-warm", append(settings, "api=transcriptions", "requests=1")...)
		r := measured(bind(t, plan, scenarios.Binding{API: record.Transcriptions}))[0].First
		expect(t, "the request", fmt.Sprintf("%q %v, cap %d", record.Flatten(r.Messages), mediaOf(r)[0].Duration, r.OutputTokens), want)
	}
	expect(t, "the digest of the default", load(t, "", "api=transcriptions").Digest, load(t, "", "api=transcriptions", "workload.audio=10s").Digest)
	for want, setting := range map[string]string{"has no effect": "workload.input_tokens=9", "no image": "workload.images=1"} {
		_, err := scenarios.Load(t.Context(), "", overrides("api=transcriptions", setting)...)
		expectError(t, err, want)
	}
	_, err := scenarios.Load(t.Context(), "", overrides("api=responses", "workload.dataset="+rows)...)
	expectError(t, err, "that the route does not take")
}
