package detect_test

import (
	"strings"
	"testing"
	"time"

	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

func TestInputStopped(t *testing.T) {
	cart := labels{Template: "cart"}
	t.Run("a steady sender stops, and resumes", func(t *testing.T) {
		tr := newTraffic().journey(cart, 20, 2, phase{minutes: 60}, phase{20, 20, 2})
		a := start(tr, 0).run(tr, 80*time.Minute)
		expect(t, a.news, "critical InputStopped account acct")
		expectBetween(t, "paged", a.news[0].FiredAt, 0, 25*time.Minute)
		if a.stored[0].Resolution != pipeline.ResolutionRecovered {
			t.Error(a.stored[0].Text)
		}
	})
	t.Run("a new installation has been given yesterday's log", func(t *testing.T) {
		a := start(newTraffic().journey(cart, 20, 2), 12*time.Hour)
		a.feed.FirstInput = at(a.now)
		expect(t, a.run(nil, 13*time.Hour).news)
	})
	t.Run("all accounts page once", func(t *testing.T) {
		tr := newTraffic().journey(cart, 20, 2).journey(with(cart, labels{Account: "b"}), 20, 2)
		expect(t, start(tr, 0).run(nil, time.Hour).news, "critical InputStopped account (unknown)")
	})
	t.Run("one account of two", func(t *testing.T) {
		tr := newTraffic().journey(cart, 20, 2, phase{60, 20, 2}).journey(with(cart, labels{Account: "b"}), 20, 2)
		expect(t, start(tr, 0).run(tr, time.Hour).news, "critical InputStopped account b")
	})
	t.Run("twice a week, and then not at all", func(t *testing.T) {
		tr := newTraffic()
		for _, d := range []time.Duration{-14, -11, -7, -4, 0} {
			tr.send(d*day-time.Hour, offer("sale"), phase{10, 100, 10})
		}
		a := start(tr, 0)
		a.tick = time.Minute
		expect(t, a.run(nil, 8*day).news)
	})
	t.Run("nearly all is refused", func(t *testing.T) {
		a := start(newTraffic(), 0)
		a.feed.Accepted, a.feed.Refused = 500, 500
		expect(t, a.run(nil, time.Minute).news)
		a.feed.Accepted = 5
		expect(t, a.run(nil, 2*time.Minute).news, "critical InputStopped account (unknown)")
		if _, known := a.Brakes(at(a.now), a.feed); known {
			t.Error("the brake claims to know")
		}
	})
}

func TestTheBrakeSaysSlowWhileStatusesAreOverdue(t *testing.T) {
	tr := newTraffic().journey(labels{Template: "cart"}, 20, 2, phase{minutes: 60}, phase{20, 20, 2})
	a := start(tr, 0)
	for _, step := range []struct {
		at   time.Duration
		want string
	}{{5 * time.Minute, "go"}, {30 * time.Minute, "slow"}, {61 * time.Minute, "go"}} {
		if got := a.run(tr, step.at).advice("acct"); got != step.want {
			t.Errorf("after %s it says %s, want %s", step.at, got, step.want)
		}
	}
	muted := start(tr, 0).run(tr, 30*time.Minute)
	muted.SetMutes([]detect.Mute{{Rule: pipeline.RuleInputStopped}})
	if got := muted.advice("acct"); got != "go" {
		t.Errorf("muted, it says %s", got)
	}
}

func TestASkewedClockIsNamedAndItsCampaignPages(t *testing.T) {
	const skew = 90 * time.Minute
	tr := usual(10).send(-skew, offer("sale"), phase{10, 1000, 600})
	a := start(usual(10), 0)
	for a.now < 5*time.Minute {
		if a.now >= 2*time.Minute {
			a.feed.Skew = skew
		}
		a.observe(tr, a.now-skew-2*pipeline.WindowLength, a.now-skew-pipeline.WindowLength)
		a.run(nil, a.now+pipeline.WindowLength)
	}
	expect(t, a.news, spike+"campaign sale", "critical PipelineBlind account (unknown)")
	if !strings.Contains(a.news[1].Cause, "90 minutes behind") {
		t.Error(a.news[1].Cause)
	}
}

func (a *aggregator) advice(name string) string {
	brakes, known := a.Brakes(at(a.now), a.feed)
	advice := map[bool]string{true: "go", false: "unknown"}[known]
	for _, brake := range brakes {
		if brake.Name == name && known && advice != detect.AdviceStop {
			advice = brake.Advice
		}
	}
	return advice
}

func TestASecondOrResumedCampaignGetsItsOwnStopAndAlert(t *testing.T) {
	bad := phase{5, 1000, 600}
	tr := usual(10).send(0, offer("sale"), bad).send(3*time.Minute, offer("second"), phase{60, 1000, 600}).
		send(45*time.Minute, offer("sale"), bad).send(0, labels{Template: "other", Campaign: "fine"}, phase{60, 1000, 100})
	a := start(tr, 0).run(tr, 4*time.Minute)
	if got := a.advice("sale") + a.advice("second") + a.advice("fine"); got != "stopstopgo" {
		t.Error(got)
	}
	a.run(tr, 50*time.Minute)
	expect(t, a.news, spike+"campaign sale", part+"campaign second", part+"campaign sale")
	expect(t, start(tr, a.now, a.stored...).run(tr, 55*time.Minute).news)
	a.feed.WebhooksLag = 20 * time.Second
	if got := a.advice("fine"); got != "unknown" {
		t.Errorf("behind the statuses, it says %s", got)
	}
}

func TestAMuteHoldsAtOnceAndSaysSo(t *testing.T) {
	tr := usual(10).send(0, offer("sale"), phase{60, 1000, 600})
	a := start(tr, 0).run(tr, 2*time.Minute)
	a.SetMutes([]detect.Mute{{Match: detect.Match{Campaign: "sale"}, From: at(a.now), Until: at(45 * time.Minute)}})
	if got := a.advice("sale"); got != "go" {
		t.Error(got)
	}
	if got := a.run(tr, 10*time.Minute).stored[0]; !got.Sending || !strings.Contains(got.Text, "It is muted") {
		t.Error(got.Text)
	}
	if got := a.run(tr, 40*time.Minute).stored[0]; got.Resolution != pipeline.ResolutionEnded || !strings.Contains(got.Text, "because it was muted") {
		t.Error(got.Text)
	}
	if got := a.run(tr, 47*time.Minute).advice("sale"); got != "stop" {
		t.Errorf("after the mute it says %s", got)
	}
}

func TestAMuteDoesNotSpreadToTheNextCampaign(t *testing.T) {
	tr := usual(10).send(0, offer("test"), phase{5, 1000, 700}).send(20*time.Minute, offer("real"), phase{5, 1000, 700})
	a := start(tr, 0).run(tr, 2*time.Minute)
	a.SetMutes([]detect.Mute{{Match: detect.Match{Campaign: "test"}, From: at(a.now)}})
	expect(t, a.run(tr, 25*time.Minute).news, spike+"campaign test", spike+"campaign real")
}

func TestAFailingCampaignStaysStoppedBesideAHealthyOne(t *testing.T) {
	tr := usual(10).send(0, with(offer("sale"), labels{Code: 132015}), phase{1, 1000, 1000}).send(0, labels{Template: "other", Campaign: "fine"}, phase{5, 5000, 500})
	a := start(tr, 0)
	for a.now < 5*time.Minute {
		a.run(tr, a.now+a.tick).advice("sale")
	}
	if got := a.advice("sale") + a.advice("fine"); got != "stopgo" {
		t.Error(got)
	}
	a.SetMutes([]detect.Mute{{Rule: pipeline.RuleDeliveryOutage}})
	if got := a.advice("sale"); got != "go" {
		t.Errorf("muted, it gets %s", got)
	}
}

func TestARestartStopsNoCampaignThatHasBeenOverForLong(t *testing.T) {
	bad := phase{5, 1000, 600}
	tr := usual(10).send(0, offer("sale"), bad).send(3*time.Minute, offer("second"), phase{80, 1000, 600}).send(65*time.Minute, offer("sale"), bad)
	before := start(tr, 0).run(tr, time.Hour)
	a := start(tr, time.Hour, before.stored...).run(tr, 61*time.Minute)
	if got := a.advice("sale"); got != "go" {
		t.Error(got)
	}
	expect(t, a.run(tr, 70*time.Minute).news, part+"campaign sale")
}

func TestAccountsThatStopOneAfterAnotherPageTwiceAtMost(t *testing.T) {
	tr := newTraffic()
	for i, account := range []string{"a", "b", "c", "d"} {
		tr.journey(labels{Account: account, Template: "cart"}, 20, 2, phase{9 + 2*(i/3), 20, 2})
	}
	a := start(tr, 0).run(tr, 2*time.Hour)
	for _, alert := range a.stored {
		if len(a.news) > 2 || alert.State != pipeline.StateFiring {
			t.Fatalf("%d pages, and\n%s", len(a.news), alert.Text)
		}
	}
	if len(a.news) == 0 {
		t.Error("nothing paged")
	}
}
