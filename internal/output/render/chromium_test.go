package render

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/enginetest"
)

// A browser is one tab, with all that it has complained of or asked for.
type browser struct {
	ctx      context.Context
	mu       sync.Mutex
	messages []string
	requests []string
}

func startBrowser(t *testing.T) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(enginetest.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// Should a page ask for anything, the test must see that without the request leaving.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := &browser{ctx: ctx}
	err := chromedp.Listen(ctx, func(event any) {
		b.mu.Lock()
		defer b.mu.Unlock()
		switch e := event.(type) {
		case *log.EventEntryAdded:
			b.messages = append(b.messages, e.Entry.Text)
		case *runtime.EventExceptionThrown, *runtime.EventConsoleAPICalled:
			b.messages = append(b.messages, fmt.Sprintf("%+v", e))
		case *network.EventRequestWillBeSent:
			b.requests = append(b.requests, e.Request.URL)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func (b *browser) do(t *testing.T, steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		t.Fatal(err)
	}
}

func evaluate[T any](t *testing.T, b *browser, expression string) T {
	t.Helper()
	v, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	return v
}

func (b *browser) open(t *testing.T, page string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
		t.Fatal(err)
	}
	b.do(t, chromedp.EmulateViewport(1200, 800), chromedp.Navigate((&url.URL{Scheme: "file", Path: path}).String()))
}

// drain returns what the tab has done since it was last asked.
func (b *browser) drain() (messages, requests []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	messages, requests, b.messages, b.requests = b.messages, b.requests, nil, nil
	return messages, requests
}

// paper returns the colour of the page on a medium, for a reader who prefers a scheme.
func (b *browser) paper(t *testing.T, medium, scheme string) string {
	t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: medium,
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	if err != nil {
		t.Fatal(err)
	}
	return evaluate[string](t, b, `getComputedStyle(document.body).backgroundColor`)
}

const (
	// undrawn lists the charts with no painted mark of any size.
	undrawn = `[...document.querySelectorAll(".plot")].filter(plot => plot.clientWidth < 100 || plot.clientHeight < 15 ||
		![...plot.querySelectorAll("path:not(.grid, .blank)")].some(path => {
			const style = getComputedStyle(path);
			return (style.stroke != "none" || style.fill != "none") && (path.getTotalLength() > 0 || style.strokeLinecap == "round");
		})).map(plot => plot.ariaLabel)`
	// hoverAll gives the tip in the middle of each chart.
	hoverAll = `[...document.querySelectorAll(".plot")].map(plot => {
		const box = plot.getBoundingClientRect();
		plot.dispatchEvent(new PointerEvent("pointermove", {bubbles: true, clientX: box.x + box.width / 2, clientY: box.y + box.height / 2}));
		return document.querySelector(".tip")?.textContent ?? "";
	})`
)

func TestRealChromiumShowsEveryPage(t *testing.T) {
	b := startBrowser(t)
	text := hostileText + strings.Repeat("W", 120)
	least := map[string]int{"run": 12, "sweep": 12, "one": 1, "failed": 2, "verdict": 8, "comparison": 8}
	for name, page := range everyPage(t, text) {
		t.Run(name, func(t *testing.T) {
			b.open(t, page)
			evaluate[int](t, b, `[...document.querySelectorAll("details")].map(fold => fold.open = true).length`)
			tips := evaluate[[]string](t, b, hoverAll)
			if blank := evaluate[[]string](t, b, undrawn); len(blank) > 0 || len(tips) < least[name] {
				t.Errorf("of %d charts, these are blank: %q", len(tips), blank)
			}
			for i, tip := range tips {
				if !strings.ContainsAny(tip, "0123456789") {
					t.Errorf("chart %d has the tip %q", i, tip)
				}
			}
			if !strings.Contains(evaluate[string](t, b, `document.body.innerText`), sanitize.Line(hostileText)) ||
				evaluate[bool](t, b, `"hacked" in window || document.images.length > 0 || document.scripts.length != 1`) {
				t.Error("hostile text did not stay text")
			}
			b.do(t, chromedp.EmulateViewport(390, 844))
			if wide := evaluate[int](t, b, `dispatchEvent(new Event("scroll")), document.documentElement.scrollWidth`); wide > 390 {
				t.Errorf("on a phone the page is %d pixels wide", wide)
			}
			if evaluate[bool](t, b, `[...document.querySelectorAll("nav a, .plot")].some(each => each.offsetWidth == 0 || each.tabIndex < 0)`) {
				t.Error("on a phone some link or chart cannot be reached")
			}
			if messages, requests := b.drain(); len(messages) > 0 || len(requests) != 1 {
				t.Errorf("the console has %q, and the page asked for %q", messages, requests)
			}
		})
	}

	r, e := pageRun{text: "x", phases: 1, requests: 100}.make(t)
	page := runPageOf(t, r, e)
	t.Run("mouse and keys", func(t *testing.T) {
		b.open(t, page)
		corner := evaluate[[]float64](t, b, `(box => [box.right - 1, box.top + 1])(document.querySelector(".plot").getBoundingClientRect())`)
		b.do(t, chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, corner[0], corner[1]))
		tip := `document.querySelector(".tip")?.innerText ?? ""`
		if got, want := evaluate[string](t, b, tip), "Maximum\n0x: "+words.Number(*r.Phases[0].TTFT.Max)+" ms"; got != want {
			t.Errorf("the mouse shows %q, want %q", got, want)
		}
		got := evaluate[string](t, b, `document.querySelector(".plot").dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowLeft", bubbles: true})), `+tip)
		if want := "p99\n0x: " + words.Number(*r.Phases[0].TTFT.P99); !strings.HasPrefix(got, want) {
			t.Errorf("the left arrow shows %q, want %q", got, want)
		}
	})
	t.Run("a failed figure is on a phone's first screen", func(t *testing.T) {
		b.open(t, rendered(t, Verdict, HTML, slowerVerdict(t)))
		b.do(t, chromedp.EmulateViewport(390, 844))
		bottom := evaluate[float64](t, b, `[...document.querySelectorAll("li")].find(li => li.innerText.includes("limit +10%")).getBoundingClientRect().bottom`)
		if bottom > 844/2 {
			t.Errorf("the worst figure ends %.0f pixels down", bottom)
		}
	})
	t.Run("light, dark and print", func(t *testing.T) {
		b.open(t, page)
		const white = "rgb(255, 255, 255)"
		if dark, printed, light := b.paper(t, "screen", "dark"), b.paper(t, "print", "dark"), b.paper(t, "screen", "light"); dark == white || printed != white || light != white {
			t.Errorf("the paper is %s in the dark, %s in print and %s in the light", dark, printed, light)
		}
	})
	t.Run("the policy stops any other script", func(t *testing.T) {
		b.drain()
		b.open(t, strings.Replace(page, "<main>", "<main><script>window.hacked = 1</script>", 1))
		ran := evaluate[bool](t, b, `"hacked" in window`)
		if messages, _ := b.drain(); ran || !regexp.MustCompile(`Content.Security.Policy`).MatchString(strings.Join(messages, " ")) {
			t.Errorf("the script ran: %t; the console has %q", ran, messages)
		}
	})
}
