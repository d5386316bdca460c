package peoplebench

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

// Seeds under 1000 were used for tuning.
func BenchmarkIncidents(b *testing.B) {
	for _, rate := range []float64{0.08, 0.25, 0.7} {
		b.Run(fmt.Sprintf("at_%.0f%%", 100*rate), func(b *testing.B) {
			var score Score
			for seed := range uint64(8) {
				score.Play(1000+seed, rate, detect.Config{})
			}
			b.Log("\n", score.String())
		})
	}
}

// closedLoop plays some sends of 100,000 messages, at usual rates from 5% to 50%.
func closedLoop(sends, perSecond int, effect float64) (unsent, stopped float64, seconds []int) {
	for seed := range sends {
		send := Send{Messages: 100_000, PerSecond: perSecond, Usual: []float64{0.05, 0.15, 0.3, 0.5}[seed%4], Effect: effect}
		sent, after := send.Play(uint64(seed))
		if unsent += (1 - float64(sent)/100_000) / float64(sends); after >= 0 {
			stopped, seconds = stopped+1/float64(sends), append(seconds, after)
		}
	}
	slices.Sort(seconds)
	return unsent, stopped, seconds
}

func BenchmarkBrake(b *testing.B) {
	for _, c := range []struct {
		sends, perSecond int
		odds             float64
	}{{2000, 250, 1}, {400, 250, 3}, {400, 250, 5}, {400, 250, 8}, {400, 100, 8}} {
		b.Run(fmt.Sprintf("%gx_the_odds_at_%d_a_second", c.odds, c.perSecond), func(b *testing.B) {
			unsent, stopped, seconds := closedLoop(c.sends, c.perSecond, math.Log(c.odds))
			b.ReportMetric(100*unsent, "%-never-sent")
			b.ReportMetric(100*stopped, "%-stopped")
			if len(seconds) > 0 {
				b.ReportMetric(float64(seconds[len(seconds)/2]), "median-s")
				b.ReportMetric(float64(seconds[len(seconds)*9/10]), "p90-s")
			}
		})
	}
}

func TestBrakeStopsABadSendAndLeavesAHealthyOne(t *testing.T) {
	if unsent, _, seconds := closedLoop(12, 100, math.Log(10)); unsent < 0.9 || seconds[len(seconds)/2] > 15 {
		t.Errorf("%.0f%% was never sent; it was stopped after %v simulated seconds", 100*unsent, seconds)
	}
	if _, stopped, _ := closedLoop(12, 250, 0); stopped > 0 {
		t.Errorf("%.0f%% of the healthy sends were stopped", 100*stopped)
	}
}

func TestAWorldMeetsTheTargets(t *testing.T) {
	if testing.Short() {
		t.Skip("it plays a million messages")
	}
	var score Score
	score.Play(1000, 0.08, detect.Config{})
	if caught, falsePages, extraPages, rightCause := score.Figures(); caught < 0.75 || falsePages > 0.07 || extraPages > 0.4 || rightCause < 0.7 {
		t.Error(score.String())
	}
}

func TestScoreTellsCatchesFromFalsePages(t *testing.T) {
	page := func(name string, at int64, cause string) pipeline.Alert {
		a := pipeline.Alert{Account: "a", Severity: pipeline.SeverityCritical, Scope: pipeline.ScopeCampaign, Name: name, FirstCauseKind: cause}
		a.FiredAt = window(at, pipeline.Dimensions{}, pipeline.Counts{}).Start
		return a
	}
	truth := []Incident{
		{Account: "a", DeservesPage: true, Start: 100, End: 200, Campaigns: []string{"x"}, RightCauses: []string{"audience"}},
		{Account: "a", DeservesPage: true, Start: 100, End: 200, Campaigns: []string{"y"}},
	}
	var score Score
	score.Add(truth, []pipeline.Alert{page("x", 150, "audience"), page("x", 160, "other"), page("z", 150, ""), page("y", 201+6*hour, "")}, 1)
	if want := (Tally{Incidents: 2, Caught: 1, RightCause: 1, ExtraPages: 1}); score.Tally != want || len(score.FalsePages) != 2 {
		t.Error(score.String())
	}
}
