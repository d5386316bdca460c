package scorecard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/ingestdb"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/base/settings"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/feature/sim"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
	"capwatch/pipeline/enrich"
	"capwatch/pipeline/webhook"
)

// messyWeeks has every fault of a feed and every cause of a cap. Meta moves "receipt" to marketing at moved.
func messyWeeks(end, moved time.Time) sim.Scenario {
	sender := sim.Sender{Account: "7700", Number: "8800", Display: "915550009000"}
	world := sim.Scenario{Seed: 6, Mess: sim.Messy(), People: 600, End: end, Notices: []sim.Notice{
		{Sender: sender, Time: moved, Kind: sim.CategoryChange, Template: "receipt", Language: "en", Previous: "utility", Value: "marketing"}}}
	for _, s := range []sim.Stream{
		{Template: "offer", Category: "marketing", Campaign: "daily", Labelling: sim.CallbackJSON, Retries: 0.1},
		{Template: "cart", Category: "marketing", Journey: "cart", Labelling: sim.Conflicting},
		{Category: "marketing", Labelling: sim.Unlabelled},
		{Template: "receipt", Category: "utility", Labelling: sim.SendRecord},
		{Template: "shipped", Category: "utility", Labelling: sim.CallbackPairs},
	} {
		s.Sender, s.Language, s.Start = sender, "en", end.Add(-23*day)
		s.Phases = []sim.Phase{{Minutes: 23 * 1440, PerMinute: 0.06, Capped: 0.25, Failures: []sim.Failure{{Code: 131026, Rate: 0.03}, {Code: 131050, Rate: 0.02}}}}
		s.Segments = []sim.Share{{Name: "engaged", Weight: 2}, {Name: "lapsed", Weight: 1, Odds: 2}}
		s.Countries = []sim.Share{{Name: "IN", Weight: 8}, {Name: "BR", Weight: 1}, {Name: "US", Weight: 1}}
		world.Streams = append(world.Streams, s)
	}
	return world
}

func stored(t testing.TB, world sim.Scenario) *store.Store {
	db, err := store.Open(t.Context(), store.Config{DSN: testenv.ClickHouse(t)}, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(db.Close)
	decoder, batch := webhook.NewDecoder(settings.Defaults[webhook.Config]()), new(pipeline.Batch)
	insert := func() {
		enrich.New(settings.Defaults[enrich.Config](), nil).Enrich(batch)
		must(t, ingestdb.New(db).Insert(t.Context(), batch))
		batch = new(pipeline.Batch)
	}
	for event := range world.Events() {
		decode := decoder.Webhook
		if event.Send {
			decode = decoder.Send
		}
		if decode(pipeline.Record{Time: event.Arrives, Value: event.Body}, webhook.Span{Now: time.Now()}, batch); len(batch.Facts) >= 200_000 {
			insert()
		}
	}
	insert()
	return db
}

// deed is a reply, a stop or a click, read from the webhooks without capwatch's decoder.
type deed struct {
	kind, who string
	second    int64
}

func deeds(world sim.Scenario) map[deed]bool {
	type item struct {
		Timestamp json.Number
		From      string `json:"from_user_id"`
		User      string `json:"user_id"`
		Value     string
		Click     struct {
			ID string `json:"click_id"`
		} `json:"marketing_messages_link_click_data"`
	}
	found := map[deed]bool{}
	for event := range world.Events() {
		var body struct {
			Entry []struct {
				Changes []struct {
					Value struct {
						Messages    []item
						Preferences []item `json:"user_preferences"`
						Actions     []item `json:"user_actions"`
					}
				}
			}
		}
		if event.Statuses > 0 || event.Send || json.Unmarshal(event.Body, &body) != nil {
			continue
		}
		value := body.Entry[0].Changes[0].Value
		for kind, items := range map[string][]item{"reply": value.Messages, "": value.Preferences, "click": value.Actions} {
			for _, it := range items {
				second, _ := it.Timestamp.Int64()
				found[deed{cmp.Or(kind, it.Value), cmp.Or(it.From, it.User, it.Click.ID), second}] = true
			}
		}
	}
	return found
}

// bruteForce follows the page's footnotes word for word, searching a person's whole history for each message.
func bruteForce(world sim.Scenario, span aggregate.Span, zone *time.Location, moved time.Time) Figures {
	const hour, day, week = 3600, 86400, 7 * 86400
	f, done := newFigures(span), deeds(world)
	inSpan := func(second int64) bool { return second >= span.From.Unix() && second < span.To.Unix() }
	promotes := func(m sim.Message) bool { return m.Category == "marketing" || m.Category == pipeline.Unknown }
	people := map[string][]sim.Message{}
	for m := range world.Messages() {
		if m.Attempted == 1 {
			people[m.UserID] = append(people[m.UserID], m)
		}
	}
	stopped, replies := map[string]bool{}, map[string][]int64{}
	for d := range done {
		switch {
		case d.kind == "reply":
			replies[d.who] = append(replies[d.who], d.second)
		case d.kind == "click" && inSpan(d.second):
			f.Clicks++
		case d.kind == "stop" && inSpan(d.second):
			stopped[d.who] = true
		}
	}
	f.OptOuts = int64(len(stopped))

	for who, all := range people {
		between := func(from, to int64, test func(sim.Message) bool) (times []int64) {
			for _, m := range all {
				if at := m.Time.Unix(); at >= from && at < to && test(m) {
					times = append(times, at)
				}
			}
			return times
		}
		reached := func(m sim.Message) bool { return promotes(m) && m.Delivered == 1 }
		if caps := between(span.From.Unix(), span.To.Unix(), func(m sim.Message) bool { return promotes(m) && m.Capped == 1 }); caps != nil {
			f.PeopleCapped++
			f.PeopleUnreached += oneIf(between(slices.Max(caps)+1, span.To.Unix(), reached) == nil)
		}
		for _, m := range all {
			at := m.Time.Unix()
			answers := slices.DeleteFunc(slices.Clone(replies[who]), func(reply int64) bool {
				return !reached(m) || reply < at || reply >= at+day || between(at+1, reply+1, reached) != nil
			})
			f.Replies += oneIf(len(answers) > 0 && inSpan(slices.Min(answers)))
			if !inSpan(at) {
				continue
			}
			lately := func(test func(sim.Message) bool) []int64 { return between(at-week+1, at, test) }
			caps := lately(func(m sim.Message) bool { return m.Capped == 1 })
			early := promotes(m) && caps != nil && at-slices.Max(caps) < day
			switch {
			case m.Capped == 0:
			case m.Country == "US":
				f.Causes[marketing.CauseUS]++
			case early:
				f.Causes[marketing.CauseEarlyRetry]++
			case m.Category == "utility" || m.Template == "receipt" && at >= moved.Unix():
				f.Causes[marketing.CauseRecategorised]++
			default:
				f.Causes[marketing.CauseLimit]++
			}
			if !promotes(m) {
				continue
			}
			one := Tally{Sent: 1, Delivered: m.Delivered, Capped: m.Capped}
			add := func(to *Tally) { *to = to.plus(one) }
			add(&f.Marketing)
			name := map[bool]string{true: m.Journey, false: m.Campaign}[m.Campaign == pipeline.Unknown]
			f.ByCampaign[name], f.BySegment[m.Segment] = f.ByCampaign[name].plus(one), f.BySegment[m.Segment].plus(one)
			f.Read += m.Read
			f.UnknownCategory += oneIf(m.Category == pipeline.Unknown)
			f.ToOptedOut += oneIf(m.Code == 131050)
			if m.Country == "US" {
				continue
			}
			if early || caps != nil && between(slices.Max(caps)+1, at, reached) == nil {
				add(&f.ByWait[slices.IndexFunc([]int64{6 * hour, day, 2 * day, 3 * day, week}, func(limit int64) bool { return at-slices.Max(caps) < limit })])
			}
			if early {
				continue
			}
			add(&f.ByFrequency[min(5, len(lately(reached)))])
			add(&f.ByEngagement[slices.Index([]bool{
				slices.ContainsFunc(replies[who], func(reply int64) bool { return reply < at && reply > at-week }),
				lately(func(m sim.Message) bool { return m.Read == 1 }) != nil,
				lately(func(m sim.Message) bool { return m.Delivered == 1 }) != nil,
				true}, true)])
			date, _ := time.Parse(time.DateOnly, m.Time.In(zone).Format(time.DateOnly))
			hours := f.ByHour[date]
			add(&hours[m.Time.In(zone).Hour()])
			f.ByHour[date] = hours
		}
	}
	return f
}

func TestEveryFigureEqualsABruteForceCountOfTheTruth(t *testing.T) {
	end := monday().AddDate(-1, 0, 0).Add(1234 * time.Second)
	moved, zone := end.Add(-9*day), time.FixedZone("", 5*3600+1800)
	world := messyWeeks(end, moved)
	card, err := Read(t.Context(), reportdb.New(stored(t, world)), Options{Period: aggregate.Span{From: end.Add(-8 * day), To: end.Add(-day)}, Zone: zone})
	must(t, err)

	for got, from := range map[*Figures]time.Time{&card.Now: end.Add(-8 * day), &card.Before: end.Add(-15 * day)} {
		want := bruteForce(world, aggregate.Span{From: from, To: from.Add(7 * day)}, zone, moved)
		if diff := gocmp.Diff(&want, got, cmpopts.IgnoreFields(Tally{}, "Surplus")); diff != "" {
			t.Errorf("from %s (-true +counted):\n%.4000s", from, diff)
		}
		counts := slices.Concat(want.Causes[:], []int64{want.Replies, want.Clicks, want.OptOuts, want.ToOptedOut, want.UnknownCategory, want.PeopleUnreached})
		for _, tally := range slices.Concat(want.ByWait[:], want.ByFrequency[:], want.ByEngagement[:]) {
			counts = append(counts, tally.Sent)
		}
		if slices.Contains(counts, 0) {
			t.Errorf("the scenario leaves a figure at zero, and so untested: %v", counts)
		}
	}
	var daily Tally
	for _, tally := range card.Days {
		daily = daily.plus(tally)
	}
	if want := card.Now.Marketing.plus(card.Before.Marketing); daily.capRate() != want.capRate() {
		t.Errorf("the days add up to %+v, want %+v", daily, want)
	}
}

// The shop sends about 38,000 messages a week at scale 1, and three weeks are folded.
func BenchmarkRead(b *testing.B) {
	for _, scale := range []float64{1, 10} {
		b.Run(fmt.Sprint("scale=", scale), func(b *testing.B) {
			end := monday().AddDate(-1, 0, 0)
			db := stored(b, sim.ShopOptions{Seed: 1, End: end, Days: 21, Scale: scale}.History())
			for b.Loop() {
				card, err := Read(b.Context(), reportdb.New(db), Options{Period: aggregate.Span{From: end.Add(-memory), To: end}, Zone: time.UTC})
				must(b, err)
				b.ReportMetric(float64(card.Now.Marketing.Sent), "marketing/week")
			}
		})
	}
}
