package detect_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

func TestARiseOverManyTemplatesIsOnePageForTheAccount(t *testing.T) {
	tr := randomTraffic(1)
	for step := -3 * 24 * 60; step < 120; step++ {
		rate := map[bool]float64{true: 0.1, false: 0.6}[step < 0]
		for i := range 5 {
			tr.add(time.Duration(step)*time.Minute, labels{Template: fmt.Sprint("t", (5*step+i+30000)%300)}, 1, tr.draw(1, rate))
		}
	}
	alerts := tr.replay(detect.Config{})
	expect(t, alerts, spike+"account acct")
	expectBetween(t, "paged", alerts[0].FiredAt, 0, 30*time.Minute)
	if alerts[0].FirstCauseKind != pipeline.CauseAccount {
		t.Error(alerts[0].Text)
	}
}

// drifting is three streams and a daily campaign, whose rate in percent is given for each day.
func drifting(tr *traffic, account string, percent func(day int) int) *traffic {
	for d := -10; d < 12; d++ {
		start := time.Duration(d) * day
		for hour := range 24 {
			for _, template := range []string{"cart", "browse", "welcome"} {
				for half := range 2 {
					tr.add(start+time.Duration(2*hour+half)*30*time.Minute-time.Duration(half)*15*time.Minute, labels{Account: account, Template: template}, 20, tr.draw(20, float64(percent(d))/100))
				}
			}
		}
		tr.send(start, labels{Account: account, Template: "offer", Campaign: fmt.Sprint("day", d)}, phase{2, 1000, percent(d) * []int{8, 12, 10, 13, 7}[(d+12)%5]})
	}
	return tr
}

func TestSlowDriftPagesOnceAndRecovers(t *testing.T) {
	alerts := pages(drifting(randomTraffic(2), "acct", func(day int) int {
		if day < 0 || day > 9 {
			return 10
		}
		return 10 + 5*day
	}).replay(detect.Config{}))
	expect(t, alerts, spike+"account acct")
	if got := alerts[0]; got.Resolution != pipeline.ResolutionRecovered || got.FirstCauseKind != pipeline.CauseAccount || got.ResolvedAt.Before(at(10*day)) {
		t.Error(got.Text)
	}
}

func TestWhatLiftsEveryAccountIsTheSeason(t *testing.T) {
	festival := func(day int) int { return map[bool]int{true: 23, false: 10}[day >= 0 && day < 3] }
	tr := drifting(randomTraffic(3), "acct", festival)
	alone := len(pages(tr.replay(detect.Config{})))
	for _, account := range []string{"b", "c", "d"} {
		drifting(tr, account, festival)
	}
	if together := pages(tr.replay(detect.Config{})); alone == 0 || len(together) > 0 {
		t.Errorf("alone it pages %d times, and with three others: %+v", alone, together)
	}
}

func TestARetryJobIsJudgedByItsPeople(t *testing.T) {
	retry := func(lately bool) []pipeline.Alert {
		tr := usual(10)
		if lately {
			tr.edit = func(c *pipeline.Cell) { c.CappedLately = c.Attempted }
		}
		return pages(tr.send(0, offer("retry"), phase{5, 200, 70}).replay(detect.Config{}))
	}
	expect(t, retry(true))
	expect(t, retry(false), spike+"campaign retry")
}

func TestRepeatedSends(t *testing.T) {
	const page = "critical RepeatedSends campaign sale"
	repeating := func(overall, inCampaign, lately int64) []pipeline.Alert {
		tr := usual(10)
		tr.edit = func(c *pipeline.Cell) {
			c.Repeats, c.RepeatsInCampaign, c.CappedLately = c.Attempted*overall/100, c.Attempted*inCampaign/100, c.Attempted*lately/100
			c.Retries = c.CappedLately / 2
		}
		return pages(tr.send(0, offer("sale"), phase{5, 1200, 120}).replay(detect.Config{}))
	}
	expect(t, repeating(100, 0, 10), page) // a copy of a campaign
	expect(t, repeating(20, 20, 40), page) // a loop within one
	expect(t, repeating(50, 50, 10), page) // a list loaded twice
	expect(t, repeating(60, 0, 10))        // two campaigns that overlap
	expect(t, repeating(15, 15, 10))       // a list with some duplicates
	expect(t, repeating(50, 50, 100))      // yesterday's retries, under today's name
}

func TestASteadyHighRateWarnsOnceAndStopsPaging(t *testing.T) {
	tr := newTraffic()
	for d := range 10 {
		tr.send(time.Duration(d)*day, offer(fmt.Sprint("day", d)), phase{2, 1000, 800})
	}
	var high []pipeline.Alert
	for _, alert := range tr.replay(detect.Config{}) {
		if alert.Rule == pipeline.RuleCappedRateHigh {
			high = append(high, alert)
		} else if alert.FiredAt.After(at(3 * day)) {
			t.Error(alert.Text)
		}
	}
	expect(t, high, "warning CappedRateHigh account acct")
}

func TestMassFailureIsAnOutageWhateverItsCode(t *testing.T) {
	for _, code := range []uint32{135000, 134102, 131055, 131061, 131062, 63051, 63112, 63020, 63001, 30002, 131026, 7} {
		expect(t, newTraffic().send(0, with(offer("sale"), labels{Code: code}), phase{2, 600, 600}).replay(detect.Config{}), "critical DeliveryOutage number num")
	}
	codeless := newTraffic()
	codeless.edit = func(c *pipeline.Cell) { c.Code, c.Capped = 0, 0 }
	expect(t, codeless.send(0, offer("sale"), phase{2, 600, 400}).replay(detect.Config{}))
	expect(t, codeless.send(day, offer("sale"), phase{2, 600, 600}).replay(detect.Config{}), "critical DeliveryOutage number num")
}

func TestUSNumbersHideNoRecategorisation(t *testing.T) {
	us := labels{Country: "US"}
	expect(t, newTraffic().send(0, with(orders, us), phase{2, 300, 300}).replay(detect.Config{}), "critical CappedNonMarketing template order_update")
	marketing := newTraffic().send(0, with(offer("sale"), us), phase{2, 300, 300})
	expect(t, marketing.replay(detect.Config{}))
	expect(t, marketing.replay(detect.Config{USResumed: true}), spike+"campaign sale")
}

func TestMetaNotices(t *testing.T) {
	template := func(name string, change pipeline.TemplateChange, value, previous string) detect.Notices {
		return detect.Notices{Templates: []pipeline.TemplateEvent{{Account: "acct", Template: name, Time: at(0), Change: change, Value: value, Previous: previous}}}
	}
	account := func(event, detail string) detect.Notices {
		return detect.Notices{Accounts: []pipeline.AccountEvent{{Sender: pipeline.Sender{Account: "acct"}, Time: at(0), Event: event, Detail: detail}}}
	}
	for _, c := range []struct {
		notices detect.Notices
		want    string
	}{
		{template("offer", pipeline.TemplateCategory, "marketing", "utility"), "critical template category"},
		{template("offer", pipeline.TemplateCategoryNotice, "marketing", "utility"), "warning template category"},
		{template("offer", pipeline.TemplateCategory, "utility", "marketing"), ""},
		{template("offer", pipeline.TemplateListed, "marketing", ""), ""},
		{template("offer", pipeline.TemplateStatus, "paused", ""), "critical template template"},
		{template("unused", pipeline.TemplateStatus, "paused", ""), ""},
		{template("offer", pipeline.TemplateStatus, "approved", ""), ""},
		{template("offer", pipeline.TemplateQuality, "yellow", "green"), "warning template template"},
		{template("offer", pipeline.TemplateQuality, "yellow", "red"), ""},
		{account("DISABLED_UPDATE", "DISABLE"), "critical account account"},
		{account("DISABLED_UPDATE", "REINSTATE"), ""},
		{account("ACCOUNT_RESTRICTION", ""), "critical account account"},
		{account("FLAGGED", ""), "warning account account"},
		{account("UPGRADE", ""), ""},
	} {
		live := start(usual(10), -time.Minute)
		for range 2 {
			live.SetNotices(c.notices)
			live.run(nil, live.now+time.Minute)
		}
		restarted := start(usual(10), live.now, live.stored...)
		restarted.SetNotices(c.notices)
		expect(t, restarted.run(nil, 5*time.Minute).news)
		for _, alerts := range [][]pipeline.Alert{live.news, usual(10).replay(detect.Config{Notices: c.notices})} {
			var got []string
			for _, a := range alerts {
				got = append(got, a.Severity, a.Scope, a.FirstCauseKind)
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("%+v gives %q, want %q", c.notices, got, c.want)
			}
		}
	}
}

func TestHeldMessagesPageNobody(t *testing.T) {
	for held, want := range map[int64][]string{0: {"critical PipelineBlind account (unknown)"}, 500: nil} {
		a := start(newTraffic(), 0)
		a.Observe(pipeline.Window{Start: at(0), Cells: []pipeline.Cell{{Dimensions: offer("sale"), Awaiting: 500, Held: held}}})
		expect(t, a.run(nil, 20*time.Minute).news, want...)
	}
}

func TestRecoveredMeansBackToUsual(t *testing.T) {
	for after, want := range map[int]string{100: "It has recovered", 180: "not known to be back to usual"} {
		alerts := pages(usual(10).send(0, offer("sale"), phase{5, 1000, 600}, phase{40, 1000, after}).replay(detect.Config{}))
		if !strings.Contains(alerts[0].Text, want) {
			t.Errorf("at %d in 1,000:\n%s", after, alerts[0].Text)
		}
	}
}
