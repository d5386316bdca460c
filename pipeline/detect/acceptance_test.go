package detect_test

import (
	"fmt"
	"testing"
	"time"

	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

func usual(percent int) *traffic { return newTraffic().history(offer(""), percent) }

func mixedHistory() *traffic {
	tr := newTraffic()
	for d := range 7 {
		l := offer(fmt.Sprint("day", d))
		tr.send(time.Duration(d-7)*day, with(l, labels{Segment: "engaged"}), phase{2, 800, 80})
		tr.send(time.Duration(d-7)*day, with(l, labels{Segment: "cold"}), phase{2, 200, 80})
	}
	return tr
}

func accountWide() *traffic {
	tr := newTraffic()
	for j := range 5 {
		tr.journey(labels{Template: fmt.Sprint("journey", j)}, 20, 2, phase{60, 20, 10}, phase{120, 20, 2})
	}
	return tr
}

func TestAcceptance(t *testing.T) {
	const m = time.Minute
	sale, cart := offer("sale"), labels{Template: "cart"}
	for _, c := range []struct {
		name           string
		traffic        func() *traffic
		want           []string
		after, by      time.Duration // of the last alert
		resolvesWithin bool          // recovers between minutes 60 and 150
	}{
		{name: "1 bad campaign", want: []string{spike + "campaign sale"}, by: 2 * m,
			traffic: func() *traffic { return usual(10).send(0, sale, phase{10, 1000, 500}) }},
		{name: "2a high but normal",
			traffic: func() *traffic { return usual(35).send(0, sale, phase{10, 1000, 400}) }},
		{name: "2b huge with a small rise",
			traffic: func() *traffic { return usual(10).send(0, sale, phase{10, 50000, 6500}) }},
		{name: "3 turns bad midway", want: []string{spike + "campaign sale"}, after: 20 * m, by: 23 * m,
			traffic: func() *traffic { return usual(10).send(0, sale, phase{20, 1000, 100}, phase{10, 1000, 500}) }},
		{name: "4 tiny numbers",
			traffic: func() *traffic { return newTraffic().journey(cart, 10, 1, phase{2, 2, 2}, phase{60, 10, 1}) }},
		{name: "5 trickle with a dip", want: []string{spike + "template cart"}, by: 20 * m, resolvesWithin: true,
			traffic: func() *traffic {
				return newTraffic().journey(cart, 20, 1, phase{30, 20, 6}, phase{5, 20, 1}, phase{25, 20, 6}, phase{180, 20, 1})
			}},
		{name: "6a cold and US mix",
			traffic: func() *traffic {
				return mixedHistory().send(0, with(sale, labels{Segment: "cold"}), phase{10, 700, 280}).
					send(0, with(sale, labels{Segment: "cold", Country: "US"}), phase{10, 300, 300})
			}},
		{name: "6b the same rate among the engaged", want: []string{spike + "campaign sale"}, by: 2 * m,
			traffic: func() *traffic {
				return mixedHistory().send(0, with(sale, labels{Segment: "engaged"}), phase{10, 1000, 400})
			}},
		{name: "8a no history and plausible",
			traffic: func() *traffic { return newTraffic().send(0, sale, phase{10, 1000, 350}) }},
		{name: "8b no history and terrible", want: []string{spike + "campaign sale"}, by: 2 * m,
			traffic: func() *traffic { return newTraffic().send(0, sale, phase{10, 1000, 850}) }},
		{name: "9 yesterday's incident", want: []string{spike + "campaign yesterday", spike + "campaign sale"}, by: 2 * m,
			traffic: func() *traffic {
				return usual(10).send(-20*time.Hour, offer("yesterday"), phase{10, 50000, 30000}).send(0, sale, phase{10, 1000, 500})
			}},
		{name: "10a account-wide", want: []string{spike + "account acct"}, by: 15 * m, resolvesWithin: true,
			traffic: accountWide},
		{name: "10b and a bad campaign", want: []string{spike + "account acct", part + "campaign sale"}, after: 30 * m, by: 32 * m,
			traffic: func() *traffic { return accountWide().history(sale, 10).send(30*m, sale, phase{10, 1000, 500}) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			alerts := c.traffic().replay(detect.Config{})
			expect(t, alerts, c.want...)
			if len(alerts) == 0 {
				return
			}
			last := alerts[len(alerts)-1]
			expectBetween(t, "fired", last.FiredAt, c.after, c.by)
			if c.resolvesWithin {
				expectBetween(t, "resolved", *last.ResolvedAt, 60*m, 150*m)
			}
			if recovered := last.Resolution == pipeline.ResolutionRecovered; recovered != c.resolvesWithin {
				t.Errorf("resolution is %q", last.Resolution)
			}
		})
	}
}

// Cases 7a and 7b. Repeats and missing statuses are folded away before the
// detector; what it sees is that all after 2:00 comes at 20:00, newest first.
func TestAcceptanceMessyFeed(t *testing.T) {
	for name, c := range map[string]struct {
		rest []phase
		want []string
	}{
		"7a healthy":           {rest: []phase{{8, 1000, 200}}},
		"7b bad":               {rest: []phase{{8, 1000, 600}}, want: []string{spike + "campaign sale"}},
		"bad, since recovered": {rest: []phase{{3, 1000, 600}, {5, 1000, 200}}, want: []string{spike + "campaign sale"}},
	} {
		t.Run(name, func(t *testing.T) {
			tr := usual(20).send(0, offer("sale"), append([]phase{{2, 1000, 200}}, c.rest...)...)
			a := start(tr, 0).run(tr, 2*time.Minute).run(nil, 20*time.Minute)
			a.observe(tr, 0, 10*time.Minute)
			a.run(nil, 2*time.Hour)
			expect(t, a.news, c.want...)
			for _, alert := range a.news {
				expectBetween(t, "fired", alert.FiredAt, 20*time.Minute, 21*time.Minute)
			}
		})
	}
}
