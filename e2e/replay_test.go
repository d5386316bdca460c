package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"capwatch/internal/dev/testenv"
	"capwatch/internal/feature/report"
	"capwatch/internal/feature/sim"
	"capwatch/pipeline"
)

func readJSON(t testing.TB, path string, into any) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// differences compares a report with true counts, in the dimensions that those have.
func differences(truth sim.Tally, got report.Report) string {
	found := sim.Tally{Totals: got.Totals, By: map[string][]sim.Row{}}
	for dimension := range truth.By {
		for _, row := range got.By[dimension] {
			found.By[dimension] = append(found.By[dimension], sim.Row{Name: row.Name, Counts: row.Counts})
		}
	}
	return cmp.Diff(truth, found)
}

func replayFolder(t *testing.T, dir, truthFile string) report.Report {
	t.Helper()
	got := capwatch(t, nil, "replay", filepath.Join(dir, "webhooks.jsonl.gz"), "--sends", filepath.Join(dir, "sends.jsonl.gz"),
		"--templates", filepath.Join(dir, "templates.csv"), "--format", "json").report(t)
	var truth sim.Tally
	readJSON(t, filepath.Join(dir, truthFile), &truth)
	if diff := differences(truth, got); diff != "" || truth.Totals.Capped == 0 {
		t.Errorf("counts (-true +reported):\n%s", diff)
	}
	if paged := pages(got.Alerts); len(paged) != 1 || paged[0].Name != "flash_sale" || paged[0].Scope != pipeline.ScopeCampaign {
		t.Fatalf("want one page, for flash_sale; got %+v", paged)
	}
	return got
}

func TestReplayFindsASimulatedWeekYearsLater(t *testing.T) {
	dir := t.TempDir()
	capwatch(t, nil, "simulate", "--out", dir, "--scale", "0.5", "--end", "2021-03-09T12:00:00Z")
	got := replayFolder(t, dir, sim.TruthFile)
	if len(got.Backtest) != 3 || !got.Backtest[1].Current || got.Backtest[1].Pages != 2 || got.Backtest[1].PagesPerWeek < 0.8 {
		t.Errorf("backtest %+v", got.Backtest)
	}
}

func TestReplayFindsTheReferenceWeek(t *testing.T) {
	page := pages(replayFolder(t, testenv.Shared(t, "data/week"), "expected.json").Alerts)[0]
	if start := time.Date(2026, 12, 8, 10, 0, 0, 0, time.UTC); page.FiredAt.Before(start) || page.FiredAt.After(start.Add(2*time.Minute)) {
		t.Errorf("fired at %v", page.FiredAt)
	}
}

func TestReplayAccountsForEverythingOnStandardInput(t *testing.T) {
	at := time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)
	input := body("a", at, true, "template=\x1b[2Jcleared") + body("a", at, true, "") + "not json\n" +
		body("stray", at.AddDate(-9, 0, 0), false, "") + body("future", time.Now().Add(48*time.Hour), false, "")
	input = strings.ReplaceAll(input, `\x1b`, `\u001b`)
	got := finish(t, command(t, nil, "capwatch", "replay", "-", "--format", "json"), strings.NewReader(input)).report(t)
	if in := got.Input; in.Records != 5 || in.Statuses != 3 || in.Rejected != 2 || got.Totals.Attempted != 2 || got.Totals.Capped != 1 {
		t.Errorf("input %+v, totals %+v", in, got.Totals)
	}
	var text bytes.Buffer
	if err := got.WriteText(&text); err != nil || strings.Contains(text.String(), "\x1b") || !strings.Contains(text.String(), "docs/senders.md") {
		t.Errorf("the text must hold no escape code, and say how to supply labels: %v\n%q", err, text.String())
	}
}

func TestReplayOfNothingHasNoNulls(t *testing.T) {
	r := finish(t, command(t, nil, "capwatch", "replay", "-", "--format", "json"), strings.NewReader(""))
	if r.status != 0 || strings.Contains(r.stdout, "null") || len(r.report(t).By) < 8 {
		t.Errorf("got %+v", r)
	}
}

func TestReplaySaysFirstWhatItCouldNotCount(t *testing.T) {
	at := time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)
	unknown := strings.ReplaceAll(body("a", at, false, "")+body("a", at, false, "")+body("b", at.AddDate(0, 0, -9), false, ""), `"sent"`, `"zugestellt"`)
	replay := func(format, input string) result {
		return finish(t, command(t, nil, "capwatch", "replay", "-", "--format", format), strings.NewReader(input))
	}
	if got := replay("json", unknown).report(t).Caveats; len(got) != 1 || got[0].Count != 2 || !strings.Contains(got[0].Text, `"zugestellt"`) {
		t.Errorf("with nothing counted: %+v", got)
	}
	future := body("future", time.Now().Add(48*time.Hour), false, "")
	top, _, _ := strings.Cut(replay("html", unknown+body("c", at, true, "")+future).stdout, "<h1>")
	if !strings.Contains(top, "2 messages had a status") || !strings.Contains(top, "Rejected, and so in no figure: 1 item") {
		t.Errorf("above the scorecard's headline:\n%s", top)
	}
}
