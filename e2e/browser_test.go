package e2e

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"capwatch/internal/dev/testenv"
)

// browser is one tab of Chromium on a console.
type browser struct {
	*testing.T
	tab  context.Context
	site string
}

func consoleOf(t testing.TB, server *process) (site string) {
	t.Helper()
	eventually(t, "the console's address is printed", func() bool {
		if found := regexp.MustCompile(`console\W+(?:at|url)\W+(http://[\w.:-]+)`).FindStringSubmatch(server.output()); found != nil {
			site = found[1]
		}
		return site != ""
	})
	return site
}

func newBrowser(t *testing.T, site string) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Require(t, "chromium")), chromedp.NoSandbox, chromedp.WSURLReadTimeout(patience))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	tab, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); stopBrowser() })
	if err := chromedp.Do(tab, chromedp.EmulateViewport(1100, 800)); err != nil { // the first action owns the browser, so it has no deadline
		t.Fatal(err)
	}
	return &browser{t, tab, site}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.Fatal(err, "\n", b.text())
	}
}

// ask gives "" while a page is being replaced.
func (b *browser) ask(expression string) string {
	ctx, cancel := context.WithTimeout(b.tab, 10*time.Second)
	defer cancel()
	answer, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
	return answer
}

func (b *browser) text() string {
	return b.ask("document.readyState == 'complete' && !window.left ? document.body.innerText : ''")
}

func (b *browser) open(path string) { b.Helper(); b.do(chromedp.Navigate(b.site + path)) }

// sees waits for a page that has all these texts, and holds it to what every page must be.
func (b *browser) sees(picture string, texts ...string) {
	b.Helper()
	var page string
	for deadline := time.Now().Add(patience); ; time.Sleep(300 * time.Millisecond) {
		page = b.text()
		missing := ""
		for _, text := range texts {
			if !strings.Contains(strings.ToLower(page), strings.ToLower(text)) {
				missing = text
			}
		}
		if missing == "" {
			break
		}
		if time.Now().After(deadline) || strings.Contains(page, "That did not work") && texts[0] != "That did not work" {
			b.Fatalf("%q is not in\n%s", missing, page)
		}
	}
	if strings.Contains(page, "CAPWATCH_") && !strings.Contains(strings.ToLower(page), "runbook") || b.ask("document.querySelector('script, img, main b b')") != "null" {
		b.Errorf("the page names a setting, or a name has become markup:\n%s", page)
	}
	for name, width := range map[string]int64{"wide": 1100, "phone": 375} {
		b.do(chromedp.EmulateViewport(width, 700))
		if b.ask("document.documentElement.scrollWidth > innerWidth") == "true" {
			b.Errorf("%s is wider than %d", picture, width)
		}
		// With PICTURES=DIR, the test leaves each page there to be looked at.
		if dir := os.Getenv("PICTURES"); dir != "" && picture != "" {
			png := testenv.Must(chromedp.Run(b.tab, chromedp.FullScreenshot(100)))(b.T)
			_ = os.WriteFile(filepath.Join(dir, picture+"-"+name+".png"), png, 0o600)
		}
	}
}

// tabTo uses the keyboard alone, to reach the control with some text, label or name.
func (b *browser) tabTo(control string) {
	b.Helper()
	for range 120 {
		b.do(chromedp.KeyEvent(kb.Tab))
		if strings.Contains(b.ask("(e => e == document.body ? '' : [e.innerText, e.name, e.labels?.[0]?.innerText].join())(document.activeElement)"), control) {
			return
		}
	}
	b.Fatalf("the keyboard does not reach %q in\n%s", control, b.text())
}

// submit types some text and Enter. The page that this leaves then has no text, so that it is not taken for the next.
func (b *browser) submit(text string) {
	b.Helper()
	eventually(b, "a control has the focus", func() bool { return b.ask("window.left = document.activeElement != document.body") == "true" })
	b.do(chromedp.KeyEvent(text + kb.Enter))
	eventually(b, "the next page has come", func() bool { return b.text() != "" })
}

func (b *browser) press(control string) { b.Helper(); b.enter(control, "") }

func (b *browser) enter(field, text string) {
	b.Helper()
	b.tabTo(field)
	b.submit(text)
}

func (b *browser) upload(button, name, content string) {
	b.Helper()
	path := filepath.Join(b.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		b.Fatal(err)
	}
	b.do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{path}))
	b.press(button)
}

// fetch is a request from outside the browser.
func fetch(t testing.TB, method, address string, header http.Header, body io.Reader) (status int, text string) {
	t.Helper()
	request := testenv.Must(http.NewRequestWithContext(t.Context(), method, address, body))(t)
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(testenv.Must(io.ReadAll(response.Body))(t))
}
