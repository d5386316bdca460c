package detect_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

// merge adds other's traffic, later by shift, as an account's.
func (tr *traffic) merge(other *traffic, account string, shift time.Duration) *traffic {
	for _, start := range slices.Sorted(maps.Keys(other.cells)) {
		to := start + int64(shift.Seconds())
		for _, cell := range other.cells[start] {
			cell.Account, cell.WithSend = account, cell.Attempted
			tr.cells[to] = append(tr.cells[to], cell)
		}
	}
	return tr
}

// The others use the same names for their templates, campaigns and numbers.
func TestAnAccountsAlertsAndBaselinesOweNothingToOthers(t *testing.T) {
	config := detect.Config{AccountsApart: true}
	shifts := rapid.SampledFrom([]time.Duration{0, 7 * time.Minute, 95 * time.Minute, 5 * time.Hour, 27 * time.Hour})
	rapid.Check(t, func(t *rapid.T) {
		alone := newTraffic().merge(anyTraffic(t), "ours", 0).merge(anyTraffic(t), "ours", shifts.Draw(t, "our second day"))
		together := newTraffic()
		for _, account := range []string{"a", "z", pipeline.Unknown} {
			together.merge(anyTraffic(t), account, shifts.Draw(t, "shift"))
		}
		together.merge(newTraffic().journey(labels{Template: "cart"}, 10, 1), "steady", 2*day).merge(alone, "ours", 0)

		for name, judge := range map[string]func(*traffic) ([]pipeline.Alert, []pipeline.Baseline){
			"replay": func(tr *traffic) ([]pipeline.Alert, []pipeline.Baseline) {
				return detect.Replay(config, slices.Values(tr.windows()))
			},
			"live": func(tr *traffic) ([]pipeline.Alert, []pipeline.Baseline) {
				a := startWith(config, tr, 0)
				a.tick = 90 * time.Second
				return a.run(tr, 8*time.Hour).updates, a.Baselines()
			},
		} {
			wantAlerts, wantBaselines := judge(alone)
			alerts, baselines := judge(together)
			alerts = slices.DeleteFunc(alerts, func(a pipeline.Alert) bool { return a.Account != "ours" })
			baselines = slices.DeleteFunc(baselines, func(b pipeline.Baseline) bool { return b.Account != "ours" })
			for _, list := range [][]pipeline.Alert{wantAlerts, alerts} { // those of one moment come in no set order
				slices.SortStableFunc(list, func(a, b pipeline.Alert) int { return strings.Compare(a.ID, b.ID) })
			}
			if diff := cmp.Diff(wantAlerts, alerts, cmpopts.EquateEmpty()) + cmp.Diff(wantBaselines, baselines, cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("%s (-alone +together):\n%s", name, diff)
			}
		}
	})
}

func TestADiagnosisReadsAsMuchOfItsAccountInABusyFleet(t *testing.T) {
	// Only the first minutes show that the campaign went to two segments.
	ours := usual(10).send(0, with(offer("sale"), labels{Segment: "cold"}), phase{2, 1000, 900}).send(2*time.Minute, offer("sale"), phase{8, 1000, 900})
	fleet := newTraffic().merge(ours, "acct", 0)
	for i := range 200 {
		fleet.merge(newTraffic().send(0, offer("sale"), phase{10, 100, 90}), string(rune('一'+i)), 0)
	}
	alerts := fleet.replay(detect.Config{})
	got := alerts[slices.IndexFunc(alerts, func(a pipeline.Alert) bool { return a.Account == "acct" })]
	if want := ours.replay(detect.Config{})[0]; got.Text != want.Text {
		t.Errorf("alone:\n%s\nin a fleet:\n%s", want.Text, got.Text)
	}
}
