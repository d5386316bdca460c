package detect_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"capwatch/internal/base/settings"
	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

func TestThePageAsOnCallReadsIt(t *testing.T) {
	config := settings.Defaults[detect.Config]()
	config.GrafanaURL, config.RunbookURL = "https://grafana.example/", "https://wiki.example/runbook"
	tr := mixedHistory().send(0, with(offer("flash sale"), labels{Segment: "engaged"}), phase{10, 6000, 600}).
		send(0, with(offer("flash sale"), labels{Segment: "cold"}), phase{10, 6000, 5400})
	a := &aggregator{Detector: detect.New(config), tick: 5 * time.Second}
	for _, window := range mixedHistory().windows() {
		a.Learn(window)
	}
	want := `CRITICAL CappedRateSpike: campaign flash sale on account acct: Meta's marketing limit withheld 1,000 of 2,000 messages (50%). About 25% is usual.
Since 2026-12-08 12:00 UTC. Sending continues.
Where: mostly segment cold (90%, against 10% elsewhere); country IN; number num; template offer
Likely cause: One tired audience: segment cold has had too much marketing, while the other segments run as usual.
Action: Pause campaign flash sale; do not retry these people before 2026-12-09 12:01 UTC.
Dashboard: https://grafana.example/d/capwatch-campaign?from=1796729400000&to=now&var-account=acct&var-campaign=flash+sale
Runbook: https://wiki.example/runbook#cappedratespike`
	if diff := cmp.Diff(want, a.run(tr, time.Minute).news[0].Text); diff != "" {
		t.Error(diff)
	}
}

func TestCauses(t *testing.T) {
	sale, bad, fine := offer("sale"), phase{10, 1000, 700}, phase{10, 1000, 100}
	beside := func() *traffic { return usual(10).journey(labels{Template: "cart"}, 20, 2, phase{20, 20, 2}) }
	retries, billed := usual(10), newTraffic()
	retries.edit = func(c *pipeline.Cell) { c.Retries = c.Capped }
	billed.edit = func(c *pipeline.Cell) { c.BilledMarketing = c.Attempted - c.Failed }
	for _, c := range []struct {
		cause, action string
		traffic       *traffic
	}{
		{"We cannot tell", "Pause campaign sale; do not retry these people before 2026-12-09 12:1", badSale()},
		{"One tired audience: the same template", "Pause campaign sale", beside().send(0, sale, bad)},
		{"people in BR", "Pause campaign sale", usual(10).send(0, sale, fine).send(0, with(sale, labels{Country: "BR"}), bad)},
		{"One sending number: two", "Pause campaign sale", usual(10).send(0, sale, fine).send(0, with(sale, labels{Number: "two"}), bad)},
		{"follows template offer", "Pause campaign sale", beside().send(0, sale, bad).send(time.Minute, offer("sale2"), bad)},
		{"follows template offer", "Pause template offer", randomTraffic(1).history(sale, 10).scatter(0, time.Hour, 100, 10, 0.6)},
		{"fresh has no healthy history", "Pause campaign sale", beside().send(0, labels{Template: "fresh", Campaign: "sale"}, bad)},
		{"131066", "Pause campaign sale", usual(10).send(0, with(sale, labels{Code: 131066}), bad)},
		{"later in the list", "Pause campaign sale", newTraffic().send(0, sale, fine, phase{10, 1000, 500})},
		{"too little history", "Pause campaign sale", newTraffic().send(0, sale, phase{10, 1000, 900})},
		{"Early retries: 70%", "Stop the retries in campaign sale", retries.send(0, sale, bad)},
		{"The whole account", "marketing that can wait", accountWide()},
		{"It billed 9,000 of them as marketing", "appeal", billed.send(0, orders, fine)},
		{"Error 131042", "payment method", newTraffic().send(0, with(sale, labels{Code: 131042}), bad)},
		{"Error 190", "access token", newTraffic().send(0, with(sale, labels{Code: 190}), bad)},
		{"Error 132015", "Stop sending template offer", newTraffic().send(0, with(sale, labels{Code: 132015}), bad)},
	} {
		if over := pages(c.traffic.replay(detect.Config{}))[0]; strings.Contains(over.Text, "Pause") || strings.Contains(over.Text, "Stop") {
			t.Errorf("once over, it says\n%s", over.Text)
		}
		alerts := pages(startWith(noInputRule(), c.traffic, 0).run(c.traffic, 25*time.Minute).stored)
		if len(alerts) != 1 || !strings.Contains(alerts[0].Cause, c.cause) || !strings.Contains(alerts[0].Action, c.action) {
			t.Errorf("want %q and %q in %+v", c.cause, c.action, alerts)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	const name = "<!here> a&b=c\nAction: \x1b\u202ex"
	got := usual(10).send(0, offer(name), phase{10, 1000, 500}).replay(detect.Config{GrafanaURL: "http://g"})[0]
	if got.Name != name || !strings.Contains(got.Text, "campaign <!here> a&b=c Action:   x on") || strings.Count(got.Text, "\nAction: ") != 1 {
		t.Errorf("text is %q", got.Text)
	}
	if !strings.HasSuffix(got.DashboardURL, "var-campaign=%3C%21here%3E+a%26b%3Dc%0AAction%3A+%1B%E2%80%AEx") {
		t.Errorf("link is %q", got.DashboardURL)
	}
}

func TestLinks(t *testing.T) {
	tr := newTraffic().send(0, labels{}, phase{10, 1000, 100})
	link := tr.replay(detect.Config{GrafanaURL: "http://g"})[0].DashboardURL
	if !strings.HasPrefix(link, "http://g/d/capwatch-pipeline?from=") || !strings.HasSuffix(link, "&var-account=acct") {
		t.Errorf("link is %q", link)
	}
	got := tr.replay(settings.Defaults[detect.Config]())[0]
	if got.DashboardURL+got.RunbookURL != "" || strings.Contains(got.Text, "Dashboard") || strings.Contains(got.Text, "Runbook") {
		t.Errorf("with no addresses, the alert is %+v", got)
	}
}

// A released program may pass a path, so it is no wrong setting.
func TestARunbookMayBeAPath(t *testing.T) {
	if err := (detect.Config{RunbookURL: "docs/runbook.md"}).Validate(); err != nil {
		t.Error(err)
	}
}

func TestWrongSettingsAreNamed(t *testing.T) {
	for _, c := range [][2]string{
		{"CAPWATCH_SENSITIVITY", "medium"}, {"CAPWATCH_GRAFANA_URL", "grafana:3000"}, {"CAPWATCH_GRAFANA_URL", "https://me:secret@grafana"},
	} {
		_, err := settings.From[detect.Config](map[string]string{c[0]: c[1]})
		if wrong, ok := errors.AsType[*pipeline.SettingError](err); !ok || wrong.Name != c[0] || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s=%s gives %v", c[0], c[1], err)
		}
	}
}
