package detect_test

import (
	"fmt"
	"testing"
	"time"

	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

var orders = labels{Template: "order_update", Category: "utility"}

func TestCappedNonMarketing(t *testing.T) {
	const page = "critical CappedNonMarketing template order_update"
	eachSeed(t, 30, func(t *testing.T, tr *traffic) {
		tr.send(0, orders, phase{30, 100, 0}, phase{10, 100, tr.between(5, 30)})
		expect(t, tr.replay(detect.Config{}), page)
	})
	t.Run("a few strays", func(t *testing.T) {
		expect(t, randomTraffic(1).send(0, orders, phase{600, 200, 1}).replay(detect.Config{}))
	})
	t.Run("is not hidden by a marketing incident", func(t *testing.T) {
		tr := usual(10).send(0, offer("sale"), phase{10, 1000, 500}).send(time.Minute, orders, phase{10, 100, 20})
		expect(t, tr.replay(detect.Config{}), spike+"campaign sale", page)
	})
	t.Run("is one incident with the spike after its category changes", func(t *testing.T) {
		tr := newTraffic().send(0, orders, phase{10, 100, 90}).send(10*time.Minute, labels{Template: "order_update"}, phase{10, 100, 90})
		expect(t, tr.replay(detect.Config{}), page)
	})
}

func TestDeliveryOutage(t *testing.T) {
	const page = "critical DeliveryOutage number num"
	failing := func(tr *traffic, code uint32, percent int) *traffic {
		return tr.send(0, with(offer("sale"), labels{Code: code}), phase{10, 100, percent}).
			send(0, with(orders, labels{Code: code}), phase{10, 100, percent})
	}
	for code, want := range map[uint32][]string{
		131042: {page}, 190: {page}, 132015: {page}, 131048: {page}, 130429: {page},
		131026: nil, 131050: nil, 131056: nil, 130497: nil, 131047: nil,
	} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			expect(t, failing(randomTraffic(1).history(offer(""), 10), code, 70).replay(detect.Config{}), want...)
			expect(t, failing(randomTraffic(1), code, 10).replay(detect.Config{}))
		})
	}
	t.Run("on two numbers pages once", func(t *testing.T) {
		tr := failing(newTraffic(), 131042, 100).send(time.Minute, with(orders, labels{Number: "two", Code: 131042}), phase{5, 100, 100})
		expect(t, tr.replay(detect.Config{}), page)
	})
	t.Run("a template paused after its spike pages once", func(t *testing.T) {
		tr := usual(10).send(-10*time.Minute, offer("sale"), phase{10, 1000, 500}).send(0, with(offer("sale"), labels{Code: 132015}), phase{5, 1000, 1000})
		expect(t, tr.replay(detect.Config{}), spike+"campaign sale")
	})
	t.Run("an unrelated outage pages too, and is no recovery", func(t *testing.T) {
		alerts := failing(usual(10).send(-10*time.Minute, offer("sale"), phase{10, 1000, 500}), 131042, 100).replay(detect.Config{})
		expect(t, alerts, spike+"campaign sale", page)
		if alerts[0].Resolution != pipeline.ResolutionEnded {
			t.Errorf("the spike %s", alerts[0].Resolution)
		}
	})
	t.Run("sends refused at once are weighed against all sends", func(t *testing.T) {
		refused := func(perMinute int) []pipeline.Alert {
			tr := newTraffic()
			tr.edit = withSendRecords
			nowhere := with(orders, labels{Account: pipeline.Unknown, Number: pipeline.Unknown, Code: 190})
			return tr.send(0, orders, phase{10, 100, 0}).send(0, nowhere, phase{10, perMinute, perMinute}).replay(detect.Config{})
		}
		expect(t, refused(10))
		expect(t, refused(900), "critical DeliveryOutage account (unknown)")
	})
}

func withSendRecords(c *pipeline.Cell) { c.WithSend = c.Attempted }

func TestEarlyRetries(t *testing.T) {
	retrying := func(percent int64, capped int) []pipeline.Alert {
		tr := usual(10)
		tr.edit = func(c *pipeline.Cell) { c.Retries = c.Attempted * percent / 100 }
		return tr.send(0, offer("sale"), phase{10, 1000, capped}).replay(detect.Config{})
	}
	const warning = "warning EarlyRetries template offer"
	expect(t, retrying(2, 100))
	expect(t, retrying(25, 100)) // as two campaigns to the same people give
	expect(t, retrying(60, 100), warning)
	expect(t, retrying(50, 500), spike+"campaign sale", warning)
}

func TestLabelsMissing(t *testing.T) {
	const warning = "warning LabelsMissing account acct"
	daily := newTraffic()
	for d := range 7 {
		daily.send(time.Duration(d)*day, labels{}, phase{2, 1000, 100})
	}
	expect(t, daily.replay(detect.Config{}), warning)
	expect(t, newTraffic().send(0, labels{}, phase{5, 60, 6}).replay(detect.Config{}))
	expect(t, newTraffic().send(0, labels{}, phase{60, 100, 10}).send(0, offer("sale"), phase{60, 900, 90}).replay(detect.Config{}))
}

func TestCeilingsAndMutes(t *testing.T) {
	type match = detect.Match
	const page = spike + "campaign sale"
	for name, c := range map[string]struct {
		capped int
		rules  detect.Rules
		want   []string
	}{
		"a ceiling pages at a usual rate": {350, detect.Rules{Ceilings: []detect.Ceiling{{Match: match{Campaign: "sale"}, Rate: 0.3}}}, []string{page}},
		"but not below it":                {280, detect.Rules{Ceilings: []detect.Ceiling{{Match: match{Campaign: "sale"}, Rate: 0.3}}}, nil},
		"nor on other traffic":            {350, detect.Rules{Ceilings: []detect.Ceiling{{Match: match{Account: "b"}, Rate: 0.3}}}, nil},
		"the most specific applies":       {350, detect.Rules{Ceilings: []detect.Ceiling{{Rate: 0.3}, {Match: match{Template: "offer"}, Rate: 0.5}}}, nil},
		"a muted campaign":                {800, detect.Rules{Mutes: []detect.Mute{{Match: match{Campaign: "sale"}}}}, nil},
		"a muted template":                {800, detect.Rules{Mutes: []detect.Mute{{Match: match{Template: "offer"}}}}, nil},
		"a muted account":                 {800, detect.Rules{Mutes: []detect.Mute{{Match: match{Account: "acct"}}}}, nil},
		"a mute of another campaign":      {800, detect.Rules{Mutes: []detect.Mute{{Match: match{Account: "acct", Campaign: "b"}}}}, []string{page}},
		"a mute of another rule":          {800, detect.Rules{Mutes: []detect.Mute{{Rule: pipeline.RuleEarlyRetries}}}, []string{page}},
		"a mute that runs out":            {800, detect.Rules{Mutes: []detect.Mute{{Match: match{Campaign: "sale"}, Until: at(5 * time.Minute)}}}, []string{page}},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, usual(35).send(0, offer("sale"), phase{10, 1000, c.capped}).replay(detect.Config{Rules: c.rules}), c.want...)
		})
	}
}
