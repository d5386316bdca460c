package dashboards_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"capwatch/internal/adapter/grafana"
	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/feature/sim"
	"capwatch/pipeline"
)

// Each page's values, against what the simulator knows.

const normal, tooHigh, critical = 0.0, 2.0, 2.0

// splitMatches checks a table that has a row for each key.
func (s *shop) splitMatches(t *testing.T, page, panel, heading string, view grafana.View, key func(sim.Message) string) []row {
	t.Helper()
	rows, truth := s.rows(t, page, panel, view), s.truth(view, key)
	same(t, panel+": attempted", column(rows, heading, "Attempted"), measured(truth, attempted))
	same(t, panel+": rate", column(rows, heading, "Rate"), measured(truth, rate))
	return rows
}

func isMarketing(m sim.Message) bool {
	return m.Category != "utility" && m.Category != "authentication"
}

func (s *shop) overview(t *testing.T) {
	view := s.last(day)
	total := s.total(view, everything)
	labelled := s.total(view, func(m sim.Message) bool { return m.Template != pipeline.Unknown })
	same(t, "rate", s.figure(t, "overview", "Capped rate", view), rate(total))
	same(t, "labelled", s.figure(t, "overview", "With labels", view), ratio(labelled.Attempted, total.Attempted))
	same(t, "classes", column(s.rows(t, "overview", "Failures by class", view), "Class", "Failed"),
		measured(s.truth(view, func(m sim.Message) string { return when(m.Failed > 0, string(pipeline.Describe(m.Code).Class)) }), failed))

	campaigns := s.splitMatches(t, "overview", "Worst campaigns", "Campaign", view, func(m sim.Message) string { return when(m.Campaign != pipeline.Unknown, m.Campaign) })
	same(t, "the worst campaign", []any{campaigns[0]["Campaign"], campaigns[0]["Verdict"], campaigns[1]["Verdict"]}, []any{sim.BadCampaign, tooHigh, normal})
	same(t, "the verdict on an account with no history", column(campaigns, "Campaign", "Verdict")["a,b"], nil)
	templates := s.splitMatches(t, "overview", "Worst templates", "Template", view, func(m sim.Message) string { return m.Template })
	same(t, "the worst template", templates[0]["Template"], "weekly_offer")

	before, during := grafana.View{From: view.From, To: s.saleStarts.Add(3 * time.Minute)}, grafana.View{From: view.From, To: s.saleStops}
	same(t, "the verdict before it goes bad", s.figure(t, "overview", "Last 30 minutes", before), normal)
	same(t, "the verdict during it", s.figure(t, "overview", "Last 30 minutes", during), tooHigh)
	same(t, "open alerts during it", s.figure(t, "overview", "Open alerts", during), critical)
	same(t, "open alerts with no aggregator", s.figure(t, "overview", "Open alerts", before), nil)
	alert := s.rows(t, "overview", "Alerts", during)[0]
	same(t, "the first alert", []any{alert["State"], alert["Rule"], alert["About"]}, []any{"critical", pipeline.RuleCappedRateSpike, sim.BadCampaign})

	marks := s.rows(t, "overview", "Pages", view)
	if len(marks) != 1 || !strings.Contains(marks[0]["text"].(string), sim.BadCampaign) || marks[0]["time"].(time.Time).Before(s.saleStarts) {
		t.Errorf("the annotations are %v", marks)
	}
	same(t, "annotations of another campaign", len(s.rows(t, "overview", "Pages", s.last(day, "campaign", "a"))), 0)
}

func (s *shop) campaign(t *testing.T) {
	view := s.last(time.Hour, "campaign", sim.BadCampaign)
	inSale := func(m sim.Message) bool { return m.Campaign == sim.BadCampaign }
	sale := s.total(view, inSale)
	same(t, "funnel", column(s.rows(t, "campaign", "Funnel", view), "Stage", "Messages"), map[string]any{
		"Attempted": float64(sale.Attempted), "Delivered": float64(sale.Delivered), "Read": float64(sale.Read),
		"Capped": float64(sale.Capped), "Other failures": float64(sale.Failed - sale.Capped),
	})
	same(t, "verdict", s.figure(t, "campaign", "Verdict", view), tooHigh)
	between(t, "seconds since the last message", s.figure(t, "campaign", "Last sent", view), 33*60-20, 33*60)
	outside := s.total(view, func(m sim.Message) bool { return inSale(m) && m.Country != "US" })
	capped, messages := float64(outside.Capped), float64(outside.Attempted)
	between(t, "excess", s.figure(t, "campaign", "Capped beyond expected", view), capped-0.17*messages, capped-0.08*messages)

	var retries int64
	for _, m := range s.messages {
		if m.Retry && m.Attempted > 0 && !m.Time.Before(s.end.Add(-7*day)) && m.Time.Before(s.end) {
			retries++
		}
	}
	between(t, "true retries", float64(retries), 1, 100)
	same(t, "retries", s.figure(t, "campaign", "Early retries", s.last(7*day)), ratio(retries, s.total(s.last(7*day), everything).Attempted))

	s.splitMatches(t, "campaign", "By segment", "Segment", view, func(m sim.Message) string { return when(inSale(m), m.Segment) })
	s.splitMatches(t, "campaign", "By country", "Country", view, func(m sim.Message) string { return when(inSale(m), m.Country) })
	numbers := s.splitMatches(t, "campaign", "By number", "Number", view, func(m sim.Message) string { return when(inSale(m), "915550009000") })
	same(t, "the rate that stands beside the expected one", numbers[0]["Non-US"], rate(outside))
	same(t, "reasons", column(s.rows(t, "campaign", "By reason", view), "Code", "Share"),
		measured(s.truth(view, func(m sim.Message) string { return when(inSale(m) && m.Failed > 0, fmt.Sprint(m.Code)) }),
			func(c pipeline.Counts) any { return ratio(c.Failed, sale.Attempted) }))
	groups := s.splitMatches(t, "campaign", "Affected against unaffected", "Traffic", s.last(day, "campaign", sim.BadCampaign), func(m sim.Message) string {
		if inSale(m) {
			return "Filtered"
		}
		return map[bool]string{true: "Other marketing", false: "Utility and the like"}[isMarketing(m)]
	})
	same(t, "who is affected", []any{groups[0]["Verdict"], groups[1]["Verdict"]}, []any{tooHigh, normal})

	bad := 0
	for _, point := range s.rows(t, "campaign", "Capped rate against expected", view) {
		if point["Rate"] != nil && point["Time"].(time.Time).After(s.saleStarts.Add(3*time.Minute)) {
			between(t, "expected", point["Expected"], 0.08, 0.2)
			between(t, "tolerated", point["Tolerated"], 0.2, 0.4)
			between(t, "rate", point["Rate"], 0.4, 0.9)
			bad++
		}
	}
	between(t, "points in the incident", float64(bad), 10, 12)
}

func (s *shop) templates(t *testing.T) {
	view := s.last(8 * day)
	byTemplate := func(m sim.Message) string { return m.Template }
	rows := s.splitMatches(t, "templates", "Templates", "Template", view, byTemplate)
	same(t, "read rates", column(rows, "Template", "Read rate"), measured(s.truth(view, byTemplate), readRate))
	same(t, "the last word on quality", column(rows, "Template", "Quality")["winback"], "green")
	earlier := grafana.View{From: view.From, To: s.end.Add(-3 * day)}
	same(t, "the word at the time", column(s.rows(t, "templates", "Templates", earlier), "Template", "Quality")["winback"], "yellow")
	s.splitMatches(t, "templates", "By category", "Category", view, func(m sim.Message) string { return m.Category })

	billed := s.rows(t, "templates", "Declared against billed category", view)
	orders := s.total(view, func(m sim.Message) bool { return m.Template == "order_update" })
	between(t, "billed as utility", column(billed, "Template", "Utility")["order_update"], 0.9*float64(orders.Delivered), float64(orders.Attempted))
	same(t, "mismatch", column(billed, "Template", "Mismatch")["order_update"], 0.0)
	same(t, "changes", column(s.rows(t, "templates", "Changes at Meta", view), "Change", "Template"), map[string]any{
		"status to approved": "back_in_stock", "category from utility to marketing": "back_in_stock",
		"quality from green to yellow": "winback", "quality from yellow to green": "winback",
	})
	same(t, "annotations of one template", len(s.rows(t, "templates", "Template changes", s.last(8*day, "template", "winback"))), 2)

	sale := grafana.View{From: s.end.Add(-6 * time.Hour), To: s.end}
	peak := 0.0
	for _, point := range s.rows(t, "templates", "Capped rate by template", sale) {
		if value, ok := point["1. weekly_offer"].(float64); ok {
			peak = max(peak, value)
		}
	}
	between(t, "the busiest template's peak", peak, 0.5, 0.7)
}

func (s *shop) audience(t *testing.T) {
	view := s.last(7*day, "zone", "Asia/Tokyo")
	limited := func(m sim.Message) bool { return isMarketing(m) && m.Country != "US" }
	known := func(values map[string]any) map[string]any {
		maps.DeleteFunc(values, func(_ string, value any) bool { return value == nil })
		return values
	}
	hours, tokyo := map[string]any{}, time.FixedZone("", 9*3600)
	for _, r := range s.rows(t, "audience", "Capped rate by hour and weekday", view) {
		for hour := range 24 {
			hours[fmt.Sprintf("%s %02d", r["Day"], hour)] = r[fmt.Sprintf("%02d", hour)]
		}
	}
	same(t, "hours", known(hours), known(measured(s.truth(view, func(m sim.Message) string { return when(limited(m), m.Time.In(tokyo).Format("Mon 15")) }), rate)))
	pairs := map[string]any{}
	for _, r := range s.rows(t, "audience", "Capped rate by template and segment", view) {
		pairs[fmt.Sprint(r["Template"], "/", r["Segment"])] = r["Rate"]
	}
	same(t, "template by segment", pairs, known(measured(s.truth(view, func(m sim.Message) string { return when(limited(m), m.Template+"/"+m.Segment) }), rate)))
	s.splitMatches(t, "audience", "By journey", "Journey", view, func(m sim.Message) string { return when(m.Journey != pipeline.Unknown, m.Journey) })
	s.splitMatches(t, "audience", "By country", "Country", view, func(m sim.Message) string { return when(isMarketing(m), m.Country) })
	s.splitMatches(t, "audience", "By segment", "Segment", view, func(m sim.Message) string { return when(isMarketing(m), m.Segment) })

	lastWeek := grafana.View{From: s.end.Add(-14 * day), To: view.From}
	bySegment := func(m sim.Message) string { return when(limited(m), m.Segment) }
	weeks := s.rows(t, "audience", "This week against last, by segment", view)
	same(t, "this week", column(weeks, "Segment", "This week"), measured(s.truth(view, bySegment), rate))
	same(t, "last week", column(weeks, "Segment", "Last week"), measured(s.truth(lastWeek, bySegment), rate))
	points := s.rows(t, "audience", "This week against last", view)
	same(t, "the last six hours of each week", points[len(points)-1], row{
		"Time":      s.end.Add(-3 * time.Hour),
		"This week": rate(s.total(s.last(6*time.Hour), limited)),
		"Last week": rate(s.total(grafana.View{From: lastWeek.To.Add(-6 * time.Hour), To: lastWeek.To}, limited)),
	})
}

func (s *shop) numbers(t *testing.T) {
	view := s.last(8 * day)
	rows := s.splitMatches(t, "numbers", "Sending numbers", "Id", view, func(m sim.Message) string { return m.Number })
	same(t, "tiers", column(rows, "Number", "Tier"), map[string]any{"915550009000": "TIER_100K", "915550009111": "TIER_10K", "915550009222": ""})
	same(t, "one number's notices", column(s.rows(t, "numbers", "Account notices", s.last(8*day, "number", "580417296348202")), "Number", "Notice"),
		map[string]any{"915550009111": "THROUGHPUT_UPGRADE, TIER_10K"})

	const busiest = "1. 915550009000"
	hour := s.last(time.Hour)
	offers := func(m sim.Message) bool { return m.Number == "580417296348101" }
	fold := func(panel string, with func(a, b float64) float64) (result float64) {
		for _, point := range s.rows(t, "numbers", panel, hour) {
			value, _ := point[busiest].(float64)
			result = with(result, value)
		}
		return result
	}
	same(t, "volume", fold("Volume", func(a, b float64) float64 { return a + b }), attempted(s.total(hour, offers)))
	var peak int64
	for _, window := range s.truth(hour, func(m sim.Message) string { return when(offers(m), m.Time.Truncate(10*time.Second).String()) }) {
		peak = max(peak, window.Attempted)
	}
	higher := func(a, b float64) float64 { return max(a, b) }
	same(t, "peak throughput", fold("Peak throughput", higher), float64(peak)/10)
	between(t, "peak rate", fold("Capped rate", higher), 0.55, 0.85)
}

// pipeline's tables are dated by the clock, so its range is around the present.
func (s *shop) pipeline(t *testing.T) {
	beat := aggregatedb.Heartbeat{Instance: "test", WebhooksLag: new(int64(700)), SendsLag: new(int64(5)), LagSeconds: new(float32(12)), Tick: time.Second / 2, Undelivered: 3}
	if err := aggregatedb.New(s.Store).SaveHeartbeat(t.Context(), beat); err != nil {
		t.Fatal(err)
	}
	view := grafana.View{From: s.end.Add(-time.Hour), To: time.Now().Add(time.Hour)}
	between(t, "the heartbeat's age", s.figure(t, "pipeline", "Aggregate heartbeat", view), 0, 100)
	same(t, "delay", s.figure(t, "pipeline", "Ingest delay", view), 12.0)
	same(t, "owed", s.figure(t, "pipeline", "Notifications owed", view), 3.0)
	same(t, "open alerts, now that aggregate runs", s.figure(t, "overview", "Open alerts", view), 0.0)
	same(t, "lag", column(s.rows(t, "pipeline", "Records waiting in Kafka", view), "Webhooks", "Sends"), map[string]any{"700": 5.0})
	same(t, "tick", s.rows(t, "pipeline", "Aggregate's slowest tick", view)[0]["Tick"], 0.5)
	between(t, "the last write's age", s.figure(t, "pipeline", "Last write by ingest", view), 0, 900)
	between(t, "the newest message's age", s.figure(t, "pipeline", "Newest message", s.last(day)), 0, 3600)

	var statuses, broken, read float64
	for event := range s.scenario.Events() {
		if event.Broken {
			broken++
		} else {
			statuses += float64(event.Statuses)
		}
	}
	for _, point := range s.rows(t, "pipeline", "Read by ingest", view) {
		read += point["Statuses"].(float64)
	}
	same(t, "statuses", read, statuses)
	same(t, "rejected", s.figure(t, "pipeline", "Rejected", view), broken)
	same(t, "rejects by reason", column(s.rows(t, "pipeline", "Rejects by reason", view), "Reason", "Rejected"), map[string]any{"malformed JSON": broken})
}

func (s *shop) failuresThatMayBeCapsAreNeitherZeroNorNormal(t *testing.T) {
	later := sim.Scenario{Seed: 1}
	for name, failure := range map[string]sim.Failure{
		"a provider's code": {Code: 987654, Rate: 0.9}, "a few of them": {Code: 987654, Rate: 0.02}, "Meta's code": {Code: 131026, Rate: 0.9},
	} {
		later.Streams = append(later.Streams, sim.Stream{
			Sender: s.scenario.Streams[0].Sender, Campaign: name, Template: "weekly_offer", Category: "marketing", Labelling: sim.SendRecord,
			Start: s.end.Add(time.Hour), Phases: []sim.Phase{{Minutes: 2, PerMinute: 300, Failures: []sim.Failure{failure}}},
		})
	}
	if _, err := s.Replay(t.Context(), sim.NewPlayer(later), s.end.Add(2*time.Hour)); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][]any{"a provider's code": {nil, nil}, "a few of them": {nil, normal}, "Meta's code": {0.0, normal}} {
		view := grafana.View{From: s.end.Add(time.Hour), To: s.end.Add(2 * time.Hour), Chosen: map[string][]string{"campaign": {name}}}
		same(t, name, []any{s.figure(t, "overview", "Attempted", view), s.figure(t, "overview", "Capped rate", view), s.figure(t, "campaign", "Verdict", view)},
			append([]any{600.0}, want...))
	}
}
