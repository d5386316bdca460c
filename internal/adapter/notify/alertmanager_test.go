package notify

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"capwatch/internal/dev/testenv"
	"capwatch/pipeline"
)

// onCall stands in for PagerDuty's Events API and for Slack, behind a real Alertmanager.
type onCall struct {
	t       *testing.T
	address string // Alertmanager's
	mock    string

	mu sync.Mutex
	// heard has "pager trigger SUMMARY", "pager resolve SUMMARY", "chat firing SUMMARY" and "chat resolved SUMMARY".
	heard     []string
	incidents map[string]string // the summary of each that is open in PagerDuty, by its key
	details   map[string]string // of the last event
}

func newOnCall(t *testing.T) *onCall {
	o := &onCall{t: t, incidents: map[string]string{}}
	mock := httptest.NewServer(http.HandlerFunc(o.serve))
	t.Cleanup(mock.Close)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer free.Close()
	o.address, o.mock = free.Addr().String(), mock.URL
	return o
}

func (o *onCall) serve(w http.ResponseWriter, r *http.Request) {
	var event struct {
		RoutingKey string `json:"routing_key"`
		Action     string `json:"event_action"`
		DedupKey   string `json:"dedup_key"`
		Payload    struct {
			Summary, Severity string
			Details           map[string]string `json:"custom_details"`
		}
		Attachments []struct{ Title, Color string }
	}
	if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
		o.t.Error(err)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if r.URL.Path == "/slack" {
		state := map[string]string{"danger": "firing", "good": "resolved"}[event.Attachments[0].Color]
		o.heard = append(o.heard, "chat "+state+" "+event.Attachments[0].Title)
		fmt.Fprint(w, "ok")
		return
	}
	if event.RoutingKey != "the-key" || event.Payload.Severity != "critical" {
		o.t.Errorf("PagerDuty got %+v", event)
	}
	o.heard, o.details = append(o.heard, "pager "+event.Action+" "+event.Payload.Summary), event.Payload.Details
	if o.incidents[event.DedupKey] = event.Payload.Summary; event.Action == "resolve" {
		delete(o.incidents, event.DedupKey)
	}
	w.WriteHeader(http.StatusAccepted)
}

func (o *onCall) channels() []Channel {
	return Config{AlertmanagerURLs: []string{"http://" + o.address + "/"}}.Channels()
}

// startAlertmanager runs it on the manual's configuration, with only the folder and PagerDuty's address changed.
func (o *onCall) startAlertmanager() {
	t, dir := o.t, o.t.TempDir()
	manual, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "alerts.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, config, _ := strings.Cut(string(manual), "## Alertmanager\n")
	_, config, _ = strings.Cut(config, "```yaml\n")
	config, _, _ = strings.Cut(config, "```")
	for name, content := range map[string]string{
		"alertmanager.yml": strings.ReplaceAll(config, "/etc/alertmanager", dir) + "global: {pagerduty_url: " + o.mock + "/v2/enqueue}\n",
		"pagerduty-key":    "the-key",
		"slack-url":        o.mock + "/slack",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	process := exec.CommandContext(t.Context(), testenv.Require(t, "prometheus-alertmanager"),
		"--config.file="+filepath.Join(dir, "alertmanager.yml"), "--storage.path="+dir, "--web.listen-address="+o.address, "--cluster.listen-address=")
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = process.Wait() })
}

// expect waits until as much has been heard as is wanted, and requires that it be just that.
func (o *onCall) expect(want ...string) {
	o.t.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	for deadline := time.Now().Add(time.Minute); len(o.heard) < len(want) && time.Now().Before(deadline); {
		o.mu.Unlock()
		time.Sleep(20 * time.Millisecond)
		o.mu.Lock()
	}
	if slices.Sort(o.heard); !slices.Equal(o.heard, slices.Sorted(slices.Values(want))) {
		o.t.Fatalf("on-call heard %q, want %q", o.heard, want)
	}
	o.heard = nil
}

func (o *onCall) expectOpenIncidents(want int) {
	o.t.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.incidents) != want {
		o.t.Fatalf("PagerDuty has these open, want %d: %v", want, o.incidents)
	}
}

const spike = " CappedRateSpike: campaign "

func TestPagerDutyIsPagedAndClearedThroughTheDocumentedRoute(t *testing.T) {
	t.Parallel()
	o := newOnCall(t)
	// The alerts are posted while Alertmanager is still down.
	outbox, _ := start(t, new(memoryLog), nil, o.channels()...)
	page, mild := firing("page", pipeline.SeverityCritical), firing("mild", pipeline.SeverityWarning)
	page.Text = "240 of 412 capped"
	outbox.Post(page)
	outbox.Post(mild)
	o.startAlertmanager()
	o.expect("pager trigger"+spike+"page", "chat firing"+spike+"mild")
	if o.details["text"] != page.Text {
		t.Errorf("PagerDuty's details: %v", o.details)
	}

	mild.Severity = pipeline.SeverityCritical
	outbox.Post(mild)
	o.expect("pager trigger"+spike+"mild", "chat resolved"+spike+"mild")

	page.Name = "taken over" // which must not page
	outbox.Post(page)
	outbox.Post(resolved(page))
	o.expect("pager resolve" + spike + "taken over")
	o.expectOpenIncidents(1)

	if answer := Try(t.Context(), o.channels(), pipeline.SeverityCritical)[0]; !answer.Accepted {
		t.Fatal(answer)
	}
	o.expect("pager trigger Trial: account (trial)")
}

func member(id, platformID string) pipeline.Alert {
	alert := firing(id, pipeline.SeverityCritical)
	alert.PartOf = &platformID
	return alert
}

func platformAlert(id string) pipeline.Alert {
	alert := firing(id, pipeline.SeverityCritical)
	alert.Account, alert.Scope = "", pipeline.ScopePlatform
	return alert
}

func TestTheDocumentedRouteInhibitsAPlatformIncidentsMembers(t *testing.T) {
	t.Parallel()
	const storm = " CappedRateSpike: platform storm"
	o := newOnCall(t)
	o.startAlertmanager()
	outbox, _ := start(t, new(memoryLog), nil, o.channels()...)
	outbox.Post(firing("early", pipeline.SeverityCritical))
	o.expect("pager trigger" + spike + "early")

	outbox.Post(platformAlert("storm"))
	members := []string{"early", "late"}
	for i := range 198 {
		members = append(members, fmt.Sprint(i))
	}
	for _, id := range members {
		if id != "late" {
			outbox.Post(member(id, "storm"))
		}
	}
	o.expect("pager trigger"+storm, "pager resolve"+spike+"early")
	o.expectOpenIncidents(1)

	outbox.Post(member("late", "storm"))
	outbox.Post(firing("unrelated", pipeline.SeverityCritical))
	o.expect("pager trigger" + spike + "unrelated")

	// Two stay bad, and are no longer members.
	outbox.Post(firing("early", pipeline.SeverityCritical))
	outbox.Post(firing("late", pipeline.SeverityCritical))
	o.expect("pager trigger"+spike+"early", "pager trigger"+spike+"late")

	for _, id := range members[2:] {
		outbox.Post(resolved(member(id, "storm")))
	}
	outbox.Post(resolved(platformAlert("storm")))
	o.expect("pager resolve" + storm)

	// A member with no platform alert to inhibit it shows that the chat would have heard of the others.
	orphan := member("orphan", "gone")
	orphan.Rule = pipeline.RuleDeliveryOutage
	outbox.Post(orphan)
	o.expect("chat firing DeliveryOutage: campaign orphan")
	o.expectOpenIncidents(3)
}

func TestTheAccountsFileAddsLabelsAndWithoutItThereAreNoMore(t *testing.T) {
	alert := firing("a", pipeline.SeverityCritical)
	want := map[string]string{
		"alertname": alert.Rule, "severity": "critical", "service": "capwatch", "alert_id": "a", "account": "7700", "scope": "campaign", "name": "a",
	}
	if got := labels(alert); !maps.Equal(got, want) {
		t.Errorf("with no file: %v", got)
	}
	alert.Business, alert.Labels, alert.PartOf = "acme.in", map[string]string{"team": "R&D"}, new("storm")
	want["business"], want["team"], want["part_of"] = "acme.in", "R&D", "storm"
	if got := labels(alert); !maps.Equal(got, want) {
		t.Errorf("with one: %v", got)
	}
}

func TestATrialExpiresSoon(t *testing.T) {
	now := time.Now()
	if ends := postables(pipeline.Alert{Rule: trialRule}, nil, now)[0].EndsAt; ends.Sub(now) != time.Minute {
		t.Errorf("it ends after %v", ends.Sub(now))
	}
}

func TestARepeatKeepsTheLabelsAndPostponesTheExpiry(t *testing.T) {
	lastSent := firing("a", pipeline.SeverityCritical)
	latest := lastSent
	latest.Name, latest.Capped = "renamed", 7
	later := lastSent.FiredAt.Add(24 * time.Hour)
	got := postables(latest, &lastSent, later)
	if len(got) != 1 || got[0].Labels["name"] != "a" || got[0].Annotations["capped"] != "7" || !got[0].EndsAt.After(later.Add(10*alertmanagerRepeat)) {
		t.Errorf("got %+v", got)
	}
}
