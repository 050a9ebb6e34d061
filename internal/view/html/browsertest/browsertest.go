// Package browsertest drives an explorer page in headless Chromium or Firefox, for tests.
//
// In Chromium, a test fails if its page writes to the console, throws, or asks for anything but its own file.
package browsertest

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// A Browser is one tab. It closes when its test ends.
type Browser struct {
	t      testing.TB
	ctx    context.Context
	opened int
}

// Start starts Chromium in a window of a small laptop's size.
func Start(t testing.TB) *Browser {
	t.Helper()
	testenv.Need(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.DisableGPU,
		chromedp.WindowSize(1280, 800), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	return (&Browser{t: t, ctx: ctx}).Tab(t)
}

// Tab opens another tab, which is quicker than another browser.
func (b *Browser) Tab(t testing.TB) *Browser {
	ctx, closeTab := chromedp.NewContext(b.ctx)
	t.Cleanup(closeTab)
	tab := &Browser{t: t, ctx: ctx}
	tab.watch()
	return tab
}

// watch reads, when the test ends, all that the page logged and requested before a last sign of each kind.
func (b *Browser) watch() {
	const last = "data:,the-end"
	messages, requests := chromedp.Console(b.ctx), chromedp.Events(b.ctx, network.RequestWillBeSent)
	b.t.Cleanup(func() {
		b.do(chromedp.Navigate(last))
		Eval[bool](b, fmt.Sprintf("console.log(%q), true", last))
		for message, err := range messages {
			if b.check(err); message.Text == last {
				break
			}
			b.t.Errorf("the console shows: %v", message)
		}
		for event, err := range requests {
			if b.check(err); event.Request.URL == last {
				break
			}
			isPage := event.Type == network.ResourceTypeDocument && strings.HasPrefix(event.Request.URL, "file:")
			if !isPage && !strings.HasPrefix(event.Request.URL, "data:") {
				b.t.Errorf("the page asked for %s", event.Request.URL)
			}
		}
	})
}

func (b *Browser) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *Browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, steps...))
}

// Open loads a page afresh, and waits until it shows its selection.
func (b *Browser) Open(path, fragment string) {
	b.t.Helper()
	// A query of its own makes it load again, and tells it from the page before, on whose load Navigate can return.
	b.opened++
	query := fmt.Sprint("?", b.opened)
	b.do(chromedp.Navigate(fileURL(path) + query + fragment))
	b.Wait(fmt.Sprintf("location.search === %q && %s", query, isReady))
}

const isReady = `document.querySelector("#details-body")?.firstChild && document.querySelector("#source-lines").firstChild`

func fileURL(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

// Wait waits until an expression is true.
func (b *Browser) Wait(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); !Eval[bool](b, "Boolean("+expression+")"); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("this did not come true: %s", expression)
		}
	}
}

// Press types keys: characters, or those of chromedp's package kb.
func (b *Browser) Press(keys ...string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// Search goes to the search box by its key, types a query, and returns to the rows.
func (b *Browser) Search(query string) {
	b.t.Helper()
	b.Press("/")
	// Pasting takes one frame, where typing takes one for each letter.
	Eval[bool](b, fmt.Sprintf(`document.activeElement.select(), document.execCommand("insertText", false, %q)`, query))
	b.Press(kb.Enter)
}

// Click clicks the first element that a selector matches.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// Drag drags the mouse across an element, between two shares of its width.
func (b *Browser) Drag(selector string, from, to float64) {
	b.t.Helper()
	box := Eval[struct{ X, Y, Width float64 }](b, fmt.Sprintf("document.querySelector(%q).getBoundingClientRect().toJSON()", selector))
	at := func(kind input.DispatchMouseEventType, share float64) chromedp.Action[chromedp.Void] {
		return chromedp.MouseEvent(kind, box.X+share*box.Width, box.Y+5, chromedp.ButtonLeft, chromedp.ClickCount(1))
	}
	b.do(at("mousePressed", from), at("mouseMoved", to), at("mouseReleased", to))
}

// Resize gives the page a window of another size.
func (b *Browser) Resize(width, height int64) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, height))
}

// PickFolder answers the page's request for a source folder.
func (b *Browser) PickFolder(dir string) {
	b.t.Helper()
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#folder"), []string{dir}))
}

// Text returns the text of all elements that a selector matches, one a line.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	return Eval[string](b, fmt.Sprintf(`Array.from(document.querySelectorAll(%q), e => e.textContent).join("\n")`, selector))
}

// Eval returns the value of an expression, or of the promise that it gives.
func Eval[T any](b *Browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	b.check(err)
	return value
}
