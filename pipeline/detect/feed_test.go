package detect_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

const blind = "critical PipelineBlind account (unknown)"

func TestSilenceIsNoRecovery(t *testing.T) {
	for cause, feed := range map[string]detect.Feed{
		"ClickHouse":     {Live: true, StoreDown: true},
		"Kafka":          {Live: true, LagUnknown: true},
		"webhooks topic": {Live: true, WebhooksLag: 6 * time.Minute},
		"sends topic":    {Live: true, SendsLag: 6 * time.Minute},
	} {
		t.Run(cause, func(t *testing.T) {
			tr := usual(10).send(0, offer("sale"), phase{200, 1000, 500})
			a := start(tr, 0).run(tr, 5*time.Minute)
			a.feed = feed
			a.run(nil, 3*time.Hour)
			expect(t, a.news, spike+"campaign sale", blind)
			if a.stored[0].State != pipeline.StateFiring || !a.stored[0].Sending || !strings.Contains(a.stored[1].Cause, cause) {
				t.Fatalf("alerts are %+v", a.stored)
			}

			// The windows fill a little after the feed is well again.
			a.feed = detect.Feed{Live: true}
			a.run(nil, 181*time.Minute).observe(tr, 0, 181*time.Minute)
			a.run(tr, 190*time.Minute)
			for _, update := range a.updates {
				if update.Rule == pipeline.RuleCappedRateSpike && update.State != pipeline.StateFiring {
					t.Fatalf("the spike resolved: %+v", update)
				}
			}
			if len(a.news) != 2 || a.stored[1].Resolution != pipeline.ResolutionRecovered {
				t.Errorf("alerts are %+v", a.stored)
			}
		})
	}
}

func TestBlipsAndQuietNightsAreNoIncident(t *testing.T) {
	a := startWith(noInputRule(), usual(10), 0).run(nil, 8*time.Hour)
	a.feed = detect.Feed{Live: true, StoreDown: true, LagUnknown: true, WebhooksLag: time.Minute}
	a.run(nil, a.now+time.Minute)
	a.feed = detect.Feed{Live: true}
	a.run(nil, 9*time.Hour)
	a.feed = detect.Feed{StoreDown: true} // not live
	expect(t, a.run(nil, 10*time.Hour).updates)
}

func TestARestartWhileBlindChangesNothing(t *testing.T) {
	for _, feed := range []detect.Feed{{Live: true, WebhooksLag: time.Hour}, {Live: true, LagUnknown: true}} {
		a := start(newTraffic(), 0)
		a.feed = feed
		restarted := start(newTraffic(), 61*time.Minute, a.run(nil, time.Hour).stored...)
		restarted.feed = feed
		expect(t, restarted.run(nil, 2*time.Hour).stored, blind)
		if slices.ContainsFunc(restarted.updates, func(a pipeline.Alert) bool { return a.State != pipeline.StateFiring }) {
			t.Errorf("with %+v, the restart looked like a recovery", feed)
		}
	}
}

func TestSendsWithoutStatuses(t *testing.T) {
	answered, silent := newTraffic(), newTraffic()
	answered.edit = withSendRecords
	silent.edit = func(c *pipeline.Cell) {
		c.Account, c.Awaiting, c.Counts = pipeline.Unknown, c.Attempted, pipeline.Counts{}
	}
	answered.send(0, orders, phase{300, 30, 0})
	silent.send(0, orders, phase{20, 30, 0})

	t.Run("are usual for a minute", func(t *testing.T) {
		expect(t, start(answered, 0).runWithLateLabels(silent, answered, time.Minute, time.Hour).updates)
	})
	t.Run("page until statuses come", func(t *testing.T) {
		a := start(answered, 10*time.Minute).run(silent, 90*time.Minute)
		expect(t, a.news, blind)
		expectBetween(t, "fired", a.news[0].FiredAt, 15*time.Minute, 17*time.Minute)
		if a.stored[0].State != pipeline.StateFiring {
			t.Fatalf("it resolved because sending stopped: %+v", a.stored[0])
		}
		if got := a.run(answered, 2*time.Hour).stored[0]; got.Resolution != pipeline.ResolutionRecovered {
			t.Errorf("alert is %+v", got)
		}
	})
	t.Run("end, not recover, if none ever does", func(t *testing.T) {
		if got := start(answered, 10*time.Minute).run(silent, 4*time.Hour).stored[0]; got.Resolution != pipeline.ResolutionEnded {
			t.Errorf("alert is %+v", got)
		}
	})
	t.Run("are not judged in a replay", func(t *testing.T) { expect(t, silent.replay(detect.Config{})) })
}

func TestLagHoldsBackLearning(t *testing.T) {
	tr := newTraffic().send(0, offer("first"), phase{2, 1000, 100}).send(time.Hour, offer("second"), phase{2, 1000, 100})
	a := start(tr, 0)
	a.feed.WebhooksLag = 10 * time.Minute
	if got := a.run(tr, 70*time.Minute).Baselines(); len(got) > 0 {
		t.Fatalf("it learned %+v while behind", got)
	}
	a.feed.WebhooksLag = 0
	if got := a.run(tr, 80*time.Minute).Baselines(); len(got) != 1 || got[0].Campaign != "second" {
		t.Errorf("baselines are %+v", got)
	}
}
