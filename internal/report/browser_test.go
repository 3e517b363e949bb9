package report_test

import (
	"context"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/live"
	"github.com/meanfield/meanfield/internal/rates/synthetic"
	"github.com/meanfield/meanfield/internal/report"
)

// tab is a page in headless Chromium. It fails the test on a script error, on a complaint in the
// console, and on a request for anything but the page itself.
type tab struct {
	*testing.T
	ctx context.Context
}

func open(t *testing.T, address string) tab {
	browser, err := exec.LookPath("chromium")
	if err != nil || testing.Short() {
		t.Skip("needs chromium")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(browser), chromedp.NoSandbox, chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	var problems sync.Map
	t.Cleanup(func() {
		for problem := range problems.Range {
			t.Errorf("in the browser: %v", problem)
		}
	})
	page := tab{t, ctx}
	page.do(chromedp.Navigate("about:blank"))
	if err := chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			problems.Store(e.ExceptionDetails.Text, true)
		case *log.EventEntryAdded:
			problems.Store(e.Entry.Text, true)
		case *network.EventRequestWillBeSent:
			if e.Request.URL != address && !strings.HasPrefix(e.Request.URL, "data:") {
				problems.Store("a request for "+e.Request.URL, true)
			}
		}
	}); err != nil {
		t.Fatal(err)
	}
	page.do(chromedp.Navigate(address))
	page.until(`location.protocol !== "about:" && document.readyState === "complete"`)
	return page
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.Fatal(err)
	}
}

// until waits for a JavaScript condition. chromedp.Poll will not do: just after a navigation it may
// ask the page that was left.
func (p tab) until(condition string) {
	p.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		holds, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool](condition))
		if holds {
			return
		}
		if time.Now().After(deadline) {
			p.Fatalf("%s never held (last error: %v)", condition, err)
		}
	}
}

// shows waits until the first slider shows only the frame with that note.
func (p tab) shows(note string) {
	p.Helper()
	p.until(`Array.from(document.querySelector(".slider").querySelectorAll("svg")).filter(svg => svg.checkVisibility())
		.map(svg => svg.querySelector("title").textContent).join() === "The law of ‖w‖ at ` + note + `"
		&& document.querySelector("output").textContent === "` + note + `"`)
}

// focus gives the first slider the keys. It holds no node, since a live page replaces them all.
func (p tab) focus() {
	p.Helper()
	p.until(`document.querySelector("input").focus(), true`)
}

func (p tab) press(keys string) {
	p.Helper()
	p.do(chromedp.KeyEvent(keys))
}

func TestPageWorksOffline(t *testing.T) {
	dir, results := t.TempDir(), synthetic.Run(5)
	const markup = `</pre></svg><img src="missing.png">`
	results.Experiment, results.Limits[0].Plane[1].Symbol = markup, markup
	if _, err := report.Write(dir, results); err != nil {
		t.Fatal(err)
	}
	page := open(t, (&url.URL{Scheme: "file", Path: filepath.Join(dir, figure.PageFile)}).String())
	page.until(`document.querySelector("#answer").innerText.startsWith("After")`)
	page.until(`document.images.length === 0 && document.querySelector("pre").textContent === '` + markup + `'`)
	page.shows("t = 1")
	page.focus()
	page.press(kb.ArrowLeft)
	page.shows("t = 0.75")
	page.press(kb.Home)
	page.shows("t = 0")
	page.until(`Array.from(document.querySelectorAll("figure")).filter(f => f.checkVisibility()).length === 4`)
	page.until(`document.querySelectorAll("details").forEach(fold => { fold.open = true }), true`)
	// No label may reach past the edge of its figure.
	page.until(`Array.from(document.querySelectorAll("svg text")).every(text => {
		const inner = text.getBoundingClientRect(), outer = text.closest("svg").getBoundingClientRect();
		return inner.left >= outer.left - 1 && inner.right <= outer.right + 1 && inner.top >= outer.top - 1 &&
			inner.bottom <= outer.bottom + 1;
	})`)
}

func TestLivePageFollowsTheRunAndKeepsTheSlider(t *testing.T) {
	var steps atomic.Int64
	results := synthetic.Run(5)
	server, err := live.Serve("0", func() live.Snapshot {
		return live.Snapshot{Results: results, Steps: steps.Load(), PlannedSteps: 1000}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	page := open(t, server.URL())
	page.focus()
	page.press(kb.Home)
	page.until(`document.querySelector("details").open = true`)
	steps.Store(250)
	page.until(`document.body.innerText.includes("250 of 1000 (25%)")`)
	page.until(`document.querySelector("details").open && document.querySelectorAll("details[open]").length === 1`)
	page.shows("t = 0")
	page.press(kb.ArrowRight)
	page.shows("t = 0.25")
}
