package detect_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

func TestWhatCountsAsASpike(t *testing.T) {
	sale := offer("sale")
	segment := func(name string) labels { return with(sale, labels{Segment: name}) }
	country := func(code string) labels { return with(sale, labels{Country: code}) }
	const page, warning = spike + "campaign sale", "warning CappedRateSpike campaign sale"
	for name, c := range map[string]struct {
		traffic *traffic
		want    []string
	}{
		"a mild rise warns":          {usual(35).send(0, sale, phase{10, 1000, 520}), []string{warning}},
		"a high cold start warns":    {newTraffic().send(0, sale, phase{10, 1000, 550}), []string{warning}},
		"a handful raises nothing":   {usual(10).send(0, sale, phase{1, 15, 15}), nil},
		"service is never judged":    {newTraffic().send(0, labels{Category: "service"}, phase{10, 1000, 900}), nil},
		"one past campaign is a lot": {newTraffic().send(-day, offer("a"), phase{2, 1000, 100}).send(0, sale, phase{5, 1000, 550}), []string{page}},

		"a new segment may run higher":  {mixedHistory().send(0, segment("lapsed"), phase{10, 1000, 380}), nil},
		"a new segment is still judged": {mixedHistory().send(0, segment("lapsed"), phase{10, 1000, 720}), []string{page}},
		"a new segment hides nothing": {
			mixedHistory().send(0, segment("new"), phase{10, 9000, 900}).send(0, segment("engaged"), phase{10, 1000, 400}), []string{page}},

		"exempt countries hide nothing": {
			usual(10).send(0, country("DE"), phase{10, 9000, 0}).send(0, sale, phase{10, 1000, 400}), []string{page}},
		"exempt countries lower no baseline": {
			usual(30).history(with(offer(""), labels{Country: "GB"}), 2).history(with(offer(""), labels{Country: "JP"}), 2).
				send(0, sale, phase{10, 1000, 330}), nil},
		"Canada is not the US": {usual(10).send(0, country("CA"), phase{10, 1000, 500}), []string{page}},

		"several templates and numbers are one campaign": {
			usual(10).send(0, sale, phase{10, 1000, 500}).send(0, labels{Template: "other", Campaign: "sale", Number: "two"}, phase{10, 1000, 500}),
			[]string{page}},
		"siblings of one template page once": {
			usual(10).send(0, sale, phase{10, 1000, 500}).send(time.Minute, offer("sale2"), phase{10, 1000, 500}), []string{page, part + "campaign sale2"}},
		"campaigns of two templates page twice": {
			usual(10).send(0, sale, phase{10, 1000, 500}).send(time.Minute, labels{Template: "other", Campaign: "b"}, phase{10, 1000, 500}),
			[]string{spike + "account acct", spike + "campaign b"}},
		"two accounts page twice": {
			usual(10).send(0, sale, phase{10, 1000, 500}).send(time.Minute, with(sale, labels{Account: "b"}), phase{10, 1000, 900}),
			[]string{page, page}},
		"a second run pages again": {
			usual(10).send(0, sale, phase{10, 1000, 500}, phase{minutes: 31}, phase{10, 1000, 500}), []string{page, page}},
		"a pause does not": {
			usual(10).send(0, sale, phase{10, 1000, 500}, phase{minutes: 25}, phase{10, 1000, 500}), []string{page}},
		"a second incident in one run pages again": {
			usual(10).send(0, sale, phase{10, 1000, 500}, phase{60, 1000, 100}, phase{10, 1000, 500}), []string{page, page}},
		"a campaign of two days is judged throughout": {
			newTraffic().send(-2*day, sale, phase{48 * 60, 60, 6}, phase{30, 60, 24}), []string{page}},
	} {
		t.Run(name, func(t *testing.T) {
			alerts := c.traffic.replay(detect.Config{})
			expect(t, alerts, c.want...)
			if len(alerts) == 2 && alerts[0].ID == alerts[1].ID {
				t.Error("two incidents share an id")
			}
		})
	}
}

func TestIncidentsNeverBecomeNormal(t *testing.T) {
	tr := usual(10)
	for d := range 6 {
		tr.send(time.Duration(d)*day, offer(fmt.Sprint("bad", d)), phase{5, 5000, 2000})
	}
	if got := len(pages(tr.replay(detect.Config{}))); got != 6 {
		t.Errorf("six bad campaigns gave %d pages", got)
	}

	alerts := newTraffic().journey(labels{Template: "cart"}, 20, 2, phase{24 * 60, 20, 8}).replay(detect.Config{})
	expect(t, alerts, spike+"template cart")
	expectBetween(t, "last trouble", alerts[0].LastBadAt, day-time.Minute, day)
}

func TestATemplateThatAlwaysRunsHighStopsPaging(t *testing.T) {
	tr := usual(10)
	for d := range 7 {
		tr.send(time.Duration(d)*day, labels{Template: "winback", Campaign: fmt.Sprint("w", d)}, phase{5, 1000, 350})
	}
	if got := len(pages(tr.replay(detect.Config{}))); got == 0 || got > 2 {
		t.Errorf("%d pages, want its first or first two", got)
	}
}

func TestSensitivityOrdersTheLimits(t *testing.T) {
	var least []int
	for _, level := range detect.Sensitivities() {
		capped := 100
		for len(pages(usual(10).send(0, offer("sale"), phase{5, 1000, capped}).replay(detect.Config{Sensitivity: level}))) == 0 {
			capped += 10
		}
		least = append(least, capped)
	}
	if least[0] <= least[1] || least[1] <= least[2] {
		t.Errorf("low, normal and high page from %v in a thousand", least)
	}
}

func TestBaselines(t *testing.T) {
	tr := usual(10).send(0, offer("sale"), phase{70, 1000, 100}).send(0, with(offer("sale"), labels{Country: "US"}), phase{1, 10, 10})
	_, all := detect.Replay(detect.Config{}, slices.Values(tr.windows()))
	sale := slices.DeleteFunc(all, func(b pipeline.Baseline) bool { return b.Campaign != "sale" })
	if len(sale) != 2 || !sale[0].Hour.Equal(at(0)) || !sale[1].Hour.Equal(at(time.Hour)) {
		t.Fatalf("baselines are %+v, want one for each of two hours", sale)
	}
	if b := sale[0]; b.Country != "IN" || b.Expected < 0.09 || b.Expected > 0.11 || b.Tolerated < 0.2 || b.Tolerated > 0.35 {
		t.Errorf("baseline is %+v", b)
	}

	a := start(tr, 0).run(tr, time.Minute)
	if len(a.Baselines()) == 0 || len(a.run(tr, 2*time.Minute).Baselines()) > 0 {
		t.Error("baselines should be returned once")
	}
}

func TestReplaySkipsEmptyTime(t *testing.T) {
	tr := usual(10).send(-9*365*day, offer("stray"), phase{1, 1, 1}).send(0, offer("sale"), phase{10, 1000, 500})
	alerts := tr.replay(detect.Config{})
	expect(t, alerts, spike+"campaign sale")
	if a := alerts[0]; a.Historical || a.Resolution != pipeline.ResolutionEnded || a.Attempted != 10000 || a.Capped != 5000 || !a.Since.Equal(at(0)) {
		t.Errorf("alert is %+v", a)
	}
	if alerts := newTraffic().replay(detect.Config{}); alerts == nil || len(alerts) > 0 {
		t.Errorf("no windows give %v", alerts)
	}
}
