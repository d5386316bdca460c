package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"capwatch/internal/feature/sim"
	"capwatch/pipeline"
)

func TestDemoPagesOnceForTheBadCampaign(t *testing.T) {
	t.Parallel()
	temporary := t.TempDir()
	demo := launch(t, command(t, []string{"TMPDIR=" + temporary}, "capwatch", "demo"))
	eventually(t, "the demo suggests the report", func() bool { return strings.Contains(demo.output(), " report)") })

	// The view's word is not enough: ask the database, as its hint says to.
	_, hint, _ := strings.Cut(demo.output(), "(set -a; . ")
	envFile, _, _ := strings.Cut(hint, ";")
	env, err := os.ReadFile(strings.Trim(envFile, "'"))
	if err != nil {
		t.Fatal(err)
	}
	stored := capwatch(t, strings.Fields(string(env)), "report", "--format", "json").report(t)
	paged := pages(stored.Alerts)
	if len(paged) != 1 || paged[0].Name != sim.BadCampaign || paged[0].Rule != pipeline.RuleCappedRateSpike || paged[0].Historical {
		t.Fatalf("the pages are %+v", paged)
	}
	if paged[0].ExpectedRate < 0.05 || paged[0].ExpectedRate > 0.2 || stored.Totals.Attempted < 35_000 {
		t.Errorf("the week was not learned: %d messages, and %v expected", stored.Totals.Attempted, paged[0].ExpectedRate)
	}

	if err := demo.signal(syscall.SIGINT); err != nil {
		t.Errorf("Ctrl-C: %v", err)
	}
	said := demo.output()
	if strings.Count(said, "ALERT firing: CappedRateSpike flash_sale (critical)") != 1 || !strings.Contains(said, "Pause campaign flash_sale") || strings.Contains(said, "\x1b") {
		t.Error("the output should be plain, and give the page once, with its action")
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("the demo left %v behind", left)
	}
}

func TestDemoFailsIfTheAwaitedAlertDoesNotCome(t *testing.T) {
	t.Parallel()
	temporary := t.TempDir()
	r := finish(t, command(t, []string{"TMPDIR=" + temporary}, "capwatch", "demo", "--until-alert", "--for", "2s"), nil)
	if r.status != 1 || !strings.Contains(r.stderr, "no alert fired within 2s") {
		t.Errorf("got %+v", r)
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("the demo left %v behind", left)
	}
}

func TestDemoKeepsOutOfOtherData(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "engines.json"), []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if r := finish(t, command(t, nil, "capwatch", "demo", "--data", dir, "--for", "1s"), nil); r.status != 2 || !strings.Contains(r.stderr, "not empty") {
		t.Errorf("got %+v", r)
	}
}

func TestReplayFindsWhatSimulateWrote(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	capwatch(t, nil, "simulate", "--out", dir, "--days", "4", "--scale", "0.5", "--end", "2026-03-10T12:00:00Z")
	text, err := os.ReadFile(in(sim.TruthFile))
	if err != nil {
		t.Fatal(err)
	}
	replayed := capwatch(t, nil, "replay", in(sim.WebhooksFile), "--sends", in(sim.SendsFile), "--templates", in(sim.TemplatesFile), "--format", "json")
	var want, got sim.Tally
	if err := json.Unmarshal(text, &want); err != nil || want.Totals.Capped == 0 {
		t.Fatalf("the truth is %+v, and the error %v", want.Totals, err)
	}
	if err := json.Unmarshal([]byte(replayed.stdout), &got); err != nil {
		t.Fatal(err)
	}
	delete(got.By, "account")
	delete(got.By, "business")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if paged := pages(replayed.report(t).Alerts); len(paged) != 1 || paged[0].Name != sim.BadCampaign {
		t.Errorf("the pages are %+v", paged)
	}
}
