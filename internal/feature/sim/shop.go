package sim

import (
	"math"
	"math/rand/v2"
	"strings"
	"time"
)

// BadCampaign is the one incident in the shop's traffic.
const BadCampaign = "flash_sale"

// ShopOptions size the shop's traffic.
type ShopOptions struct {
	Seed  uint64
	End   time.Time // of the history
	Days  int       // of history
	Scale float64   // 1 is some 6,000 messages a day
	// Usual is the rate of the weekly offer, and the other rates move with it. Zero means 11%.
	Usual float64
}

// ownLimits lets a history tell about as much of a person as it did in a world that we did not make.
const ownLimits = 0.5

// atUsualRate moves the odds of every stream that can be capped.
func (o ShopOptions) atUsualRate(s Scenario) Scenario {
	s.OwnLimits = ownLimits
	if o.Usual == 0 {
		return s
	}
	factor := o.Usual / (1 - o.Usual) * (1 - usualRate) / usualRate
	for _, stream := range s.Streams {
		for i := range stream.Phases {
			stream.Phases[i].Capped = withOdds(stream.Phases[i].Capped, factor)
		}
	}
	return s
}

// History is some days of one shop, in which BadCampaign goes bad 45 minutes before
// the end. Its labels carry the category, so it needs no catalogue.
func (o ShopOptions) History() Scenario {
	start := o.End.Add(-48 * time.Minute)
	s := o.routine(o.End, start.Add(-time.Hour), o.End)
	s.End = o.End
	s.Streams = append(s.Streams, flashSale(start,
		Phase{Minutes: 3, PerMinute: 200 * o.Scale, Capped: usualRate, Failures: everydayFailures()},
		Phase{Minutes: 12, PerMinute: 200 * o.Scale, Capped: badRate, Failures: everydayFailures()}))
	return o.atUsualRate(s)
}

// liveDays is how long Live goes on after its history.
const liveDays = 30

// Live is a history with no incident, and the healthy traffic that follows it.
// At End two campaigns are under way.
func (o ShopOptions) Live() Scenario {
	s := o.routine(o.End.AddDate(0, 0, liveDays), o.End.Add(-time.Hour), o.End.Add(time.Hour))
	// A small scale thins the history only: these must be big enough to judge.
	scale := max(o.Scale, 1)
	arrivals := campaign(offersNumber(), "new_arrivals", "new_arrivals_today", CallbackJSON, mixed(0.15))
	winback := campaign(offersNumber(), "winback", "winback_today", CallbackJSON, mixed(1))
	arrivals.Start, winback.Start = o.End.Add(-3*time.Minute), o.End.Add(-2*time.Minute)
	arrivals.Phases = []Phase{{Minutes: 15, PerMinute: 360 * scale, Capped: 0.08, Failures: everydayFailures()}}
	winback.Phases = []Phase{{Minutes: 12, PerMinute: 300 * scale, Capped: 0.125, Failures: everydayFailures()}}
	s.Streams = append(s.Streams, arrivals, winback)
	return o.atUsualRate(s)
}

// Incident is BadCampaign alone, to play beside Live. It is a scenario of its
// own so that it can be timed once the history is in, however long that takes.
func (o ShopOptions) Incident(start, goesBad time.Time) Scenario {
	pace := 1200 * max(o.Scale, 1)
	return o.atUsualRate(Scenario{Seed: o.Seed, Mess: Everyday(), cohort: 1, Streams: []Stream{flashSale(start,
		Phase{Minutes: goesBad.Sub(start).Minutes(), PerMinute: pace, Capped: usualRate, Failures: everydayFailures()},
		Phase{Minutes: 6, PerMinute: pace, Capped: badRate, Failures: everydayFailures()})}})
}

const (
	shopAccount = "104729358610274"
	usualRate   = 0.11
	badRate     = 0.62
)

func offersNumber() Sender { return Sender{shopAccount, "580417296348101", "915550009000"} }
func ordersNumber() Sender { return Sender{shopAccount, "580417296348202", "915550009111"} }

func everydayFailures() []Failure {
	return []Failure{{131026, 0.014}, {130472, 0.005}, {131050, 0.003}, {131000, 0.001}}
}

func shopCountries() []Share {
	return []Share{{"IN", 80, 1}, {"BR", 7, 0.75}, {"MX", 4, 0.6}, {"ID", 5, 0.85}, {"GB", 3, 1}, {"US", 1, 1}}
}

func mixed(lapsed float64) []Share {
	return []Share{{"engaged", 1 - lapsed, 1}, {"lapsed", lapsed, 2.7}}
}

func campaign(from Sender, template, name string, labelling Labelling, segments []Share) Stream {
	return Stream{
		Sender: from, Template: template, Language: "en", Category: "marketing", Campaign: name,
		Labelling: labelling, Segments: segments, Countries: shopCountries(),
	}
}

func flashSale(start time.Time, phases ...Phase) Stream {
	stream := campaign(offersNumber(), "weekly_offer", BadCampaign, CallbackJSON, mixed(0.1))
	stream.Start, stream.Phases = start, phases
	return stream
}

// routine is the shop's healthy traffic until a time. No campaign of it starts
// between quietFrom and quietTo, so that the incident runs alone.
func (o ShopOptions) routine(until, quietFrom, quietTo time.Time) Scenario {
	start := o.End.Add(-time.Duration(o.Days) * 24 * time.Hour)
	s := Scenario{Seed: o.Seed, Mess: Everyday(), People: int(9000 * min(max(o.Scale, 0.1), 100)), Notices: shopNotices(start, o.End)}
	s.Streams = o.journeys(start, until)
	random := rand.New(rand.NewPCG(o.Seed, 3))
	for date := start.UTC().Truncate(24 * time.Hour); date.Before(until); date = date.AddDate(0, 0, 1) {
		for _, stream := range o.campaigns(random, date) {
			inRange := !stream.Start.Before(start) && stream.Start.Before(until)
			outsideQuiet := stream.Start.Before(quietFrom) || stream.Start.After(quietTo)
			if inRange && outsideQuiet {
				s.Streams = append(s.Streams, stream)
			}
		}
	}
	return s
}

// campaigns are one day's. Hours are UTC, and the shop's day is India's.
func (o ShopOptions) campaigns(random *rand.Rand, date time.Time) []Stream {
	var streams []Stream
	for _, plan := range []struct {
		template       string
		everyDays      int64
		from, to       float64 // the hours between which it starts
		size           float64
		capped, lapsed float64
		labelling      Labelling
	}{
		{"weekly_offer", 1, 3.5, 8, 1300, usualRate, 0.1, CallbackJSON},
		{"new_arrivals", 1, 11, 15.5, 750, 0.08, 0.15, CallbackPairs},
		{"winback", 1, 7, 12, 550, 0.125, 1, SendRecord},
		{"loyalty_points", 2, 2.5, 14, 600, 0.05, 0, SendRecord},
	} {
		if date.Unix()/86400%plan.everyDays != 0 {
			continue
		}
		name := plan.template + "_" + strings.ToLower(date.Format("Jan02"))
		stream := campaign(offersNumber(), plan.template, name, plan.labelling, mixed(plan.lapsed))
		hours := plan.from + random.Float64()*(plan.to-plan.from)
		stream.Start = date.Add(time.Duration(hours * float64(time.Hour))).Truncate(5 * time.Minute)
		minutes := float64(8 + random.IntN(18))
		// Inboxes fill as the day goes on, and no two campaigns are quite alike.
		capped := plan.capped * math.Exp(0.02*(hours-(plan.from+plan.to)/2)+0.24*(random.Float64()-0.5))
		size := plan.size * (0.75 + 0.5*random.Float64()) * o.Scale
		stream.Phases = []Phase{{Minutes: minutes, PerMinute: size / minutes, Capped: capped, Failures: everydayFailures()}}
		streams = append(streams, stream)
	}
	return streams
}

func (o ShopOptions) journeys(start, until time.Time) []Stream {
	var streams []Stream
	for _, plan := range []struct {
		from                        Sender
		journey, template, category string
		perDay, capped, peakHour    float64
		segments                    []Share
		labelling                   Labelling
	}{
		{offersNumber(), "abandoned_cart", "cart_reminder", "marketing", 700, 0.07, 13, mixed(0.2), CallbackJSON},
		{offersNumber(), "onboarding", "welcome_offer", "marketing", 260, 0.04, 10, mixed(0), CallbackPairs},
		{ordersNumber(), "post_purchase", "review_request", "marketing", 220, 0.06, 8, mixed(0.1), SendRecord},
		{ordersNumber(), "order_tracking", "order_update", "utility", 1000, 0, 9, mixed(0.15), SendRecord},
		{ordersNumber(), "sign_in", "login_code", "authentication", 240, 0, 12, mixed(0.1), CallbackJSON},
		{ordersNumber(), "", "", "marketing", 50, 0.1, 9, nil, Unlabelled},
	} {
		failures := everydayFailures()
		if plan.category != "marketing" {
			failures = []Failure{{131026, 0.012}, {131000, 0.001}}
		}
		streams = append(streams, Stream{
			Sender: plan.from, Template: plan.template, Language: "en", Category: plan.category, Journey: plan.journey,
			Labelling: plan.labelling, Segments: plan.segments, Countries: shopCountries(),
			Start: start, DayNight: 0.8, PeakHour: plan.peakHour,
			Phases: []Phase{{Minutes: until.Sub(start).Minutes(), PerMinute: plan.perDay * o.Scale / 1440, Capped: plan.capped, Failures: failures}},
		})
	}
	return streams
}

func shopNotices(start, end time.Time) []Notice {
	at := func(share float64) time.Time {
		return start.Add(time.Duration(share * float64(end.Sub(start)))).Truncate(time.Second)
	}
	offers := offersNumber()
	return []Notice{
		{Sender: ordersNumber(), Time: at(0.02), Kind: MessagingTier, Value: "tier_10k"},
		{Sender: offers, Time: at(0.18), Kind: MessagingTier, Value: "tier_100k"},
		{Sender: offers, Time: at(0.33), Kind: TemplateStatus, Template: "back_in_stock", Language: "en", Value: "approved"},
		{Sender: offers, Time: at(0.47), Kind: TemplateQuality, Template: "winback", Language: "en", Previous: "green", Value: "yellow"},
		{Sender: offers, Time: at(0.61), Kind: CategoryChange, Template: "back_in_stock", Language: "en", Previous: "utility", Value: "marketing"},
		{Sender: offers, Time: at(0.78), Kind: TemplateQuality, Template: "winback", Language: "en", Previous: "yellow", Value: "green"},
	}
}
