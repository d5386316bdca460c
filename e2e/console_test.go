package e2e

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"capwatch/internal/dev/testenv"
)

// providersExport has national numbers, a header of its own for them, and a date that could be read two ways.
func providersExport(sent time.Time) string {
	random := rand.New(rand.NewPCG(1, 1))
	text := "Name,Zelle,Segment,Status,Sent At,Failure Reason\n"
	for i := range 3000 {
		segment, status, reason := []string{"buyers", "buyers", "dormant"}[i%3], "Delivered", ""
		if random.Float64() < map[string]float64{"buyers": 0.1, "dormant": 0.75}[segment] {
			status, reason = "Failed", "This message was not delivered to maintain healthy ecosystem engagement."
		}
		text += fmt.Sprintf("P%d,098123 %05d,%s,%s,%s,%s\n", i, i, segment, status, sent.Add(time.Duration(i)*time.Second/3).Format("02/01/2006 15:04:05"), reason)
	}
	return text
}

func TestFromAnExportToTomorrowsListWithOnlyABrowser(t *testing.T) {
	testenv.Require(t, "chromium")
	server, _ := serve(t, t.TempDir(), "CAPWATCH_API_ADDR=127.0.0.1:0", "CAPWATCH_MAX_UPLOAD_BYTES=1048576")
	b := newBrowser(t, consoleOf(t, server))
	b.open("/")
	b.sees("now-empty", "No messages yet")
	b.open("/week")
	b.sees("week-empty", "No marketing messages were sent")

	sent := time.Now().UTC().Truncate(24 * time.Hour).Add(-3*24*time.Hour + 10*time.Hour)
	for sent.Day() > 12 || sent.Day() == int(sent.Month()) {
		sent = sent.AddDate(0, 0, -1)
	}
	b.press("Bring files")
	b.sees("files", "Drop files here")
	b.upload("Read them", "photo.png", "\x89PNG\r\n\x1a\n\x00\x00")
	b.sees("", "One question first", "photo.png")
	b.open("/files")
	b.upload("Read them", "<b>tuesday.csv", providersExport(sent))
	b.sees("review-question", "One question first", "which holds the recipient")
	b.enter("column_recipient", "Zelle")
	b.sees("", "One question first", "could have the day or the month first")
	b.tabTo("date_order")
	b.do(chromedp.KeyEvent("3"))
	b.enter("country", "IN")
	b.sees("review", "How it was read", "3,000 statuses", "Countries: IN", sent.Format("Mon 2 Jan 15:04"))
	b.press("Store it")
	b.sees("stored", "Open a campaign", "<b>tuesday", "3,000")
	b.press("<b>tuesday")
	b.sees("campaign", "Why messages were lost", "dormant", "of 3,000 marketing messages")
	if _, failures := fetch(t, "GET", b.ask("document.querySelector('a[href*=failures]').href"), nil, nil); strings.Count(failures, ",131049,true,") < 800 {
		t.Errorf("the failures are\n%.300s", failures)
	}
	b.open("/campaign?name=%3Cb%3Etusday")
	b.sees("", "Did you mean <b>tuesday?")
	b.press("The week")
	b.sees("week", "of 3,000 marketing messages", "Where reach was lost")
	b.open("/week?from=2026-02-02&to=2026-01-01")
	b.sees("problem", "That did not work", "Give two dates")

	audience := "name,phone,segment,city\nnobody,12,buyers,Pune\n"
	for i := range 600 {
		audience += fmt.Sprintf("P%d,098123 %05d,%s,Pune\n", i, i, []string{"buyers", "buyers", "dormant"}[i%3])
	}
	b.press("Check an audience")
	b.sees("audience", "Drop the list here")
	b.upload("Check it", "wednesday.csv", audience)
	b.sees("", "give the country")
	b.enter("country", "IN")
	b.sees("forecast", "Expect Meta to cap about", "with a risk over", "1 row could not be used")
	cleanList := func() string {
		_, list := fetch(t, "GET", b.ask("(f => f.action + '?format=csv&' + new URLSearchParams(new FormData(f)))(document.getElementById('download').form)"), nil, nil)
		return list
	}
	all := cleanList()
	b.tabTo("Nobody more")
	b.do(chromedp.KeyEvent(kb.ArrowDown))
	if cut := cleanList(); strings.Count(all, "\n") != 601 || !strings.Contains(cut, "name,phone,segment,city") || len(cut) >= len(all) || !strings.HasPrefix(all, cut) {
		t.Errorf("%d rows without the cut, and with it\n%.200s", strings.Count(all, "\n"), cut)
	}
	list := b.ask("location.href")
	b.press("Discard the list")
	b.sees("now-earlier", "No open alerts", "<b>tuesday")
	if status, _ := fetch(t, "GET", list, nil, nil); status != http.StatusNotFound {
		t.Errorf("a discarded list gives %d", status)
	}

	b.open("/lookup")
	b.submit("nonsense")
	b.sees("", "No stored message has that id")
	b.open("/lookup")
	b.submit("+91 98123 00002")
	b.sees("lookup", "What happened", "When to try again")
	if address := b.ask("location.href"); strings.Contains(address+server.output(), "98123") {
		t.Errorf("the number is in the log, or in %s", address)
	}

	form := http.Header{"Content-Type": {"multipart/form-data; boundary=x"}}
	if status, text := fetch(t, "POST", b.site+"/files", form, strings.NewReader(strings.Repeat("x", 1<<20+1))); status != http.StatusRequestEntityTooLarge {
		t.Errorf("a large upload gives %d %s", status, text)
	}
}

func TestOnCallHandlesAnAlertAndAClientSeesOnlyItsOwn(t *testing.T) {
	testenv.Require(t, "chromium")
	dir := t.TempDir()
	write := func(name, text string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	access := []string{"CAPWATCH_API_ADDR=127.0.0.1:0", "CAPWATCH_API_TOKEN=the operator's", "CAPWATCH_ACCOUNTS_FILE=" + write("accounts.csv", "account,business,time_zone\n7700,acme,Asia/Kolkata\n21,bolt,\n"),
		"CAPWATCH_BUSINESS_TOKENS_FILE=" + write("tokens.csv", fmt.Sprintf("business,token_sha256\nbolt,%x\n", sha256.Sum256([]byte("of-bolt"))))}
	pager := newInbox(t)
	server, env := serve(t, filepath.Join(dir, "data"), append(access, pager.setting)...)
	b := newBrowser(t, consoleOf(t, server))

	var log strings.Builder
	now := time.Now()
	for i := range 9000 { // five daily campaigns, and then one that turns bad
		at, campaign := now.Add(time.Duration(i/1500-5)*24*time.Hour+time.Duration(i%1500-1600)*time.Second/5), fmt.Sprint("day", i/1500)
		if i >= 7500 {
			campaign = "<b>flash"
		}
		log.WriteString(body(fmt.Sprint(i), at, i%10 == 0 || i >= 8300 && i%3 > 0, "template=offer&category=marketing&campaign="+campaign))
	}
	webhooks := write("log.jsonl", log.String())
	capwatch(t, env, "import", webhooks)
	eventually(t, "it has paged", func() bool { _, paged := pager.pagedAt("<b>flash"); return paged })
	page := pages(pager.received())[0]

	b.do(chromedp.Navigate(page.ConsoleURL))
	b.sees("login", "Your token")
	b.submit("wrong")
	b.sees("", "That token is not known")
	b.submit("the operator's")
	b.sees("", "campaign <b>flash", "Next step", "Pause campaign", "paged", "Times are Asia/Kolkata", "Likely cause", "From the runbook", "pause what it names")
	b.enter("note", "<b>on it")
	b.sees("alert", "acknowledged <b>on it")
	b.press("Mute")
	b.sees("", "Muted until", "muted account 7700")
	b.press("Now")
	b.sees("now", "1 open alert", "<b>flash", "acme", "Muted")
	b.open("/?paused=1") // or a reload could take the focus
	b.press("Unmute")
	eventually(t, "the mute has ended", func() bool { return strings.Contains(capwatch(t, env, "alerts", "show", page.ID).stdout, "unmuted") })
	b.open("/lookup")
	b.sees("", "That did not work", "Pick one at the top")
	b.do(chromedp.Navigate(page.RunbookURL))
	b.sees("", "Runbook", "RepeatedSends")

	b.open("/?paused=1")
	b.press("Sign out")
	b.sees("", "Your token")
	b.submit("of-bolt")
	b.sees("", "No messages yet")
	b.open("/files")
	b.upload("Read them", "theirs.jsonl", body("theirs", now, true, ""))
	b.sees("", "another business's")
	bolt := http.Header{"Cookie": {"capwatch_token=of-bolt"}}
	if status, _ := fetch(t, "POST", b.ask("location.href")+"/store", bolt, nil); status == http.StatusOK {
		t.Error("it stored another business's statuses")
	}
	for request, want := range map[string]int{
		"GET /alerts/" + page.ID: 404, "POST /alerts/" + page.ID + "/ack": 404, "GET /?business=acme": 403, "GET /week?account=7700": 403,
		"GET /campaign/failures.csv?name=day4": 404, "GET /v1/alerts": 401,
	} {
		method, path, _ := strings.Cut(request, " ")
		if status, text := fetch(t, method, b.site+path, bolt, nil); status != want || strings.Contains(text, "flash") {
			t.Errorf("%s gives %d", request, status)
		}
	}
	elsewhere := http.Header{"Cookie": {"capwatch_token=the+operator%27s"}, "Sec-Fetch-Site": {"cross-site"}}
	for _, path := range []string{"/alerts/" + page.ID + "/ack", "/login", "/files"} {
		if status, _ := fetch(t, "POST", b.site+path, elsewhere, nil); status != http.StatusForbidden {
			t.Errorf("another site's post to %s gives %d", path, status)
		}
	}

	var withoutKafka []string
	for _, setting := range env {
		if strings.HasPrefix(setting, "CAPWATCH_CLICKHOUSE") {
			withoutKafka = append(withoutKafka, setting)
		}
	}
	b.site = consoleOf(t, launch(t, command(t, append(withoutKafka, "CAPWATCH_API_ADDR=127.0.0.1:0"), "capwatch", "api")))
	b.open("/files")
	b.sees("", "Importing needs Kafka")
}
