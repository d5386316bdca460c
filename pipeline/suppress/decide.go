package suppress

import (
	"slices"
	"time"

	"capwatch/internal/format/marketing"
)

// Decide judges a message of this category, sent at this time, to a person in
// this country. An unknown category is marketing. Every event counts, in any
// order, so to judge a past time leave out those that came after it.
func (p Policy) Decide(events []Event, country, category string, at time.Time) Decision {
	if marketing.IsTransactional(category) {
		return Decision{Verdict: Send, Rule: NotMarketing}
	}
	if stop := latest(StandingStops(events), Stopped); !stop.IsZero() {
		return Decision{Verdict: Never, Rule: OptedOut, Since: stop}
	}
	if p.USPause && country == marketing.PausedCountry {
		return Decision{Verdict: Never, Rule: USNumber}
	}
	// A reply ends every wait but for a later failure to reach them.
	reply, delivered := latest(events, Replied), latest(events, Delivered)
	unreachable := unreachableWait(events, later(later(reply, delivered), latest(events, Reached)))
	if at.Before(reply.Add(day)) && !at.Before(unreachable.Until) {
		return Decision{Verdict: Send, Rule: ServiceWindow, Since: reply}
	}
	decision := Decision{Verdict: Send, Rule: Clear}
	for _, wait := range [...]Decision{unreachable, holdoutWait(events, delivered), p.capWait(events, delivered), blockedWait(events, delivered), p.ownWait(events, delivered)} {
		if !at.Before(wait.Until) {
			continue
		}
		if decision.Verdict == Send {
			decision = wait
			decision.Verdict = Wait
		}
		decision.Until = later(decision.Until, wait.Until)
	}
	return decision
}

// Neither state has a known end, and providers have given 131026 wrongly in outages, so each is tried again in time.
const shortRest, longRest = 14 * day, 30 * day

// unreachableWait needs failures on two days, since one may be a phone that was being replaced.
func unreachableWait(events []Event, reached time.Time) Decision {
	days, last := daysInARow(events, Undeliverable, reached), latest(events, Undeliverable)
	switch {
	case days == 2:
		return Decision{Rule: Unreachable, Since: last, Until: last.Add(shortRest)}
	case days > 2:
		return Decision{Rule: Unreachable, Since: last, Until: last.Add(longRest)}
	}
	return Decision{}
}

func holdoutWait(events []Event, delivered time.Time) Decision {
	if last := latest(events, HeldOut); !last.IsZero() && !last.Before(delivered) {
		return Decision{Rule: Holdout, Since: last, Until: last.Add(longRest)}
	}
	return Decision{}
}

func (p Policy) capWait(events []Event, delivered time.Time) Decision {
	if days, last := daysInARow(events, Capped, delivered), latest(events, Capped); days > 0 {
		return Decision{Rule: MetaLimit, Since: last, Until: last.Add(p.step(days)), Caps: days}
	}
	return Decision{}
}

func blockedWait(events []Event, delivered time.Time) Decision {
	if last := latest(events, Blocked); !last.IsZero() && !last.Before(delivered) {
		return Decision{Rule: MetaLimit, Since: last, Until: last.Add(day)}
	}
	return Decision{}
}

func (p Policy) ownWait(events []Event, delivered time.Time) Decision {
	return Decision{Rule: OwnLimit, Since: later(delivered, latest(events, Pending)), Until: later(limitEnd(events, p.PerDay, day), limitEnd(events, p.PerWeek, week))}
}

func (p Policy) step(caps int) time.Duration {
	if len(p.Ladder) == 0 {
		return day
	}
	return p.Ladder[min(caps, len(p.Ladder))-1]
}

// StandingStops returns each account's latest stop, unless a resume has lifted it.
// These alone decide whether the person has opted out, now and after any later event.
func StandingStops(events []Event) (stops []Event) {
	for _, stop := range events {
		if stop.Kind != Stopped || lifted(stop, events) {
			continue
		}
		if i := slices.IndexFunc(stops, func(e Event) bool { return e.Account == stop.Account }); i < 0 {
			stops = append(stops, stop)
		} else {
			stops[i].Time = later(stops[i].Time, stop.Time)
		}
	}
	return stops
}

func lifted(stop Event, events []Event) bool {
	return slices.ContainsFunc(events, func(e Event) bool {
		sameAccount := e.Account == stop.Account || e.Account == "" || stop.Account == ""
		return e.Kind == Resumed && e.Time.After(stop.Time) && sameAccount
	})
}

// daysInARow counts the failures of one kind since a success, which they outlast in a tie.
// Those within a day of one that was counted are the same failure tried again.
func daysInARow(events []Event, kind Kind, success time.Time) (days int) {
	for from := success; ; days++ {
		var first time.Time
		for _, e := range events {
			if e.Kind == kind && !e.Time.Before(from) && (first.IsZero() || e.Time.Before(first)) {
				first = e.Time
			}
		}
		if first.IsZero() {
			return days
		}
		from = first.Add(day)
	}
}

// limitEnd returns when fewer than limit messages will lie within the last period.
func limitEnd(events []Event, limit int, period time.Duration) time.Time {
	if limit <= 0 {
		return time.Time{}
	}
	var sent []time.Time
	for _, e := range events {
		if e.Kind == Delivered || e.Kind == Pending {
			sent = append(sent, e.Time)
		}
	}
	if len(sent) < limit {
		return time.Time{}
	}
	slices.SortFunc(sent, time.Time.Compare)
	return sent[len(sent)-limit].Add(period)
}

func latest(events []Event, kind Kind) (last time.Time) {
	for _, e := range events {
		if e.Kind == kind {
			last = later(last, e.Time)
		}
	}
	return last
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
