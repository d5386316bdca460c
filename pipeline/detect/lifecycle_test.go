package detect_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

func badSale() *traffic { return usual(10).send(0, offer("sale"), phase{10, 1000, 500}) }

func TestAnAlertsLife(t *testing.T) {
	tr := badSale()
	a := start(tr, 0).run(tr, time.Hour)
	expect(t, a.news, spike+"campaign sale")
	first, last := a.updates[0], a.stored[0]
	if !first.FiredAt.Equal(at(20*time.Second)) || !first.Sending || first.ResolvedAt != nil || first.Affects == nil {
		t.Errorf("first state is %+v", first)
	}
	if last.Resolution != pipeline.ResolutionEnded || last.Capped != 5000 || !last.FiredAt.Equal(first.FiredAt) {
		t.Errorf("last state is %+v", last)
	}
	expectBetween(t, "resolved", *last.ResolvedAt, 40*time.Minute, 41*time.Minute)
	// It fires, has ten minutes of numbers, stops sending and resolves.
	if n := len(a.updates); n < 11 || n > 13 || a.updates[n-2].Sending || a.updates[n-2].State != pipeline.StateFiring {
		t.Errorf("%d updates; the last but one is %+v", n, a.updates[n-2])
	}
}

func TestAWarningEscalatesUnderItsID(t *testing.T) {
	tr := usual(35).send(0, offer("sale"), phase{5, 1000, 520}, phase{5, 1000, 800})
	a := start(tr, 0).run(tr, time.Hour)
	expect(t, a.news, "warning CappedRateSpike campaign sale", spike+"campaign sale")
	expect(t, a.stored, spike+"campaign sale")
	expectBetween(t, "paged", a.stored[0].FiredAt, 5*time.Minute, 6*time.Minute)
}

func TestAJourneyThatResumesReopensWithoutAPage(t *testing.T) {
	tr := newTraffic().journey(labels{Template: "cart"}, 20, 2, phase{20, 20, 12}, phase{minutes: 50}, phase{20, 20, 12})
	a := startWith(noInputRule(), tr, 0).run(tr, 65*time.Minute)
	if a.stored[0].Resolution != pipeline.ResolutionEnded {
		t.Fatalf("during the pause it is %+v", a.stored[0])
	}
	a.run(tr, 80*time.Minute)
	expect(t, a.news, spike+"template cart")
	if got := a.stored[0]; got.State != pipeline.StateFiring || got.ResolvedAt != nil || !got.FiredAt.Equal(a.news[0].FiredAt) {
		t.Errorf("after the pause it is %+v", got)
	}
}

func TestRestartMidIncident(t *testing.T) {
	for name, tr := range map[string]*traffic{"campaign": badSale(), "account-wide": accountWide()} {
		t.Run(name, func(t *testing.T) {
			steady := start(tr, 0).run(tr, 6*time.Minute)
			restarted := start(tr, 8*time.Minute, steady.stored...).run(tr, 3*time.Hour)
			expect(t, restarted.news)
			if diff := cmp.Diff(steady.run(tr, 3*time.Hour).stored, restarted.stored); diff != "" {
				t.Errorf("the restart changed the outcome:\n%s", diff)
			}
		})
	}
	t.Run("without its windows", func(t *testing.T) {
		tr := badSale()
		a := start(newTraffic(), 8*time.Minute, start(tr, 0).run(tr, 6*time.Minute).stored...).run(nil, time.Hour)
		if len(a.news) > 0 || a.stored[0].Resolution != pipeline.ResolutionEnded || a.stored[0].Capped == 0 {
			t.Errorf("alerts are %+v", a.stored)
		}
	})
}

func TestOldIncidentsAreNotRaisedAgain(t *testing.T) {
	trouble := []phase{{60, 20, 10}, {5 * 60, 20, 2}, {60, 20, 10}, {2 * 24 * 60, 20, 2}}
	cart := labels{Template: "cart"}
	stored := newTraffic().journey(cart, 20, 2, trouble...).replay(detect.Config{})
	expect(t, stored, spike+"template cart", spike+"template cart")

	shorter := newTraffic().send(-day, cart, append([]phase{{24 * 60, 20, 2}}, trouble...)...)
	expect(t, start(shorter, 2*day, stored...).run(shorter, 2*day+time.Minute).updates)

	// Even without the stored alerts, the ids do not depend on where the history starts.
	found := start(shorter, 2*day).run(shorter, 2*day+time.Minute).updates
	if len(found) != 2 || found[0].ID != stored[0].ID || found[1].ID != stored[1].ID {
		t.Errorf("found %+v", found)
	}
}

func TestTheWarningBeforeAnOldPageIsNotRaisedAgain(t *testing.T) {
	tr := usual(35).send(0, offer("sale"), phase{90, 1000, 520}, phase{5, 1000, 800})
	stored := start(tr, 0).run(tr, 3*time.Hour).stored
	expect(t, stored, spike+"campaign sale")
	expect(t, start(tr, day, stored...).run(nil, day+time.Minute).updates)
}

func TestOnlyRecentIncidentsPageAfterAnImport(t *testing.T) {
	for now, pagesWanted := range map[time.Duration]int{5 * time.Minute: 1, 35 * time.Minute: 1, 45 * time.Minute: 0, 3 * day: 0} {
		a := start(badSale(), now)
		a.judge()
		expect(t, a.updates, spike+"campaign sale")
		got := a.updates[0]
		if len(a.news) != pagesWanted || got.Historical != (pagesWanted == 0) {
			t.Errorf("at %v: %d pages, and %+v", now, len(a.news), got)
		}
		if got.Historical && (!got.FiredAt.Equal(at(20*time.Second)) || got.State != pipeline.StateResolved) {
			t.Errorf("at %v, history is %+v", now, got)
		}
	}
}

func TestABacklogPagesOnceItReachesThePresent(t *testing.T) {
	tr := usual(10).send(0, offer("sale"), phase{200, 1000, 500})
	a := start(tr, 0)
	a.feed.WebhooksLag = 10 * time.Minute
	a.run(nil, 200*time.Minute)
	for drained := time.Duration(0); drained < 200*time.Minute; drained += 20 * time.Minute {
		a.observe(tr, drained-time.Second, drained+20*time.Minute)
		a.run(nil, a.now+5*time.Second)
		if last := a.stored[len(a.stored)-1]; last.Historical != (drained < 160*time.Minute) {
			t.Fatalf("with %v drained, it is %+v", drained, last)
		}
	}
	expect(t, a.news, blind, spike+"campaign sale")
	if got := a.stored[1]; got.Capped != 100_000 {
		t.Errorf("the oldest windows were dropped: %+v", got)
	}
}

func TestTwoAggregatorsAgree(t *testing.T) {
	tr := accountWide().history(offer(""), 10).send(30*time.Minute, offer("sale"), phase{10, 1000, 500})
	one, other := start(tr, 0), start(tr, -7*time.Second)
	one.tick, other.tick = 2*time.Second, 13*time.Second
	one.run(tr, time.Hour)
	other.run(tr, time.Hour)
	if len(one.news) != 2 || len(other.news) != 2 || one.news[0].ID != other.news[0].ID || one.news[1].ID != other.news[1].ID {
		t.Fatalf("one has %+v\nthe other %+v", one.news, other.news)
	}
}

func TestAnotherAggregatorsPageIsAdopted(t *testing.T) {
	tr := usual(35).send(0, offer("sale"), phase{5, 1000, 520}, phase{5, 1000, 800})
	ahead, behind := start(tr, 0).run(tr, 6*time.Minute), start(tr, 0).run(tr, 5*time.Minute)
	behind.Restore(ahead.stored)
	behind.run(tr, time.Hour)
	if got := behind.stored[0]; !got.FiredAt.Equal(ahead.stored[0].FiredAt) || got.State != pipeline.StateResolved {
		t.Errorf("alert is %+v", got)
	}
}

// runWithLateLabels shows each window as early has it, and after a delay as late has it.
func (a *aggregator) runWithLateLabels(early, late *traffic, delay, until time.Duration) *aggregator {
	for a.now < until {
		a.observe(late, a.now-delay-a.tick, a.now-delay)
		a.run(early, a.now+a.tick)
	}
	return a
}

func TestLateLabels(t *testing.T) {
	bad := phase{10, 1000, 900}
	recorded := func() *traffic {
		tr := newTraffic()
		tr.edit = withSendRecords
		return tr.history(offer(""), 10).send(0, offer("sale"), bad)
	}
	unlabelled := newTraffic().send(0, labels{}, bad)

	t.Run("are waited for", func(t *testing.T) {
		a := start(recorded(), 0).runWithLateLabels(unlabelled, recorded(), time.Minute, time.Hour)
		expect(t, a.news, spike+"campaign sale")
	})
	t.Run("for as long as their topic lags", func(t *testing.T) {
		a := start(recorded(), 0)
		a.feed.SendsLag = 4 * time.Minute
		expect(t, a.runWithLateLabels(unlabelled, recorded(), 4*time.Minute, 20*time.Minute).news, spike+"campaign sale")
	})
	t.Run("but not for ever", func(t *testing.T) {
		a := start(recorded(), 0).run(unlabelled, time.Hour)
		expect(t, pages(a.news), spike+"number num")
		expectBetween(t, "fired", a.news[0].FiredAt, 2*time.Minute, 3*time.Minute)
	})
	for name, c := range map[string]struct {
		early *traffic
		first string
	}{
		"take over a number's alert":   {unlabelled, "number num"},
		"take over a template's alert": {newTraffic().send(0, labels{Template: "offer"}, bad), "template offer"},
	} {
		t.Run(name, func(t *testing.T) {
			a := start(usual(10), 0).runWithLateLabels(c.early, recorded(), time.Minute, time.Hour)
			expect(t, a.news, spike+c.first)
			expect(t, a.stored, spike+"campaign sale")
			if got := a.stored[0]; got.Attempted != 10000 || got.Template != "offer" {
				t.Errorf("alert is %+v", got)
			}
		})
	}
}

func TestFrozenWindowsAreIgnored(t *testing.T) {
	a := start(usual(10), 0).run(nil, 3*time.Hour)
	expectBetween(t, "mutable", a.Mutable(), 50*time.Minute, time.Hour)
	a.observe(badSale(), -time.Second, 10*time.Minute)
	expect(t, a.run(nil, 4*time.Hour).updates)
}

func TestAWindowFromTheFutureMovesNothing(t *testing.T) {
	tr := badSale()
	a := start(tr, 5*time.Minute)
	a.Learn(newTraffic().send(time.Hour, offer("stray"), phase{1, 6, 0}).windows()[0])
	expect(t, a.run(tr, 6*time.Minute).news, spike+"campaign sale")
}
