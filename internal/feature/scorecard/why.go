package scorecard

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// finding is one statement with its evidence.
type finding struct{ Title, Text string }

// why is one campaign put into words and shapes.
type why struct {
	Findings, Incidents                              []finding
	Unknowns                                         []string
	Course, Segments, Countries, Templates, Failures chart
}

func (c *Card) why() *why {
	one := c.Campaign
	if one == nil || one.From.IsZero() {
		return nil
	}
	spans, tallies := one.course(c.Zone)
	w := &why{Findings: c.findings(), Unknowns: c.unknowns(), Course: c.courseChart(spans, tallies),
		Segments: groupChart(one.BySegment), Countries: groupChart(one.ByCountry), Templates: groupChart(one.ByTemplate), Failures: failureChart(one.Failures)}
	w.Findings = append(w.Findings, c.badStretch(spans, tallies)...)
	for _, a := range c.Alerts {
		if one.concerns(a) {
			w.Incidents = append(w.Incidents, c.incident(a))
		}
	}
	return w
}

// findings come in order of the messages that each lost. One message may count in several.
func (c *Card) findings() (findings []finding) {
	one, f := c.Campaign, &c.Now
	type weighed struct {
		finding
		lost int64
	}
	var all []weighed
	// A reason for under a twentieth of the failures is not why a campaign failed.
	failed := total(one.Failures)
	add := func(lost int64, title, text string, values ...any) {
		if lost > 0 && 20*lost >= f.Marketing.Capped+failed {
			all = append(all, weighed{finding{title, fmt.Sprintf(text, values...)}, lost})
		}
	}
	early := sum(f.ByWait[:earlyWaits])
	add(f.Causes[marketing.CauseUS], "It went to US numbers", "Meta delivers no marketing there, which lost %s.", textfmt.Plural(f.Causes[marketing.CauseUS], "message"))
	add(early.Capped, "It went to people capped less than a day before", "That was %s, of which %s capped again.", textfmt.Plural(early.Sent, "message"), were(early.Capped))
	add(one.Repeats.Capped, "It reached people, and was sent to them again", "That was %s within a day, of which %s capped.", textfmt.Plural(one.Repeats.Sent, "repeat"), were(one.Repeats.Capped))
	if reasons, _ := largest(one.Failures, itself); failed > 0 {
		add(failed, "Some failed with no sign of a cap", "That was %s. The commonest reason, for %s: %s.", textfmt.Plural(failed, "message"), textfmt.Count(one.Failures[reasons[0]]), reasons[0])
	}
	for _, by := range []struct {
		kind   string
		groups map[string]Tally
	}{{"segment", one.BySegment}, {"country", without(one.ByCountry, marketing.PausedCountry)}, {"template", one.ByTemplate}} {
		worst := worstOf(by.groups, sum(slices.Collect(maps.Values(by.groups))), "The "+by.kind+" “%s” did worst", "Its messages", "the rest")
		add(worst.lost, worst.Action, "%s", worst.Evidence)
	}
	if audience, lost := c.againstUsual(); audience.Title != "" {
		all = append(all, weighed{audience, lost})
	}
	slices.SortStableFunc(all, func(a, b weighed) int { return cmp.Compare(b.lost, a.lost) })
	for _, w := range all {
		findings = append(findings, w.finding)
	}
	if beside := one.Beside; beside.capRate().enough() && beside.departure() >= max(math.Log(1.5), leastErrors*beside.chance()) {
		findings = append(findings, finding{"Your other marketing did badly too", fmt.Sprintf(
			"Within 12 hours of it, %s were capped where their people usually give %s. That points to the account or to Meta, more than to this campaign.",
			beside.capRate().percent(), wholePercent(beside.expectedRate()))})
	}
	return findings
}

func (c *Campaign) stopRepeats() advice {
	return advice{"Send a campaign to each person once",
		fmt.Sprintf("%s went to people whom it had already reached that day, and %s capped.", textfmt.Plural(c.Repeats.Sent, "message"), were(c.Repeats.Capped)), c.Repeats.Capped}
}

// againstUsual sets the campaign against what its people usually give, and them against the business's usual audience.
func (c *Card) againstUsual() (f finding, lost int64) {
	one, others := c.Campaign, c.Campaign.Others
	if c.NoModel != "" || !others.capRate().enough() || !others.readable() {
		return f, 0
	}
	rate, expected, usual := others.capRate().value(), others.expectedRate(), one.Usual.capRate().value()
	f.Text = fmt.Sprintf("Going by their own history, these people give about %s (%s to %s on ordinary days), and they gave %s. Your marketing in the weeks before ran at %s.",
		wholePercent(expected), wholePercent(one.Low), wholePercent(one.High), others.capRate().percent(), one.Usual.capRate().percent())
	if others.Sent < c.Now.Marketing.Sent {
		f.Text += " These rates leave out US numbers, early retries and repeats."
	}
	worse, riskier := rate > one.High, expected >= leastFactor*usual && rate >= leastFactor*usual
	switch {
	case worse && 2*one.Strangers > others.Sent:
		f.Title = "It did worse than usual, and went mostly to people with no history"
	case riskier && rate > one.High+expected-usual: // as in gapOf, history may show only half of how they differ
		f.Title = "It went to people who are often capped, and did worse still"
	case riskier:
		f.Title = "It went to people who are often capped"
	case worse:
		f.Title = "It did worse than these people usually do"
	case rate < one.Low:
		return finding{"Its people did better than they usually do", f.Text}, 0
	default:
		return finding{"It was within what these people usually give", f.Text}, 0
	}
	return f, int64((rate - min(usual, expected)) * float64(others.Sent))
}

// course cuts the send into equal steps of the local clock.
func (c *Campaign) course(zone *time.Location) (spans []aggregate.Span, tallies []Tally) {
	const mostSteps = 24
	length := c.To.Sub(c.From)
	step := (length/(mostSteps*day) + 1) * day
	for _, round := range []time.Duration{6 * time.Hour, 2 * time.Hour, time.Hour, 15 * time.Minute, 5 * time.Minute, 2 * time.Minute, time.Minute, 3 * tick, tick} {
		if length < mostSteps*round {
			step = round
		}
	}
	_, seconds := c.From.In(zone).Zone()
	offset := time.Duration(seconds) * time.Second
	start := c.From.Add(offset).Truncate(min(step, day)).Add(-offset)
	for from := start; from.Before(c.To); from = from.Add(step) {
		spans, tallies = append(spans, aggregate.Span{From: from, To: from.Add(step)}), append(tallies, Tally{})
	}
	for at, tally := range c.ByTick {
		i := time.Duration(at-ticks(start)) * tick / step
		tallies[i] = tallies[i].plus(tally)
	}
	return spans, tallies
}

// clock writes the start of a step as finely as its length calls for.
func (c *Card) clock(t time.Time, step aggregate.Span) string {
	layout := "15:04"
	switch length := step.To.Sub(step.From); {
	case length < time.Minute:
		layout = time.TimeOnly
	case length >= day:
		layout = "2 Jan"
	case length > time.Hour:
		layout = "Mon 15:04"
	}
	return t.In(c.Zone).Format(layout)
}

// badStretch finds the run of steps that stands out most from the rest of the send.
func (c *Card) badStretch(spans []aggregate.Span, tallies []Tally) (found []finding) {
	all, most := sum(tallies), 0.0
	for from := range tallies {
		for to := from; to < len(tallies); to++ {
			bad := sum(tallies[from : to+1])
			rest := all.minus(bad)
			errors := bad.capRate().errorsAbove(rest.capRate().ceiling())
			if tallies[from].Sent == 0 || errors <= most || excess(bad, rest) == 0 {
				continue
			}
			f := finding{fmt.Sprintf("It was worst from %s to %s", c.clock(spans[from].From, spans[from]), c.clock(spans[to].To, spans[to])),
				fmt.Sprintf("Then %s were capped, against %s in the rest of the send. ", bad.capRate().percent(), atMost(rest.capRate()))}
			if c.NoModel == "" {
				f.Text += fmt.Sprintf("Who was sent to would give %s and %s.", wholePercent(bad.expectedRate()), wholePercent(rest.expectedRate()))
			} else {
				f.Text += "If the list was sorted, that may be down to who came then."
			}
			found, most = []finding{f}, errors
		}
	}
	return found
}

// incident leaves out the name of a number, which may be a phone.
func (c *Card) incident(a pipeline.Alert) finding {
	about := "the " + a.Scope
	if a.Scope == pipeline.ScopeCampaign || a.Scope == pipeline.ScopeTemplate {
		about += " “" + a.Name + "”"
	}
	return finding{fmt.Sprintf("%s, %s", c.spell(aggregate.Span{From: a.Since, To: a.LastBadAt}), textfmt.Plain(about)),
		textfmt.Plain(fmt.Sprintf("%s (%s). %s %s", a.Rule, a.Severity, a.Cause, a.Action))}
}

// unknowns are what the input cannot tell of the campaign.
func (c *Card) unknowns() (unknowns []string) {
	one := c.Campaign
	add := func(holds bool, text string) {
		if holds {
			unknowns = append(unknowns, text)
		}
	}
	add(c.NoModel != "", "Whether this rate is usual for these people, and so whether the audience or the day is to blame. "+c.NoModel)
	add(!c.hasHistory(), "Whether other campaigns had just reached or capped the same people. Add the weeks before this one to see that.")
	add(c.NoModel == "" && 10*one.Strangers > one.Others.Sent,
		fmt.Sprintf("What %s of its people usually give: they had no marketing in the 3 weeks before, and are taken at their segment's rate.", textfmt.Percent(one.Strangers, one.Others.Sent)))
	add(len(without(one.BySegment, pipeline.Unknown)) == 0, "Which segment lost most: its messages name none.")
	add(len(one.ByTick) == 1, "When in the send it went bad: its messages all have about the same time.")
	return append(unknowns, "Why Meta capped any one person. It gives no reason, and its limit counts other businesses' messages too.")
}

func without(groups map[string]Tally, name string) map[string]Tally {
	rest := maps.Clone(groups)
	delete(rest, name)
	return rest
}

func were(count int64) string {
	if count == 1 {
		return "1 was"
	}
	return textfmt.Count(count) + " were"
}

func reason(code uint32) string {
	if caveat.IsUnread(code) {
		return "No readable reason"
	}
	return fmt.Sprintf("%s (%d)", pipeline.Describe(code).Meaning, code)
}
