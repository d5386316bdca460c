package detect_test

import (
	"fmt"
	"testing"
	"time"

	"capwatch/pipeline/detect"
)

// eachSeed runs a scenario on drawn failures, so that no test passes by an even spread alone.
func eachSeed(t *testing.T, seeds uint64, scenario func(*testing.T, *traffic)) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { scenario(t, randomTraffic(seed)) })
	}
}

func (tr *traffic) between(least, most int) int { return least + tr.random.IntN(most-least+1) }

// scatter sends many small campaigns of one template, evenly over a span.
func (tr *traffic) scatter(start, span time.Duration, campaigns, size int, rate float64) *traffic {
	for i := range campaigns {
		tr.add(start+span*time.Duration(i)/time.Duration(campaigns), offer(fmt.Sprint("store", start, i)), size, tr.draw(size, rate))
	}
	return tr
}

func TestTemplateOverManySmallCampaigns(t *testing.T) {
	eachSeed(t, 30, func(t *testing.T, tr *traffic) {
		campaigns, size := tr.between(40, 200), tr.between(5, 30)
		span := time.Duration(tr.between(1, 180)) * time.Minute
		build, bad := func() *traffic { return randomTraffic(tr.random.Uint64()) }, 0.5
		switch tr.between(0, 2) {
		case 0:
			bad = 0.85 // no history
		case 1:
			build = func() *traffic { return randomTraffic(tr.random.Uint64()).history(offer(""), 12) }
		case 2:
			build = func() *traffic {
				past := randomTraffic(tr.random.Uint64())
				for d := range 7 {
					past.scatter(time.Duration(d-7)*day, span, campaigns, size, 0.12)
				}
				return past
			}
		}
		expect(t, pages(build().scatter(0, span, campaigns, size, bad).replay(detect.Config{})), spike+"template offer")
		expect(t, build().scatter(0, span, campaigns, size, 0.12).replay(detect.Config{}))
	})
}

func TestCampaignWithNoHistoryTurnsBad(t *testing.T) {
	eachSeed(t, 100, func(t *testing.T, tr *traffic) {
		pace := 100 * tr.between(1, 20)
		fine, bad := phase{5, pace, pace * tr.between(10, 20) / 100}, phase{5, pace, pace * tr.between(50, 60) / 100}
		alerts := tr.send(0, offer("sale"), fine, bad).replay(detect.Config{})
		expect(t, pages(alerts), spike+"campaign sale")
		expectBetween(t, "fired", alerts[0].FiredAt, 5*time.Minute, 8*time.Minute)
		if rate := alerts[0].ExpectedRate; rate < 0.05 || rate > 0.25 {
			t.Errorf("expected rate is %v, want the run's earlier one", rate)
		}
		expect(t, randomTraffic(tr.random.Uint64()).send(0, offer("sale"), fine, fine).replay(detect.Config{}))
	})
}

func TestColdSegmentSentLastIsNoTurn(t *testing.T) {
	tr := newTraffic().send(0, with(offer("sale"), labels{Segment: "engaged"}), phase{5, 1000, 100}).
		send(5*time.Minute, with(offer("sale"), labels{Segment: "cold"}), phase{5, 1000, 380})
	expect(t, tr.replay(detect.Config{}))
}

func TestUnlabelledTraffic(t *testing.T) {
	blasts := func(tr *traffic) *traffic {
		for d := range 7 {
			tr.send(time.Duration(d-7)*day, labels{}, phase{2, 1000, 120})
		}
		return tr
	}
	for name, c := range map[string]struct {
		past func(*traffic) *traffic
		bad  int
	}{
		"after daily blasts":       {blasts, 400},
		"after a steady trickle":   {func(tr *traffic) *traffic { return tr.send(-day, labels{}, phase{24 * 60, 25, 3}) }, 400},
		"after labelled campaigns": {func(tr *traffic) *traffic { return tr.history(offer(""), 12) }, 600},
		"after five good minutes":  {func(tr *traffic) *traffic { return tr.send(-5*time.Minute, labels{}, phase{5, 500, 60}) }, 500},
		"with no history":          {func(tr *traffic) *traffic { return tr }, 850},
	} {
		t.Run(name, func(t *testing.T) {
			eachSeed(t, 3, func(t *testing.T, tr *traffic) {
				twin := c.past(randomTraffic(tr.random.Uint64()))
				expect(t, pages(c.past(tr).send(0, labels{}, phase{10, 1000, c.bad}).replay(detect.Config{})), spike+"number num")
				expect(t, pages(twin.send(0, labels{}, phase{10, 1000, 140}).replay(detect.Config{})))
			})
		})
	}
	t.Run("with no number", func(t *testing.T) {
		tr := newTraffic().send(0, labels{Number: "(unknown)"}, phase{10, 1000, 850})
		expect(t, pages(tr.replay(detect.Config{})), spike+"account acct")
	})
}
